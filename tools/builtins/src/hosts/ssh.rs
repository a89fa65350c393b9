//! Running this tool on another machine, through the system's OpenSSH.

use dot_tree::{Code, Context, Error, Exit, Host, OrFail, Program, Result};
use tempfile::NamedTempFile;

const MISSING: i32 = 127;
const OLDER: i32 = 126;
const SSH_FAILED: i32 = 255;

/// Finds the tool where a shell with no terminal may not look, passes over a namesake such as Graphviz, and runs it
/// if it is recent enough. Its arguments are the name, the least major and minor version, the place, and the words.
const FIND_AND_RUN: &str = r#"n=$1 a=$2 b=$3 p=$4; shift 4; code=127;
    case $p in "~/"*) p=$HOME/${p#??};; esac;
    for d in "$p" "$(command -v "$n")" "$HOME/.cargo/bin/$n" "$HOME/.local/bin/$n" "/usr/local/bin/$n" "/usr/lib/$n-cli/bin/$n"; do
        v=$("$d" --version 2>/dev/null </dev/null);
        case $v in "$n "[0-9]*.[0-9]*.*)
            v=${v#* }; x=${v%%.*}; v=${v#*.}; code=126;
            if [ "$x" -gt "$a" ] || { [ "$x" = "$a" ] && [ "${v%%.*}" -ge "$b" ]; }; then exec "$d" "$@"; fi;;
        esac;
        [ -z "$p" ] || break;
    done; exit $code"#;

pub(super) struct Ssh<'a> {
    cx: Context<'a>,
    name: &'a str,
    host: &'a Host,
    /// ssh's own complaints go here, apart from the remote tool's.
    log: NamedTempFile,
}

impl<'a> Ssh<'a> {
    pub(super) fn to(cx: Context<'a>, typed: &str) -> Result<Self> {
        let hosts = cx.whole_config()?.hosts();
        let (name, host) = hosts
            .iter()
            .find(|(name, _)| name.eq_ignore_ascii_case(typed.trim()))
            .ok_or_else(|| {
            let unknown = Error::new(Code::NotFound, format!("there is no host `{typed}`"));
            unknown
                .hint("add `[hosts.NAME]` with `ssh = \"me@address\"` to the config")
                .suggest(typed, hosts.keys().map(String::as_str))
        })?;
        Ok(Ssh { cx, name, host, log: NamedTempFile::new().or_fail("make a file for ssh's log")? })
    }

    /// With `terminal`, the remote tool gets ours, for its picker and for sudo.
    pub(super) fn program(&self, words: &[String], terminal: bool) -> Result<Program<'a>> {
        let tool = self.cx.tool();
        let mut version = tool.version.split('.');
        let script = FIND_AND_RUN.split_whitespace().collect::<Vec<_>>().join(" ");
        let plain = format!("NO_COLOR={}", std::env::var("NO_COLOR").unwrap_or_default());
        let start = ["exec", "env", &plain, "sh", "-c", &script, "sh", tool.name];
        let wanted = [
            version.next().unwrap_or("0"),
            version.next().unwrap_or("0"),
            self.host.program.as_deref().unwrap_or_default(),
        ];
        // ssh hands its command to the login shell as one line.
        let line = shlex::try_join(
            start.into_iter().chain(wanted).chain(words.iter().map(String::as_str)),
        )
        .map_err(Error::usage)?;
        let options = ["ConnectTimeout=10", "ServerAliveInterval=15", "LogLevel=ERROR"];
        let options = options.into_iter().chain((!self.cx.attended()).then_some("BatchMode=yes"));
        let ssh = self
            .cx
            .program("ssh")
            .arg(if terminal { "-t" } else { "-T" })
            .args(options.flat_map(|option| ["-o", option]));
        Ok(ssh.arg("-E").arg(self.log.path()).args(["--", self.destination(), &line]).accept(&[]))
    }

    /// Fails unless `exit` is the remote tool's own.
    pub(super) fn expect_reached(&self, exit: &Exit) -> Result<()> {
        let (name, tool, version) = (self.name, self.cx.tool().name, self.cx.tool().version);
        match exit.code() {
            Some(MISSING) => Err(Error::new(Code::NotFound, format!("{name} has no {tool}"))
                .hint(format!("install it there, or give its path as `hosts.{name}.program`"))),
            Some(OLDER) => {
                Err(Error::failed(format!("{name} has an older {tool} than this {version}"))
                    .hint("upgrade it there"))
            }
            Some(SSH_FAILED) | None => {
                let log = std::fs::read_to_string(self.log.path()).unwrap_or_default();
                let why = log
                    .lines()
                    .chain(exit.stderr.lines())
                    .map(str::trim)
                    .rfind(|line| !line.is_empty());
                let why = why.map_or("the link was dropped", |why| why.trim_start_matches("ssh: "));
                let never_began =
                    ["connect to host", "resolve hostname", "Permission denied", "Host key"]
                        .iter()
                        .any(|sign| why.contains(sign));
                Err(Error::failed(format!("cannot reach {name}: {why}")).hint(match never_began {
                    true => format!("try `ssh {}`", dot_tree::quote(self.destination())),
                    false => format!(
                        "a change that had begun goes on there: see `{tool} history --host {name}`"
                    ),
                }))
            }
            Some(_) => Ok(()),
        }
    }

    fn destination(&self) -> &str {
        self.host.ssh.as_deref().unwrap_or(self.name).trim()
    }
}

//! A scratch home with a cleared environment, and nothing on `PATH` but fixtures.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};

use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::Value;
use tempfile::TempDir;

const NOBODY: u32 = 65534;

pub(crate) struct World {
    folder: PathBuf,
    /// Removes the folder when the world is dropped.
    _scratch: Option<TempDir>,
    user: Option<u32>,
}

/// A finished program.
#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl World {
    pub(crate) fn new() -> Self {
        let scratch = tempfile::Builder::new().prefix("dot").tempdir().unwrap();
        let world = World { folder: scratch.path().into(), _scratch: Some(scratch), user: None };
        world.fixture("base");
        std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_dot"), world.path("bin/dot")).unwrap();
        world
    }

    /// A world in a folder that outlives it, for a fixture to fill.
    #[allow(dead_code, reason = "only the benchmark uses it")]
    pub(crate) fn at(folder: PathBuf) -> Self {
        World { folder, _scratch: None, user: None }
    }

    /// A world in which `dot` is the tool of `tests/specimen.rs`, which `cargo test` builds.
    pub(crate) fn of_specimen() -> Self {
        let world = World::new();
        fs::remove_file(world.path("bin/dot")).unwrap();
        let specimen = Path::new(env!("CARGO_BIN_EXE_dot")).with_file_name("examples/specimen");
        std::os::unix::fs::symlink(specimen, world.path("bin/dot")).unwrap();
        world
    }

    /// A world with one fixture's `demo` out of date.
    pub(crate) fn with(fixture: &str) -> Self {
        let world = World::new();
        world.fixture(fixture);
        world
    }

    /// Runs a script of `tests/fixtures`: its name, then its arguments.
    #[track_caller]
    pub(crate) fn fixture(&self, line: &str) -> &Self {
        let words = shlex::split(line).unwrap();
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(&words[0]);
        Ran::from(Command::new(script).arg(&self.folder).args(&words[1..]).output().unwrap())
            .exits(0);
        self
    }

    /// From here on, programs run as an ordinary user even if the tests run as root.
    pub(crate) fn drop_root(&mut self) {
        if geteuid().is_root() {
            // The checkout may be closed to others.
            fs::remove_file(self.path("bin/dot")).unwrap();
            let copied = Command::new("cp")
                .arg(env!("CARGO_BIN_EXE_dot"))
                .arg(self.path("bin/dot"))
                .status();
            let given = Command::new("chown")
                .args(["-hR", &format!("{NOBODY}:{NOBODY}")])
                .arg(self.path(""))
                .status();
            assert!(copied.unwrap().success() && given.unwrap().success());
            self.user = Some(NOBODY);
        }
    }

    pub(crate) fn path(&self, inside: &str) -> PathBuf {
        self.folder.join(inside)
    }

    pub(crate) fn has(&self, inside: &str) -> bool {
        self.path(inside).exists()
    }

    /// A file's text, or nothing if there is no such file.
    pub(crate) fn read(&self, inside: &str) -> String {
        fs::read_to_string(self.path(inside)).unwrap_or_default()
    }

    pub(crate) fn write(&self, inside: &str, contents: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(inside).parent().unwrap()).unwrap();
        fs::write(self.path(inside), contents).unwrap();
        self
    }

    pub(crate) fn config(&self, text: &str) -> &Self {
        self.write("home/.config/dot/config.toml", text)
    }

    /// Adds to the config a custom source, whose items are the lines of `~/ID`.
    pub(crate) fn custom(&self, id: &str, pending: &str, apply: &str) -> &Self {
        let config = self.read("home/.config/dot/config.toml");
        self.write(&format!("home/{id}"), pending);
        self.config(&format!(
            "{config}\n[updates.custom.{id}]\ncheck = 'cat {id}'\napply = '''\n{apply}\n'''\n"
        ))
    }

    /// Adds files to `~/.dotfiles`, each with its name for a text, and names that folder in the config.
    pub(crate) fn dotfiles(&self, files: &[&str]) -> &Self {
        for file in files {
            self.write(&format!("home/.dotfiles/{file}"), format!("{file}\n"));
        }
        let config = self.read("home/.config/dot/config.toml");
        if config.contains("[links]") {
            self
        } else {
            self.config(&format!("{config}\n[links]\nsource = '~/.dotfiles'\n"))
        }
    }

    /// Where a link leads, or nothing if it is none.
    pub(crate) fn link(&self, inside: &str) -> String {
        self.path(inside).read_link().unwrap_or_default().display().to_string()
    }

    /// Puts a shell script on `PATH`, in place of whatever had that name.
    pub(crate) fn stub(&self, name: &str, script: &str) -> &Self {
        // Written by a child: a file that this process has had open for writing can be "busy" to run.
        let mut writer = Command::new("sh");
        writer
            .args(["-c", r#"rm -f "$0"; printf '#!/bin/sh\n%s\n' "$1" >"$0""#])
            .arg(self.path("bin").join(name));
        assert!(writer.arg(script).status().unwrap().success());
        fs::set_permissions(self.path("bin").join(name), fs::Permissions::from_mode(0o755))
            .unwrap();
        self
    }

    /// Has a stand-in for rustup say that each of `names` can go from 1 to 2, after running `first`.
    pub(crate) fn pretend_updates(&self, names: &str, first: &str) -> &Self {
        let script = format!(
            r#"{first}
            case $1 in
            check) for name in {names}; do echo "$name - update available: 1 (a b) -> 2 (c d)"; done ;;
            toolchain) printf '%s\n' {names} ;;
            run) echo 'rustc 1 (a b)' ;;
            esac"#
        );
        self.stub("rustup", &script)
    }

    pub(crate) fn set(&self, name: &str, value: impl AsRef<OsStr>) -> &Self {
        self.write(
            "env",
            format!("{}{name}={}\n", self.read("env"), value.as_ref().to_str().unwrap()),
        )
    }

    pub(crate) fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = Command::new(program);
        let env = self.read("env");
        command
            .env_clear()
            .envs(env.lines().filter_map(|line| line.split_once('=')))
            .current_dir(self.path("home"));
        if let Some(user) = self.user {
            command.uid(user).gid(user);
        }
        command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    /// Starts dot in a session of its own, away from the terminal that the tests run on.
    pub(crate) fn start(&self, arguments: &str) -> Child {
        let mut command = self.host_command("setsid");
        command
            .arg(self.path("bin/dot"))
            .args(shlex::split(arguments).unwrap())
            .stdin(Stdio::piped())
            .spawn()
            .unwrap()
    }

    pub(crate) fn dot(&self, arguments: &str) -> Ran {
        self.feed(arguments, "")
    }

    /// Runs dot with `input` on its standard input.
    pub(crate) fn feed(&self, arguments: &str, input: impl AsRef<[u8]> + Send) -> Ran {
        let mut child = self.start(arguments);
        let mut stdin = child.stdin.take().unwrap();
        std::thread::scope(|scope| {
            scope.spawn(move || stdin.write_all(input.as_ref()));
            Ran::of(child)
        })
    }

    /// Runs a shell script that must succeed, and returns what it printed.
    #[track_caller]
    pub(crate) fn sh(&self, script: &str) -> String {
        Ran::from(self.command("/bin/sh").args(["-ec", script]).output().unwrap())
            .exits(0)
            .stdout
            .trim()
            .to_owned()
    }

    /// One group of a fresh check.
    #[track_caller]
    pub(crate) fn check(&self, id: &str) -> Value {
        self.dot("updates refresh --json").part("groups", id)
    }

    /// One group of the cached status.
    #[track_caller]
    pub(crate) fn cached(&self, id: &str) -> Value {
        self.dot("updates status --json").part("groups", id)
    }

    pub(crate) fn last_run(&self) -> Value {
        self.dot("history --json").json()["runs"][0].clone()
    }

    /// Runs a program of the host's in the world, by its path.
    pub(crate) fn host(&self, program: &str, arguments: &[&str]) -> Ran {
        self.host_command(program).args(arguments).output().unwrap().into()
    }

    pub(crate) fn host_command(&self, program: &str) -> Command {
        self.command(which::which(program).unwrap())
    }

    /// Every name, mode, link and content in the home folder, but for dot's own state and cache.
    pub(crate) fn snapshot(&self) -> String {
        let find = "find . -path ./.cache -prune -o -path ./.local/state -prune -o -path ./.local -o -printf '%p %m %l\\n' -type f -exec cksum {} ';' | sort";
        let listing = Command::new("sh").args(["-c", find]).current_dir(self.path("home")).output();
        Ran::from(listing.unwrap()).exits(0).stdout
    }

    /// Puts a program of the host's on `PATH`.
    pub(crate) fn allow(&self, program: &str) -> &Self {
        std::os::unix::fs::symlink(which::which(program).unwrap(), self.path("bin").join(program))
            .unwrap();
        self
    }

    /// Waits for a job, and returns it.
    #[track_caller]
    pub(crate) fn job(&self, id: &Value) -> Value {
        self.dot(&format!("jobs wait {id} --json")).exits(0).json()["job"].take()
    }
}

fn stop(pid_file: &Path) {
    let pid = fs::read_to_string(pid_file).unwrap().trim().parse().unwrap();
    let _ = kill_process(Pid::from_raw(pid).unwrap(), Signal::TERM);
    fs::remove_file(pid_file).unwrap();
}

impl Drop for World {
    fn drop(&mut self) {
        let files = self.folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
        files.filter(|file| file.extension() == Some("pid".as_ref())).for_each(|file| stop(&file));
        if !std::thread::panicking() {
            assert_eq!(self.read("unfaked"), "", "a program that the test did not fake was run");
        }
    }
}

impl From<Output> for Ran {
    fn from(output: Output) -> Self {
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Ran {
    pub(crate) fn of(child: Child) -> Self {
        child.wait_with_output().unwrap().into()
    }

    #[track_caller]
    pub(crate) fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|cause| panic!("{cause}: {self:#?}"))
    }

    /// Standard output as lines of JSON.
    #[track_caller]
    pub(crate) fn lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    /// The entry with this id in one of the answer's lists.
    #[track_caller]
    pub(crate) fn part(&self, list: &str, id: &str) -> Value {
        let found = self.json()[list]
            .as_array()
            .and_then(|parts| parts.iter().find(|part| part["id"] == id).cloned());
        found.unwrap_or_else(|| panic!("no {id} in {list}: {self:#?}"))
    }

    #[track_caller]
    pub(crate) fn step(&self, id: &str) -> Value {
        self.part("steps", id)
    }
}

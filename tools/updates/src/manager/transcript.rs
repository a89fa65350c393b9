//! Reading what an installer printed: why it failed, on which package, and what it warned of.

use std::collections::VecDeque;
use std::sync::LazyLock;

use dot_tree::text::{printable, redact, shorten};
use dot_tree::{Error, Exit, Item, Program};
use regex_lite::Regex;

use super::warnings;
use crate::source::Progress;

const LINES_KEPT: usize = 2000;
const LONGEST_REASON: usize = 300;

/// The network, the disk or the process failed, as it would have for any package.
static MACHINE: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\bE(CONN[A-Z]+|TIMEDOUT|NOTFOUND|AI_AGAIN|NETUNREACH|HOSTUNREACH|NOSPC|ROFS|NOMEM|DQUOT)\b",
        r"connection ?(refused|reset|closed|aborted)|socket hang up|(connection|operation|read|request) timed out|i/o timeout",
        r"could( not|n't) resolve (host|proxy)|no such host|dns error|name resolution|(network|host) is unreachable",
        r"certificate verif|unable to verify|self.signed certificate|invalid peer certificate",
        r"no space left|quota exceeded|read-only file system|out of memory|SIG(KILL|TERM|INT)\b",
    ])
});

/// One download or one file failed, which may well work next time.
static PASSING: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"\b(E|FETCH_|status:? (code )?|got |HTTP |error |- )(40[1348]|429|5\d\d)\b",
        r"unauthorized|forbidden|too many requests|service unavailable|bad gateway",
        r"failed to (download|fetch)|could not fetch|retrying|curl: \(|EINTEGRITY|checksum mismatch|fetch failed",
        r"EACCES|EPERM|permission denied",
    ])
});

/// The release itself cannot be resolved or built here.
static UNFIT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        r"unsupported (platform|engine|environment)|not compatible with your version",
        r"no matching (version|distribution)|no version matching|ERESOLVE unable|ResolutionImpossible",
        r"(cause:|▶) Because |unsatisfiable|cannot install .* conflicting dependencies|no executables are provided",
        r"failed to build|failed building wheel|metadata.generation.failed",
        r"(pre|post)?install script from .* exited|(pre|post)?install: failed|^npm error command sh",
        r"could not compile|failed to run custom build|requires rustc|it has no binaries",
        r"module declares its path|requires go >=|note: module requires go|is not a main package",
        r"\.go:\d+:\d+: |does not contain package|contains one or more replace",
        r"requires (ruby|rubygems) version|nothing provides|needs a later flatpak",
    ])
});

/// The registry lacks a release. Where its name follows, it is the next word.
static ABSENT: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[
        "no matching (version|distribution) found for",
        "no version matching|there is no version of|was not found in the|nothing provides",
    ])
});

/// What npm prints before and after the line that says what went wrong.
static NPM_FIELD: LazyLock<Regex> = LazyLock::new(|| {
    any_of(&[r"^npm error ?(\d{3}|(code|errno|syscall|path|dest|A complete log) .*)?$"])
});

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("(?i){}", patterns.join("|"))).expect("the patterns are valid")
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    /// Trying the packages apart would only fail more often.
    Machine,
    /// The release will fail here every time.
    Release,
    /// The registry lacks one of its dependencies, which may yet arrive.
    Dependency,
    Unknown,
}

#[derive(Clone)]
pub(crate) struct Failure {
    pub(super) error: Error,
    pub(super) cause: Cause,
    /// The lines of the output that are not warnings.
    lines: Vec<String>,
}

/// The last lines of one run of an installer.
pub(super) struct Transcript(VecDeque<String>);

impl Transcript {
    /// Runs an installer, showing its lines after `prefix`. Its warnings go to the summary.
    pub(super) fn run(
        program: Program<'_>,
        progress: &Progress,
        prefix: &str,
    ) -> Result<(), Failure> {
        let mut transcript = Transcript(VecDeque::new());
        let exit = program.accept(&[]).follow(&mut |line| {
            progress.line(&format!("{prefix}{line}"));
            transcript.push(line);
        })?;
        if exit.code() != Some(0) {
            return Err(transcript.failure(&exit));
        }
        for note in warnings::notes(&Vec::from(transcript.0).join("\n")) {
            progress.note(&note);
        }
        Ok(())
    }

    fn push(&mut self, line: &str) {
        if self.0.len() == LINES_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(printable(line).into_owned());
    }

    fn failure(self, exit: &Exit) -> Failure {
        let mut failure = Failure::of(exit.error(), self.0.into());
        if exit.code().is_none() {
            failure.cause = Cause::Machine;
        }
        failure
    }
}

impl Failure {
    /// The failure of a program whose output has been read.
    pub(crate) fn of_exit(exit: &Exit) -> Self {
        let lines = exit.stdout.lines().chain(exit.stderr.lines());
        Failure::of(exit.error(), lines.map(|line| printable(line).into_owned()).collect())
    }

    pub(crate) fn into_error(self) -> Error {
        self.error
    }

    pub(crate) fn says(&self, text: &str) -> bool {
        self.lines.iter().any(|line| line.contains(text))
    }

    pub(crate) fn is_of_the_machine(&self) -> bool {
        self.cause == Cause::Machine
    }

    fn of(mut error: Error, mut lines: Vec<String>) -> Self {
        let says = |signs: &Regex| lines.iter().any(|line| signs.is_match(line));
        // pip reports a dead index only in warnings, and then says that there is no such release.
        let is_passing = says(&PASSING) || says(&MACHINE);
        lines.retain(|line| !line.get(..12).unwrap_or(line).to_lowercase().contains("warn"));

        let first = |signs: &Regex| lines.iter().position(|line| signs.is_match(line));
        let (cause, telling) = match (first(&MACHINE), first(&UNFIT)) {
            (Some(at), _) => (Cause::Machine, Some(at)),
            (None, Some(at)) if !is_passing && first(&ABSENT).is_some() => {
                (Cause::Dependency, Some(at))
            }
            (None, Some(at)) if !is_passing => (Cause::Release, Some(at)),
            _ => (Cause::Unknown, first(&PASSING)),
        };
        let in_npms_words = |from: usize| {
            let says_why =
                |line: &&String| line.starts_with("npm error") && !NPM_FIELD.is_match(line);
            lines[from..].iter().find(says_why)
        };
        let reason = match telling {
            Some(at) if !NPM_FIELD.is_match(&lines[at]) => Some(&lines[at]),
            at => in_npms_words(at.unwrap_or_default()),
        };
        if let Some(line) = reason {
            error.message = shorten(&redact(&plain(line)), LONGEST_REASON).into_owned();
        }
        Failure { error, cause, lines }
    }

    /// Whether it will fail in this way each time. A mirror or a cache that does not have the
    /// release yet will catch up.
    pub(super) fn is_fault_of(&self, item: &Item) -> bool {
        let is_absent = |line: &String| {
            let subject = ABSENT.split(line).nth(1).and_then(|rest| rest.split_whitespace().next());
            subject.is_some_and(|subject| blames(subject, item))
        };
        matches!(self.cause, Cause::Release | Cause::Dependency)
            && !self.lines.iter().any(is_absent)
    }

    /// Which one of `items` the output blames, if it blames exactly one.
    pub(super) fn culprit(&self, items: &[&Item]) -> Option<usize> {
        let output = self.lines.join("\n");
        let mut blamed = items.iter().enumerate().filter(|(_, item)| blames(&output, item));
        let (index, _) = blamed.next()?;
        blamed.next().is_none().then_some(index)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let cause = Failure::of(error.clone(), vec![error.message.clone()]).cause;
        Failure { error, cause, lines: Vec::new() }
    }
}

/// A line of an installer's error without the marks that it starts with.
fn plain(line: &str) -> String {
    let line = line.trim_start_matches(|c: char| !c.is_alphanumeric() && c != '`');
    if let Some(script) = line.strip_prefix("npm error command sh -c ") {
        return format!("its install script failed: {script}");
    }
    let marks =
        ["npm error ", "notarget ", "notsup ", "error: ", "ERROR: ", "cause: ", "Caused by: "];
    marks.iter().fold(line, |line, mark| line.strip_prefix(mark).unwrap_or(line)).trim().to_owned()
}

/// Whether `output` names the release, its archive or its folder.
fn blames(output: &str, item: &Item) -> bool {
    let name = regex_lite::escape(&item.name);
    let version = item.to.as_deref().map_or_else(|| r"\S*".to_owned(), regex_lite::escape);
    let release = format!(r#"(^|[\s'"`]){name}(@|==| v| \(= )({version})"#);
    let archive = format!(r"/{name}(/-/[^/\s]+)?-{version}\.(tgz|gem)");
    let folder = format!(r"lib/node_modules/{name}(/|$)");
    let named = format!(r#"(Failed to upgrade|Error installing|script from) "?{name}("|:|$)"#);
    Regex::new(&format!("(?m){release}|{archive}|{folder}|{named}"))
        .is_ok_and(|signs| signs.is_match(output))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn failure(output: &str) -> Failure {
        Failure::of(Error::failed("it exited"), output.lines().map(str::to_owned).collect())
    }

    #[test]
    fn only_a_failure_of_the_release_itself_is_blamed_on_it() {
        let script = "npm error code 1\nnpm error path /p/lib/node_modules/demo\n\
            npm error command failed\nnpm error command sh -c node get.js";
        for (output, cause, reason) in [
            (script, Cause::Release, "its install script failed: node get.js"),
            (
                &format!("{script}\nnpm error getaddrinfo ENOTFOUND example.org"),
                Cause::Machine,
                "getaddrinfo ENOTFOUND example.org",
            ),
            (
                "npm error code E404\nnpm error 404 Not Found - GET http://host/demo-2.tgz",
                Cause::Unknown,
                "404 Not Found - GET http://host/demo-2.tgz",
            ),
            (
                "WARNING: Retrying after connection broken\nERROR: No matching distribution found",
                Cause::Unknown,
                "it exited",
            ),
            (
                "__builtin_unreachable();\nerror: could not compile `demo`",
                Cause::Release,
                "could not compile `demo`",
            ),
        ] {
            let failure = failure(output);
            assert_eq!((failure.cause, failure.error.message.as_str()), (cause, reason));
        }
    }

    #[test]
    fn a_name_inside_another_or_in_a_warning_is_not_blamed() {
        let items = ["npm", "cli", "@a/cli", "lib"]
            .map(|name| Item::new("npm", name).versions(None, Some("2.0.0")));
        let output = "npm warn deprecated lib@2.0.0: old\n\
            npm error notarget No matching version found for @a/cli@2.0.0.";
        assert_eq!(failure(output).culprit(&items.each_ref()), Some(2));
        assert_eq!(failure("npm error something odd").culprit(&items.each_ref()), None);
    }
}

//! The one door for child processes.

mod capture;
mod child;
mod exit;
mod listen;
mod root;
mod spool;
mod stream;
mod terminal;

use std::ffi::{OsStr, OsString};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use crate::{Code, Context, Error, OrFail, Period, Progress, Result};
use child::Tie;
pub use exit::Exit;
pub use listen::Listener;

/// A program to run. Arguments are passed as they are, never through a shell.
///
/// Unless it is [attended](Program::attended), it starts at home with no terminal, no input, no
/// askpass helper and none of our descriptors.
#[derive(Clone)]
#[must_use]
pub struct Program<'a> {
    context: Context<'a>,
    name: OsString,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    unset: Vec<OsString>,
    folder: Option<PathBuf>,
    first_on_path: Option<PathBuf>,
    input: Option<Vec<u8>>,
    good_codes: &'static [i32],
    label: Option<String>,
    keeps_locale: bool,
    hosts_person: bool,
    /// What it needs root for.
    root: Option<String>,
    /// What it needs the terminal for.
    attended: Option<String>,
    /// Set if it may be stopped: how long it may run.
    limit: Option<Duration>,
}

impl<'a> Program<'a> {
    pub(crate) fn new(context: Context<'a>, name: &OsStr) -> Self {
        Program {
            context,
            name: name.to_owned(),
            args: Vec::new(),
            env: Vec::new(),
            unset: Vec::new(),
            folder: None,
            first_on_path: None,
            input: None,
            good_codes: &[0],
            label: None,
            keeps_locale: false,
            hosts_person: false,
            root: None,
            attended: None,
            limit: None,
        }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args(mut self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.as_ref().to_owned(), value.as_ref().to_owned()));
        self
    }

    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        self.unset.push(name.as_ref().to_owned());
        self
    }

    pub fn inside(self, folder: impl Into<PathBuf>) -> Self {
        Program { folder: Some(folder.into()), ..self }
    }

    /// Has what it starts looked for in `folder` first.
    pub fn first_on_path(self, folder: impl Into<PathBuf>) -> Self {
        Program { first_on_path: Some(folder.into()), ..self }
    }

    /// Gives it something to read, in place of nothing.
    pub fn input(self, bytes: impl Into<Vec<u8>>) -> Self {
        Program { input: Some(bytes.into()), ..self }
    }

    /// The exit codes that are not a failure. With none, every exit is left for the caller to judge.
    pub fn accept(self, codes: &'static [i32]) -> Self {
        Program { good_codes: codes, ..self }
    }

    /// What errors call it, in place of its name.
    pub fn called(self, label: impl Into<String>) -> Self {
        Program { label: Some(label.into()), ..self }
    }

    /// Leaves the person's language in force, for output that nothing parses.
    pub fn in_own_locale(self) -> Self {
        Program { keeps_locale: true, ..self }
    }

    /// For a program that goes on to host the person's work, such as a terminal. It keeps their whole
    /// environment, and is taken out of a systemd service that would take it down with it.
    pub fn hosting(self) -> Self {
        let (scope, context) = (["--user", "--scope", "--collect", "--quiet", "--"], self.context);
        let in_service = std::env::var_os("INVOCATION_ID").is_some()
            && context.program("systemd-run").args(scope).arg("true").read().is_ok();
        let mut program = Program { hosts_person: true, label: Some(self.label()), ..self };
        if in_service {
            let name = std::mem::replace(&mut program.name, "systemd-run".into());
            program.args.splice(..0, scope.map(OsString::from).into_iter().chain([name]));
        }
        program
    }

    /// Runs it through sudo or doas unless we are root. `why` completes "needs root to …".
    /// Where nobody can give a password, it fails with [`Code::NeedsYou`].
    pub fn as_root(self, why: impl Into<String>) -> Self {
        Program { root: Some(why.into()), ..self }
    }

    /// Gives it the terminal, after showing `why`, if a person is there.
    pub fn attended(self, why: impl Into<String>) -> Self {
        Program { attended: Some(why.into()), ..self }
    }

    /// Lets Ctrl-C reach it, and stops it after `limit`. Without this a streamed program counts as
    /// a package transaction, and is never signalled.
    pub fn interruptible(self, limit: Duration) -> Self {
        Program { limit: Some(limit), ..self }
    }

    /// Runs a program that only looks, and returns what it printed. It is stopped by a cancel, by
    /// the deadline of [`Cx::within`](crate::Cx::within) or a minute, and by printing too much.
    pub fn read(self) -> Result<Exit> {
        self.judge(capture::run(&self)?)
    }

    /// Runs a program that changes something, and passes on its lines as they come.
    pub fn stream<U>(self, progress: &Progress<'_, U>) -> Result<Exit> {
        self.follow(&mut |line| progress.line(line))
    }

    /// Runs a program that changes something, and keeps only its last lines.
    pub fn run(self) -> Result<Exit> {
        self.follow(&mut |_| {})
    }

    /// Runs a program that stands in for this one, with our input, our outputs and our terminal.
    pub fn in_our_place(self) -> Result<Exit> {
        let status =
            terminal::restoring(&mut self.command(Tie::Foreground)?).or_fail(self.starting())?;
        Ok(self.exit(status, String::new(), String::new()))
    }

    /// Starts a program that outlives this one, and does not wait for it.
    pub fn detach(self) -> Result<()> {
        self.detach_with(Stdio::null(), Stdio::null())
    }

    pub(crate) fn detach_with(self, input: Stdio, output: Stdio) -> Result<()> {
        let mut command = self.command(Tie::Free)?;
        let mut child = command
            .stdin(input)
            .stdout(output)
            .stderr(Stdio::null())
            .spawn()
            .or_fail(self.starting())?;
        // A server lives long enough for its children to need reaping.
        std::thread::spawn(move || child.wait());
        Ok(())
    }

    /// Runs a program that changes something, and hands `each_line` its lines as they come.
    pub fn follow(self, each_line: &mut dyn FnMut(&str)) -> Result<Exit> {
        self.context.cancel().checkpoint()?;
        let (program, tie) = root::elevate(self)?;
        let exit = match (&program.attended, program.context.session.frontend.person()) {
            (Some(why), Some(person)) => terminal::run(&program, person, why)?,
            _ => stream::run(&program, tie, each_line)?,
        };
        program.judge(exit)
    }

    fn judge(&self, exit: Exit) -> Result<Exit> {
        let good = |code| self.good_codes.is_empty() || self.good_codes.contains(&code);
        if exit.code().is_some_and(good) {
            return Ok(exit);
        }
        if exit.code().is_none() || self.limit.is_some() {
            self.context.cancel().checkpoint()?;
        }
        Err(exit.error())
    }

    fn label(&self) -> String {
        let name = || {
            std::path::Path::new(&self.name)
                .file_name()
                .unwrap_or_default()
                .to_string_lossy()
                .into_owned()
        };
        self.label.clone().unwrap_or_else(name)
    }

    fn starting(&self) -> String {
        format!("start {}", self.label())
    }

    fn locate(&self) -> Result<PathBuf> {
        let absent = || {
            Error::new(Code::NotFound, format!("`{}` is not on PATH", self.name.to_string_lossy()))
        };
        self.context.find(&self.name).ok_or_else(absent)
    }

    fn timed_out(&self, limit: Duration) -> Error {
        Error::new(Code::Timeout, format!("{} timed out after {}", self.label(), Period(limit)))
    }

    fn exit(&self, status: ExitStatus, stdout: String, stderr: String) -> Exit {
        Exit { stdout, stderr, status, label: self.label() }
    }

    #[expect(clippy::disallowed_methods, reason = "this is the door")]
    fn command(&self, tie: Tie) -> Result<Command> {
        let mut command = Command::new(self.locate()?);
        command
            .args(&self.args)
            .current_dir(self.folder.as_ref().unwrap_or(&self.context.dirs().home));
        command.envs(self.context.child_variables(self.first_on_path.as_deref()));
        // Set when we run from a git hook, where they would point every git at that one repo.
        for name in
            ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY"]
        {
            command.env_remove(name);
        }
        if tie != Tie::Foreground {
            command.stdin(Stdio::null());
        }
        if tie != Tie::Foreground && !self.hosts_person {
            command.env_remove("SUDO_ASKPASS").env_remove("SSH_ASKPASS");
            command.envs([
                ("SSH_ASKPASS_REQUIRE", "never"),
                ("GIT_ASKPASS", ""),
                ("GIT_TERMINAL_PROMPT", "0"),
            ]);
            command.envs([("GCM_INTERACTIVE", "never"), ("NO_COLOR", "1")]);
            command.env_remove("FORCE_COLOR").env_remove("CLICOLOR_FORCE");
            if !self.keeps_locale {
                command.env("LC_ALL", "C").env_remove("LANGUAGE");
            }
        }
        command.envs(self.env.iter().map(|(name, value)| (name, value)));
        for name in &self.unset {
            command.env_remove(name);
        }
        if let Some(input) = &self.input {
            let file =
                tempfile::tempfile().and_then(|file| file.write_all_at(input, 0).map(|()| file));
            command.stdin(file.or_fail(self.starting())?);
        }
        child::tie(&mut command, tie);
        Ok(command)
    }
}

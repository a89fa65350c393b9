//! A git clone that a manager keeps: a tap of Homebrew's, or an extension of gh's.

use std::path::PathBuf;

use dot_tree::{Code, Error, Program, Result};

use crate::Cx;

pub(super) struct Checkout {
    folder: PathBuf,
}

impl Checkout {
    pub(super) fn new(folder: PathBuf) -> Self {
        Checkout { folder }
    }

    pub(super) fn git<'a>(&self, cx: &Cx<'a>) -> Program<'a> {
        // The ceiling keeps a damaged clone from being taken for part of the one around it.
        let ceiling = self.folder.parent().unwrap_or(&self.folder);
        cx.program("git").inside(&self.folder).env("GIT_CEILING_DIRECTORIES", ceiling)
    }

    pub(super) fn head(&self, cx: &Cx) -> Result<String> {
        let exit = self.git(cx).args(["rev-parse", "--verify", "HEAD"]).read()?;
        Ok(exit.stdout.trim().to_owned())
    }

    /// The address that it was cloned from, if any.
    pub(super) fn origin(&self, cx: &Cx) -> Result<Option<String>> {
        let exit = self.git(cx).args(["ls-remote", "--get-url", "origin"]).read()?;
        // git gives back a name that it does not know.
        Ok(Some(exit.stdout.trim().to_owned()).filter(|url| url != "origin"))
    }

    /// git, for talking to the origin. A check that nobody asked for must not wake a hardware key or a
    /// keyring, so it gets no credentials, and fails with [`Code::NeedsYou`] for ssh.
    pub(super) fn git_for_origin<'a>(&self, cx: &Cx<'a>) -> Result<Program<'a>> {
        if cx.asked() {
            return Ok(self.git(cx));
        }
        let url = self.origin(cx)?.unwrap_or_default();
        let keyless = ["https://", "http://", "git://", "file://", "/"];
        if !keyless.iter().any(|start| url.starts_with(start)) {
            return Err(Error::new(Code::NeedsYou, "checked only when you ask"));
        }
        Ok(self.git(cx).args(["-c", "credential.helper="]))
    }

    /// The newest commit of the origin's main branch, asked through `git`.
    pub(super) fn tip_of_origin(git: Program<'_>) -> Result<String> {
        let exit = git.args(["ls-remote", "origin", "HEAD"]).read()?;
        let is_commit =
            |text: &&str| text.len() >= 40 && text.chars().all(|c| c.is_ascii_hexdigit());
        let tip =
            exit.stdout.lines().find_map(|line| line.strip_suffix("\tHEAD")).filter(is_commit);
        tip.map(str::to_owned).ok_or_else(|| exit.nonsense(&exit.stdout))
    }
}

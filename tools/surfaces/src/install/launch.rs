//! How another program's file starts this tool.
//!
//! A file of this machine's names the tool by its path. One that is kept in a dotfiles repo reaches
//! machines where that path is wrong. It names a launcher, which has the same place under every
//! home folder, and falls back on `PATH` where `setup` has not made one.

use std::path::{Path, PathBuf};

use dot_tree::{Result, quote};

use super::{Content, Piece, own_folders, program};
use crate::Cx;

pub(crate) enum Launch<'a> {
    Path(&'a str),
    Launcher { tool: &'static str },
}

impl<'a> Launch<'a> {
    pub(crate) fn for_file(cx: &Cx<'a>, file: &Path) -> Result<Self> {
        if is_shared(cx, file) {
            Ok(Launch::Launcher { tool: cx.tool().name })
        } else {
            program(cx).map(Launch::Path)
        }
    }

    /// The tool as the first word of a shell command. It has no variable, which some agents would expand.
    pub(crate) fn shell_word(&self) -> String {
        match self {
            Launch::Path(path) => quote(path),
            Launch::Launcher { tool } => {
                format!(r#""$(command -v ~/{} || echo {tool})""#, launcher_place(tool))
            }
        }
    }

    /// The program and the arguments that run the tool with `arguments`, which need no quotes.
    pub(crate) fn command(&self, arguments: &str) -> Vec<String> {
        match self {
            Launch::Path(path) => {
                [*path].into_iter().chain(arguments.split(' ')).map(str::to_owned).collect()
            }
            Launch::Launcher { .. } => {
                let script = format!("exec {} {arguments}", self.shell_word());
                vec!["/bin/sh".to_owned(), "-c".to_owned(), script]
            }
        }
    }

    /// The variables that the file has to set. The launcher sets its own.
    pub(crate) fn variables(&self) -> Vec<(&'static str, String)> {
        match self {
            Launch::Path(_) => own_folders().collect(),
            Launch::Launcher { .. } => Vec::new(),
        }
    }

    /// `pieces`, after the launcher if they need it.
    pub(crate) fn with_launcher(&self, cx: &Cx, mut pieces: Vec<Piece>) -> Result<Vec<Piece>> {
        if let Launch::Launcher { tool } = self {
            let mut script = "#!/bin/sh\n".to_owned();
            for (name, value) in own_folders() {
                script += &format!("export {name}={}\n", quote(&value));
            }
            script += &format!("exec {} \"$@\"\n", quote(program(cx)?));
            let file = cx.dirs().home.join(launcher_place(tool));
            pieces.insert(0, Piece { file, content: Content::Script(script) });
        }
        Ok(pieces)
    }
}

/// It ignores `XDG_STATE_HOME`, which differs between machines.
fn launcher_place(tool: &str) -> String {
    format!(".local/state/{tool}/launch")
}

/// Whether `file` is reached through a link, or is in a git repo, as dotfiles are.
pub(crate) fn is_shared(cx: &Cx, file: &Path) -> bool {
    let home = &cx.dirs().home;
    let in_repo = |folder: &Path| folder.starts_with(home) && folder.join(".git").exists();
    real_file(cx, file) != file || file.ancestors().any(in_repo)
}

/// Where writing `file` would write. A link to the home folder itself is not followed.
pub(super) fn real_file(cx: &Cx, file: &Path) -> PathBuf {
    let resolve = |part: &Path| {
        let mut real = part.canonicalize().ok()?;
        real.extend(file.strip_prefix(part).ok()?);
        Some(real)
    };
    let real = file.ancestors().find_map(resolve).unwrap_or_else(|| file.to_owned());
    let home = &cx.dirs().home;
    let real_home = home.canonicalize().unwrap_or_else(|_| home.clone());
    match real.strip_prefix(real_home) {
        Ok(inside) => home.join(inside),
        Err(_) => real,
    }
}

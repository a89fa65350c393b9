use dot_tree::{Code, Error, Findings, Result};

use super::pacman;
use crate::Cx;
use crate::manager::{Manager, Order, Versions};
use crate::source::{About, Progress, Stage};

const ID: &str = "aur";

/// paru or yay. Not run for real: see the manual.
pub(super) struct Aur;

impl Manager for Aur {
    const ABOUT: About = About::new(ID, "AUR packages", Stage::System).without_undo();
    const PROGRAMS: &[&str] = &["paru|yay", "pacman"];
    const IDENTITY: (&str, &str) = ("--version", r"^(paru|yay) v\d");

    fn outdated(&self, cx: &Cx) -> Result<Findings> {
        let exit = self.program(cx).args(["-Qua", "--color", "never"]).accept(&[0, 1]).read()?;
        // Both "nothing" and "failed" are exit code 1, or 0 from an old yay.
        let items = match exit.stdout.is_empty() {
            true if exit.code() == Some(1) && !exit.stderr.trim().is_empty() => {
                return Err(exit.error());
            }
            true => Vec::new(),
            false => pacman::parse(ID, &exit)?,
        };
        Ok(Findings { items, watch: vec!["/var/lib/pacman/local".into()] })
    }

    fn installed(&self, cx: &Cx) -> Result<Versions> {
        pacman::installed(cx)
    }

    /// Build files are strangers' code, which the helper shows before it runs them.
    fn change(&self, cx: &Cx, order: &Order, progress: &Progress) -> Result<()> {
        if !cx.attended() {
            return Err(Error::new(Code::NeedsYou, "needs a terminal, to review the build files"));
        }
        self.program(cx)
            .args(["-S", "--aur", "--"])
            .args(order.names())
            .attended("")
            .stream(progress)
            .map(drop)
    }
}

//! Toasts. A call only notices that one is due; a process of its own shows it, so that a slow or
//! missing notification service costs the call nothing.

use std::path::PathBuf;

use dot_status::{Announced, Document};
use jiff::Timestamp;

use crate::lock::Lock;
use crate::{Context, OrFail, Result};

/// The hidden command that calls [`Context::announce`].
pub const ANNOUNCE_COMMAND: &str = "announce";

impl Context<'_> {
    /// Shows one toast for all that is new.
    pub fn announce(&self) -> Result<()> {
        let _alone = Lock::wait_for(&self.announce_lock(), self.cancel())?;
        // A change in progress may yet deal with what it has found.
        let idle = self
            .status_systems()
            .into_iter()
            .filter(|system| !Lock::is_held(&system.change_lock()));
        let documents =
            idle.map(|system| Ok(system.read_status()?.document)).collect::<Result<Vec<_>>>()?;
        let (file, mut announced) =
            (self.announced_file(), Announced::load(&self.announced_file()));
        announced.catch_up(self.tool().name, &documents, Timestamp::now());
        announced.save(&file).or_fail(format_args!("write {}", file.display()))
    }

    /// Has a toast shown if `document` holds news, and nobody is looking at it on a terminal.
    pub(super) fn notice(&self, document: &Document) {
        let wanted = !self.attended()
            && self.call().command != ANNOUNCE_COMMAND
            && Announced::has_audience();
        if wanted
            && Announced::load(&self.announced_file()).is_behind(document, Timestamp::now())
            && !Lock::is_held(&self.change_lock())
        {
            self.announce_soon();
        }
    }

    /// Has a toast shown for whatever is new.
    pub fn announce_soon(&self) {
        if Announced::has_audience() {
            self.start_self(&[ANNOUNCE_COMMAND]);
        }
    }

    fn announced_file(&self) -> PathBuf {
        self.dirs().state("announced.json")
    }

    fn announce_lock(&self) -> PathBuf {
        self.dirs().state("locks/announce")
    }
}

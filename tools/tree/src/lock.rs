//! Advisory file locks. The kernel drops them with their holder, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::{Cancel, Dirs, OrFail, Result};

const RETRY: Duration = Duration::from_millis(5);
/// Longer than [`Lock::is_held`] keeps a lock while it looks.
const GLANCE: Duration = Duration::from_millis(50);

/// Held until it is dropped.
pub struct Lock(File);

impl Lock {
    /// Takes the lock, unless another holds it.
    pub(crate) fn try_take(path: &Path) -> Result<Option<Lock>> {
        let give_up = Instant::now() + GLANCE;
        Lock::take_while(path, || Instant::now() < give_up)
    }

    pub fn wait_for(path: &Path, cancel: &Cancel) -> Result<Lock> {
        Lock::take_while(path, || !cancel.is_set())?.ok_or_else(crate::Error::interrupted)
    }

    /// As [`Lock::wait_for`], but fails as `busy` at the `deadline`.
    pub fn wait_until(path: &Path, cancel: &Cancel, deadline: Instant) -> Result<Lock> {
        let lock = Lock::take_while(path, || !cancel.is_set() && Instant::now() < deadline)?;
        cancel.checkpoint()?;
        lock.ok_or_else(|| {
            crate::Error::new(crate::Code::Busy, "busy: another call has it")
                .hint("try again when that has finished")
        })
    }

    fn take_while(path: &Path, patient: impl Fn() -> bool) -> Result<Option<Lock>> {
        Dirs::create_parent(path)?;
        let what = format_args!("lock {}", path.display());
        let file = File::options().create(true).append(true).open(path).or_fail(what)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(Some(Lock(file))),
                Err(TryLockError::WouldBlock) if patient() => std::thread::sleep(RETRY),
                Err(TryLockError::WouldBlock) => return Ok(None),
                Err(TryLockError::Error(cause)) => return Err(cause).or_fail(what),
            }
        }
    }

    pub(crate) fn is_held(path: &Path) -> bool {
        File::open(path)
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    /// Leaves a name for [`Lock::holder`]. It is a courtesy, so a full disk is no error.
    pub(crate) fn sign(mut self, holder: &str) -> Self {
        let _ = self.0.set_len(0).and_then(|()| self.0.write_all(holder.as_bytes()));
        self
    }

    pub(crate) fn holder(path: &Path) -> String {
        let name = std::fs::read_to_string(path).ok().filter(|name| !name.is_empty());
        name.unwrap_or_else(|| "another run".to_owned())
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing is not enough while another thread's child is between fork and exec.
        let _ = self.0.unlock();
    }
}

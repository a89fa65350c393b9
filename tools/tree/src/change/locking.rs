//! One change at a time in each system.

use std::path::PathBuf;

use crate::lock::Lock;
use crate::{Code, Context, Error, JobState, Leaf, Result};

impl Context<'_> {
    /// Held while a system is being changed.
    pub(crate) fn change_lock(&self) -> PathBuf {
        self.dirs().state(format!("locks/change-{}", self.system.name))
    }

    /// Fails as `busy` while a change or a job is running, in any system.
    pub fn expect_idle(&self) -> Result<()> {
        self.expect_no_change()?;
        match self.jobs()?.into_iter().find(|job| job.state == JobState::Running) {
            Some(job) => Err(busy(&format!("job {} (`{}`)", job.id, job.line))),
            None => Ok(()),
        }
    }

    /// Fails as `busy` while a change is running, in any system.
    pub(super) fn expect_no_change(&self) -> Result<()> {
        let systems = self.tool().systems().iter();
        let mut locks = systems.map(|system| Context { system, ..*self }.change_lock());
        match locks.find(|lock| Lock::is_held(lock)) {
            Some(held) => Err(busy(&Lock::holder(&held))),
            None => Ok(()),
        }
    }

    /// Takes the system's lock. Only a call that is to queue waits for it.
    pub(super) fn lock_system(&self) -> Result<Lock> {
        if self.call().queue {
            return self.wait_for_lock();
        }
        let path = self.change_lock();
        let lock = Lock::try_take(&path)?.ok_or_else(|| busy(&Lock::holder(&path)))?;
        Ok(self.signed(lock))
    }

    pub(super) fn wait_for_lock(&self) -> Result<Lock> {
        Lock::wait_for(&self.change_lock(), self.cancel()).map(|lock| self.signed(lock))
    }

    /// Whether the lock of this context's system covers `command`.
    pub(super) fn is_of_system(&self, command: &Leaf) -> bool {
        self.tool().system_of(command).name == self.system.name
    }

    fn signed(&self, lock: Lock) -> Lock {
        let line = self.command_line();
        let origin = &self.call().origin;
        lock.sign(&format!("`{line}` ({origin}, pid {})", std::process::id()))
    }
}

pub(super) fn busy(holder: &str) -> Error {
    Error::new(Code::Busy, format!("busy: {holder} is still running"))
        .hint("try again when it has finished")
}

//! Starting a child apart from us, and waiting for it without polling for its end.

use std::io::{self, PipeReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::Once;
use std::thread::JoinHandle;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::process::{Pid, Signal, kill_process_group};

/// How often a wait looks at the cancel token and the clock.
pub(super) const TICK: Duration = Duration::from_millis(25);
/// How long a child gets to tidy up before it is killed.
const GRACE: Duration = Duration::from_millis(300);

/// What a child has to do with our terminal and our life.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tie {
    /// Its own session: it cannot open the terminal, and nothing that befalls us reaches it.
    Free,
    /// As `Free`, but it ends with us, since nobody would enforce its deadline.
    Mortal,
    /// Out of reach of Ctrl-C and hang-up, but in our session, where sudo's ticket is valid.
    OwnGroup,
    /// As `OwnGroup`, but it cannot open the terminal, so it cannot ask for a password.
    OwnGroupWithoutTerminal,
    Foreground,
}

#[expect(unsafe_code, reason = "std has no stable way to start a new session")]
pub(super) fn tie(command: &mut Command, tie: Tie) {
    static SEAL_INHERITED: Once = Once::new();
    SEAL_INHERITED.call_once(|| close_fds::set_fds_cloexec_threadsafe(3, &[]));

    let own_session = move || {
        rustix::process::setsid()?;
        #[cfg(target_os = "linux")]
        if tie == Tie::Mortal {
            rustix::process::set_parent_process_death_signal(Some(Signal::TERM))?;
        }
        Ok(())
    };
    let leave_terminal = || {
        // SAFETY: the path is a C string, and the descriptor is only used here.
        unsafe {
            let terminal = libc::open(c"/dev/tty".as_ptr(), libc::O_RDONLY | libc::O_CLOEXEC);
            if terminal >= 0 && libc::ioctl(terminal, libc::TIOCNOTTY as _) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(())
    };
    match tie {
        // SAFETY: the closure makes only system calls, which are safe between fork and exec.
        Tie::Free | Tie::Mortal => unsafe { command.pre_exec(own_session) },
        Tie::OwnGroup => command.process_group(0),
        // SAFETY: as above.
        Tie::OwnGroupWithoutTerminal => unsafe {
            command.process_group(0).pre_exec(leave_terminal)
        },
        Tie::Foreground => command,
    };
}

/// A child that leads its own process group.
pub(super) struct Running {
    group: Pid,
    /// Becomes readable when the child has ended.
    pub(super) ended: PipeReader,
    waiter: JoinHandle<io::Result<ExitStatus>>,
}

impl Running {
    /// Takes `command` whole, so that our copies of the child's descriptors close.
    pub(super) fn start(mut command: Command) -> io::Result<Self> {
        let (ended, alive) = io::pipe()?;
        let mut child = command.spawn()?;
        let group = Pid::from_child(&child);
        let waiter = std::thread::Builder::new().spawn(move || {
            let _alive = alive;
            child.wait()
        })?;
        Ok(Running { group, ended, waiter })
    }

    pub(super) fn ends_within(&self, time: Duration) -> bool {
        wait_readable(&mut [PollFd::new(&self.ended, PollFlags::IN)], time)
    }

    pub(super) fn signal(&self, signal: Signal) {
        // It may have ended already.
        let _ = kill_process_group(self.group, signal);
    }

    /// Ends the child and whatever it started.
    pub(super) fn stop(self) {
        self.signal(Signal::TERM);
        self.ends_within(GRACE);
        self.signal(Signal::KILL);
    }

    pub(super) fn status(self) -> io::Result<ExitStatus> {
        self.waiter.join().unwrap_or_else(|_| Err(io::Error::other("lost track of it")))
    }
}

pub(super) fn wait_readable(files: &mut [PollFd<'_>], time: Duration) -> bool {
    poll(files, Timespec::try_from(time).ok().as_ref()).is_ok_and(|ready| ready > 0)
}

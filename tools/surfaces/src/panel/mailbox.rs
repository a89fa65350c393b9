//! How other threads reach the panel's, which sleeps on them and on the keyboard at once.

use std::io::{self, Read, Write, stdin};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use dot_tree::{OrFail, Result};
use rustix::event::{PollFd, PollFlags, poll};

use super::{feed, remote, terminal, work};

pub(super) enum Message {
    Fed(Result<feed::Feed>),
    Work(work::News),
    Request(remote::Request),
    Lend(terminal::Loan),
    Signal(i32),
}

#[derive(Clone)]
pub(super) struct Mailbox(mpsc::Sender<Message>, Arc<UnixStream>);

pub(super) struct Inbox(mpsc::Receiver<Message>, UnixStream);

pub(super) fn open() -> Result<(Mailbox, Inbox)> {
    let ((sender, receiver), (bell, ear)) =
        (mpsc::channel(), UnixStream::pair().or_fail("open the panel")?);
    bell.set_nonblocking(true)
        .and_then(|()| ear.set_nonblocking(true))
        .or_fail("open the panel")?;
    Ok((Mailbox(sender, Arc::new(bell)), Inbox(receiver, ear)))
}

impl Mailbox {
    /// False once the panel has closed.
    pub(super) fn send(&self, message: Message) -> bool {
        // A bell that is too full to ring has been rung.
        self.0.send(message).inspect(|()| drop((&*self.1).write(&[0]))).is_ok()
    }
}

impl Inbox {
    pub(super) fn first_within(&self, time: Duration) -> Option<Message> {
        self.0.recv_timeout(time).ok()
    }

    /// Returns when there may be a message, or with `keyboard`, a key. Fails if the keyboard has gone.
    pub(super) fn sleep(&self, keyboard: bool) -> io::Result<()> {
        let keys = stdin();
        let mut files = vec![PollFd::new(&self.1, PollFlags::IN)];
        files.extend(keyboard.then(|| PollFd::new(&keys, PollFlags::IN)));
        match poll(&mut files, None) {
            Err(cause) if cause != rustix::io::Errno::INTR => Err(cause.into()),
            _ if files
                .iter()
                .any(|file| file.revents().intersects(PollFlags::HUP | PollFlags::ERR)) =>
            {
                Err(io::ErrorKind::BrokenPipe.into())
            }
            _ => Ok(()),
        }
    }

    pub(super) fn take(&self) -> Vec<Message> {
        let _ = (&self.1).read_to_end(&mut Vec::new());
        self.0.try_iter().collect()
    }
}

//! Waits on files that were set not to block.

use std::fs::File;
use std::io::{self, ErrorKind, Write};
use std::os::fd::BorrowedFd;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

/// Waits until `source` can be read. False once `done` is closed.
pub fn wait_for_input(source: BorrowedFd, done: BorrowedFd) -> bool {
    let mut watched = [PollFd::new(&source, PollFlags::IN), PollFd::new(&done, PollFlags::IN)];
    while poll(&mut watched, None).is_err() {}
    watched[1].revents().is_empty()
}

/// Like [`wait_for_input`], but it also returns when the reader of `destination` has gone.
pub fn wait_to_relay(source: BorrowedFd, destination: BorrowedFd, done: BorrowedFd) -> bool {
    let mut watched = [
        PollFd::new(&source, PollFlags::IN),
        PollFd::new(&done, PollFlags::IN),
        PollFd::new(&destination, PollFlags::empty()),
    ];
    while poll(&mut watched, None).is_err() {}
    watched[1].revents().is_empty()
}

/// Sleeps for a time. False as soon as `done` is closed.
pub fn pause(time: Duration, done: BorrowedFd) -> bool {
    let timeout = Timespec::try_from(time).unwrap_or_default();
    !poll(&mut [PollFd::new(&done, PollFlags::IN)], Some(&timeout)).is_ok_and(|ready| ready > 0)
}

/// Whether the reader of a pipe or a socket has gone.
pub fn is_broken(destination: BorrowedFd) -> bool {
    let mut watched = [PollFd::new(&destination, PollFlags::empty())];
    poll(&mut watched, Some(&Timespec { tv_sec: 0, tv_nsec: 0 })).is_ok_and(|ready| ready > 0)
}

/// A writer that waits while the file is full. It gives up once `until` is closed.
pub struct BlockingWriter<'a> {
    pub file: &'a File,
    pub until: Option<BorrowedFd<'a>>,
}

impl Write for BlockingWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            match self.file.write(bytes) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {
                    let mut watched = vec![PollFd::new(self.file, PollFlags::OUT)];
                    watched.extend(self.until.as_ref().map(|until| PollFd::new(until, PollFlags::IN)));
                    poll(&mut watched, None)?;
                    if watched.get(1).is_some_and(|until| !until.revents().is_empty()) {
                        return Err(error);
                    }
                }
                written => return written,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

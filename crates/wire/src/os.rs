//! What the standard library does not offer for sockets.

#![allow(unsafe_code)]

use std::io::{self, ErrorKind};
use std::os::fd::{AsFd, AsRawFd};
use std::time::{Duration, Instant};

use libc::{c_int, c_short};

/// Elsewhere, a hang-up shows only once both directions are closed.
#[cfg(target_os = "linux")]
const PEER_CLOSED: c_short = libc::POLLRDHUP;
#[cfg(not(target_os = "linux"))]
const PEER_CLOSED: c_short = libc::POLLHUP;

/// Peeking would not do: unread bytes, such as a last `COM_QUIT`, hide the end behind them.
pub(crate) fn has_hung_up(socket: impl AsFd) -> bool {
    poll(socket, PEER_CLOSED, Duration::ZERO).unwrap_or(false)
}

/// Returns once the socket is ready for `event` or has broken, and otherwise fails with `TimedOut`.
pub(crate) fn wait_for(socket: impl AsFd, event: c_short, timeout: Duration) -> io::Result<()> {
    let deadline = Instant::now() + timeout;
    while let Some(left) = deadline.checked_duration_since(Instant::now()) {
        match poll(&socket, event, left) {
            Ok(true) => return Ok(()),
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            // A signal has come, or the timeout is longer than one call can wait.
            _ => {}
        }
    }
    Err(ErrorKind::TimedOut.into())
}

fn poll(socket: impl AsFd, events: c_short, timeout: Duration) -> io::Result<bool> {
    let mut asked = libc::pollfd { fd: socket.as_fd().as_raw_fd(), events, revents: 0 };
    let milliseconds =
        c_int::try_from(timeout.as_nanos().div_ceil(1_000_000)).unwrap_or(c_int::MAX);
    // SAFETY: `asked` is one valid entry, and its descriptor is borrowed for the call.
    let ready = unsafe { libc::poll(&mut asked, 1, milliseconds) };
    if ready < 0 { Err(io::Error::last_os_error()) } else { Ok(ready > 0) }
}

pub(crate) fn read_without_blocking(socket: impl AsFd, buffer: &mut [u8]) -> io::Result<usize> {
    let descriptor = socket.as_fd().as_raw_fd();
    // SAFETY: `buffer` is writable for its length, and the descriptor is borrowed for the call.
    let length = unsafe {
        libc::recv(descriptor, buffer.as_mut_ptr().cast(), buffer.len(), libc::MSG_DONTWAIT)
    };
    usize::try_from(length).map_err(|_| io::Error::last_os_error())
}

/// Lets the process open as many files as it may. The usual start of 1,024 is too few sockets.
pub fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: `limit` is valid for both calls.
    let is_raised = unsafe {
        libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0
            && libc::setrlimit(
                libc::RLIMIT_NOFILE,
                &libc::rlimit { rlim_cur: limit.rlim_max, ..limit },
            ) == 0
    };
    if !is_raised {
        tracing::warn!("the limit on open files stays at {}", limit.rlim_cur);
    }
}

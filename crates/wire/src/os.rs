//! What the standard library does not offer for sockets.

#![allow(unsafe_code)]

use std::os::fd::{AsFd, AsRawFd};

/// Elsewhere, a hang-up shows only once both directions are closed.
#[cfg(target_os = "linux")]
const PEER_CLOSED: libc::c_short = libc::POLLRDHUP;
#[cfg(not(target_os = "linux"))]
const PEER_CLOSED: libc::c_short = libc::POLLHUP;

/// Peeking would not do: unread bytes, such as a last `COM_QUIT`, hide the end behind them.
pub(crate) fn has_hung_up(socket: impl AsFd) -> bool {
    let mut asked =
        libc::pollfd { fd: socket.as_fd().as_raw_fd(), events: PEER_CLOSED, revents: 0 };
    // SAFETY: `asked` is one valid entry, and its descriptor is borrowed for the call.
    unsafe { libc::poll(&mut asked, 1, 0) > 0 }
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

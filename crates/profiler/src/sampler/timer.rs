//! A timer that signals one thread each time that thread has used a period of CPU time.
#![allow(unsafe_code)]

use std::time::Duration;
use std::{io, mem, ptr};

pub(super) const SIGNAL: libc::c_int = libc::SIGPROF;

pub(super) type ThreadId = libc::pid_t;

pub(super) fn current_thread_id() -> ThreadId {
    // SAFETY: `gettid` has no preconditions.
    unsafe { libc::gettid() }
}

pub(super) struct Timer(libc::timer_t);

// SAFETY: a timer belongs to the process; the pointer type only carries its number.
unsafe impl Send for Timer {}

impl Timer {
    /// A stopped timer for any thread of this process.
    pub(super) fn new(thread: ThreadId) -> io::Result<Timer> {
        // Linux's encoding, as in `pthread_getcpuclockid`, which cannot start from a thread id.
        const PER_THREAD_SCHEDULER_TIME: libc::clockid_t = 0b110;
        let clock = !thread << 3 | PER_THREAD_SCHEDULER_TIME;
        // SAFETY: all zeroes is a valid `sigevent`.
        let mut event: libc::sigevent = unsafe { mem::zeroed() };
        event.sigev_notify = libc::SIGEV_THREAD_ID;
        event.sigev_signo = SIGNAL;
        event.sigev_notify_thread_id = thread;
        let mut id = ptr::null_mut();
        // SAFETY: both pointers are valid, and a thread that has exited is only an error.
        match unsafe { libc::timer_create(clock, &mut event, &mut id) } {
            0 => Ok(Timer(id)),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// The first expiry is random, or threads that use less than a period would never be seen.
    pub(super) fn start(&self, period: Duration) {
        self.set(Duration::from_nanos(fastrand::u64(1..=period.as_nanos() as u64)), period);
    }

    pub(super) fn stop(&self) {
        self.set(Duration::ZERO, Duration::ZERO);
    }

    fn set(&self, first: Duration, period: Duration) {
        let timespec = |time: Duration| libc::timespec {
            tv_sec: time.as_secs() as _,
            tv_nsec: time.subsec_nanos().into(),
        };
        let times = libc::itimerspec { it_value: timespec(first), it_interval: timespec(period) };
        // SAFETY: the timer exists until `drop`. This fails only if its thread has exited.
        unsafe { libc::timer_settime(self.0, 0, &times, ptr::null_mut()) };
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        // SAFETY: the timer exists, and is deleted only here.
        unsafe { libc::timer_delete(self.0) };
    }
}

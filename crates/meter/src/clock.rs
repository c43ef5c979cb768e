//! The kernel's CPU clocks.
#![allow(unsafe_code)]

/// A CPU clock that any thread of the process can read.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Clock(libc::clockid_t);

impl Clock {
    /// The calling thread's clock, where the system lets other threads read it.
    pub(crate) fn of_current_thread() -> Option<Clock> {
        current_thread_id().map(Clock::of_thread)
    }

    /// Linux's encoding, as in `pthread_getcpuclockid`, which cannot start from a thread id.
    pub(crate) fn of_thread(id: u32) -> Clock {
        const PER_THREAD_SCHEDULER_TIME: u32 = 0b110;
        Clock::from_bits(!id << 3 | PER_THREAD_SCHEDULER_TIME)
    }

    pub(crate) fn from_bits(bits: u32) -> Clock {
        Clock(bits as _)
    }

    /// Never zero for a thread's clock.
    pub(crate) fn to_bits(self) -> u32 {
        self.0 as _
    }

    /// `None` once the clock's thread has exited.
    pub(crate) fn read_ns(self) -> Option<u64> {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid for writing, and an unknown clock is only an error.
        let status = unsafe { libc::clock_gettime(self.0, &mut time) };
        (status == 0).then(|| time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64)
    }
}

/// CPU time of the whole process so far, threads that have exited included.
pub fn process_cpu_ns() -> u64 {
    Clock(libc::CLOCK_PROCESS_CPUTIME_ID).read_ns().unwrap_or(0)
}

/// CPU time of this thread so far. Looking books nothing.
pub fn thread_cpu_ns() -> u64 {
    Clock(libc::CLOCK_THREAD_CPUTIME_ID).read_ns().unwrap_or(0)
}

/// This thread's id as [`threads`](crate::threads) lists it. `None` on systems other than Linux.
pub fn current_thread_id() -> Option<u32> {
    #[cfg(target_os = "linux")]
    {
        thread_local! {
            // SAFETY: `gettid` has no preconditions.
            static ID: u32 = unsafe { libc::gettid() } as u32;
        }
        Some(ID.with(|id| *id))
    }
    #[cfg(not(target_os = "linux"))]
    None
}

//! Why there may be no profiler.

use std::{fmt, io};

pub(crate) const MAX_FREQUENCY_HZ: u32 = 10_000;

/// Why a profiler could not start.
#[derive(Debug)]
pub enum Unavailable {
    /// There is no sampler for this operating system or processor.
    Platform,
    /// This frequency is out of range.
    Frequency(u32),
    /// The process has a profiler already.
    AlreadyRunning,
    /// Something else handles `SIGPROF`.
    SignalInUse,
    /// The system refused a timer, the signal handler or a thread.
    System(io::Error),
}

impl fmt::Display for Unavailable {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("CPU sampling is unavailable: ")?;
        match self {
            Unavailable::Platform => f.write_str("it needs Linux on x86-64 or AArch64"),
            Unavailable::Frequency(hz) => write!(f, "{hz} Hz is not from 1 to {MAX_FREQUENCY_HZ}"),
            Unavailable::AlreadyRunning => f.write_str("this process has a profiler already"),
            Unavailable::SignalInUse => f.write_str("something else handles SIGPROF"),
            Unavailable::System(error) => error.fmt(f),
        }
    }
}

impl std::error::Error for Unavailable {}

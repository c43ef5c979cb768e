//! The figures that go into a ledger and those that come out.

use std::ops::{Add, AddAssign};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// Declares each counter once, for [`Counts`], [`Totals`] and the ledger's atomics.
macro_rules! counters {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// Work that is counted rather than timed.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counts {
            $($(#[$doc])* pub $name: u64,)*
        }

        impl AddAssign for Counts {
            fn add_assign(&mut self, other: Counts) {
                $(self.$name += other.$name;)*
            }
        }

        /// What a ledger has recorded so far.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Totals {
            /// CPU time on every thread that worked for the ledger.
            pub cpu_ns: u64,
            /// Memory in use now.
            pub mem_bytes: u64,
            /// The most memory in use at once.
            pub mem_peak_bytes: u64,
            /// The most temporary disk space in use at once.
            pub disk_peak_bytes: u64,
            /// Memory spent on diagnostics.
            pub runtime_stats_bytes: u64,
            $($(#[$doc])* pub $name: u64,)*
        }

        #[derive(Default)]
        pub(crate) struct SharedCounts {
            $($name: AtomicU64,)*
        }

        impl SharedCounts {
            pub(crate) fn add(&self, counts: &Counts) {
                $(if counts.$name != 0 {
                    self.$name.fetch_add(counts.$name, Relaxed);
                })*
            }

            pub(crate) fn totals(&self) -> Totals {
                Totals { $($name: self.$name.load(Relaxed),)* ..Totals::default() }
            }
        }
    };
}

counters! {
    /// Rows and index entries read.
    processed_keys,
    /// Deleted keys that reads have stepped over.
    skipped_keys,
    /// Bytes of the keys and values read.
    read_bytes,
    /// Rows and index entries written.
    written_keys,
    /// Bytes of the keys and values written.
    written_bytes,
    /// Commits that wrote something.
    commits,
    /// Coprocessor tasks.
    cop_tasks,
    /// Coprocessor requests, each of which carries one or more tasks.
    cop_requests,
    /// Read requests to storage, as request units price them.
    storage_requests,
    /// The part of the CPU time that other processes spent.
    peer_cpu_ns,
}

impl Add for Counts {
    type Output = Counts;

    fn add(mut self, other: Counts) -> Counts {
        self += other;
        self
    }
}

impl Totals {
    /// The price of the reads, the writes and all of the CPU time.
    pub fn request_units(&self) -> f64 {
        let read = 0.475 * self.storage_requests as f64 + self.read_bytes as f64 / 65536.0;
        let write = 1.7 * self.commits as f64 + self.written_bytes as f64 / 1024.0;
        let cpu = self.cpu_ns as f64 / 3e6;
        read + write + cpu
    }
}

/// Work on its way to a ledger. Charging consumes it, so it is charged at most once.
///
/// ```
/// # use reckon_meter::{Counts, Ledger, Usage};
/// let usage = Usage::new(Counts::default());
/// Ledger::server().charge(usage);
/// ```
/// It cannot be charged again,
/// ```compile_fail,E0382
/// # use reckon_meter::{Counts, Ledger, Usage};
/// let usage = Usage::new(Counts::default());
/// Ledger::server().charge(usage);
/// Ledger::server().charge(usage);
/// ```
/// or cloned,
/// ```compile_fail,E0599
/// # use reckon_meter::{Counts, Ledger, Usage};
/// let usage = Usage::new(Counts::default());
/// Ledger::server().charge(usage.clone());
/// ```
/// and its [`Details`] are not accepted in its place.
/// ```compile_fail,E0308
/// # use reckon_meter::{Counts, Ledger, Usage};
/// let usage = Usage::new(Counts::default());
/// Ledger::server().charge(usage.details());
/// ```
#[derive(Debug, Default)]
#[must_use = "work that is not charged to a ledger is lost"]
pub struct Usage(Details);

impl Usage {
    /// Counted work with no CPU time. Only a [`Job`](crate::Job) yields CPU time.
    pub fn new(counts: Counts) -> Usage {
        Usage(Details { cpu_ns: 0, counts })
    }

    /// Work that another process did, and took out of a `Usage` of its own to report it.
    pub fn of_peer(cpu_ns: u64, counts: Counts) -> Usage {
        Usage(Details { cpu_ns, counts: Counts { peer_cpu_ns: cpu_ns, ..counts } })
    }

    pub(crate) fn of_cpu(cpu_ns: u64) -> Usage {
        Usage(Details { cpu_ns, counts: Counts::default() })
    }

    /// Adds counted work.
    pub fn add(&mut self, counts: Counts) {
        self.0.counts += counts;
    }

    /// Takes over `other`, to be charged together with this.
    pub fn absorb(&mut self, other: Usage) {
        self.0 += other.0;
    }

    /// A copy of the figures, for diagnostics.
    pub fn details(&self) -> Details {
        self.0
    }
}

/// The figures of a [`Usage`], to show and to sum. No ledger accepts them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Details {
    /// CPU time.
    pub cpu_ns: u64,
    /// Counted work.
    pub counts: Counts,
}

impl AddAssign for Details {
    fn add_assign(&mut self, other: Details) {
        self.cpu_ns += other.cpu_ns;
        self.counts += other.counts;
    }
}

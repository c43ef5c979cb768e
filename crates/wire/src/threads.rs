//! The connections' threads. One whose connection has ended waits a while for another.
//!
//! Starting and ending a thread costs about as much as a login. And no thread can read what its own
//! exit costs, so short connections would otherwise spend CPU time that nobody accounts for.

use std::sync::Arc;
use std::time::Duration;
use std::{io, thread};

use parking_lot::{Condvar, Mutex};

/// Parsing, planning and execution all recurse on the connection's thread.
const STACK_BYTES: usize = 16 << 20;
const MAX_SPARE_THREADS: usize = 64;
const SPARE_THREAD_LIFE: Duration = Duration::from_secs(5);

type Work = Box<dyn FnOnce() + Send>;

#[derive(Default)]
pub(crate) struct Threads {
    spare: Mutex<Spare>,
    work_arrived: Condvar,
}

#[derive(Default)]
struct Spare {
    waiting: usize,
    /// Never more than there are threads waiting, so no work waits for other work to end.
    work: Vec<Work>,
}

impl Threads {
    /// Gives `work` a thread to itself.
    pub(crate) fn run(self: &Arc<Self>, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
        let mut spare = self.spare.lock();
        if spare.work.len() < spare.waiting {
            spare.work.push(Box::new(work));
            self.work_arrived.notify_one();
            return Ok(());
        }
        drop(spare);
        let threads = self.clone();
        let builder = thread::Builder::new().name("connection".into()).stack_size(STACK_BYTES);
        let spawned = builder.spawn(move || {
            work();
            while let Some(work) = threads.wait_for_work() {
                work();
            }
        });
        spawned.map(drop)
    }

    fn wait_for_work(&self) -> Option<Work> {
        let mut spare = self.spare.lock();
        if spare.waiting == MAX_SPARE_THREADS {
            return None;
        }
        spare.waiting += 1;
        self.work_arrived.wait_while_for(
            &mut spare,
            |spare| spare.work.is_empty(),
            SPARE_THREAD_LIFE,
        );
        spare.waiting -= 1;
        spare.work.pop()
    }
}

//! All that is kept, in one place.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_error::Result;
use reckon_meter::ServerOwned;
use reckon_store::Store;

use super::history::History;
use super::labels::Labels;
use super::seconds::Seconds;
use super::slow_log::SlowLog;
use super::tally::Tally;
use crate::clock::Moment;

pub(crate) struct Records {
    /// The profiler shares them, and may outlive the rest.
    pub(crate) labels: Arc<Mutex<ServerOwned<Labels>>>,
    pub(crate) tally: Mutex<ServerOwned<Tally>>,
    pub(crate) seconds: Mutex<ServerOwned<Seconds>>,
    pub(crate) history: ServerOwned<History>,
    pub(crate) slow_log: ServerOwned<SlowLog>,
}

impl Records {
    pub(crate) fn open(store: Arc<dyn Store>, slow_log: PathBuf, now: Moment) -> Result<Records> {
        Ok(Records {
            labels: Arc::default(),
            tally: Mutex::new(ServerOwned::new(|| Tally::new(now))),
            seconds: Mutex::default(),
            history: ServerOwned::new(|| History::new(store)),
            slow_log: ServerOwned::try_new(|| SlowLog::open(slow_log))?,
        })
    }

    /// How many statement rows a second or a minute keeps.
    pub(crate) fn top(&self) -> usize {
        self.tally.lock().second.top()
    }
}

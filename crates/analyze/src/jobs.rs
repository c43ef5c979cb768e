//! The running and the most recent runs, for `SHOW ANALYZE STATUS`.

use std::collections::BTreeMap;

use jiff::Timestamp;
use parking_lot::Mutex;
use reckon_meter::ServerOwned;

const ENDED_JOBS_KEPT: usize = 64;

#[derive(Clone)]
pub(crate) struct AnalyzeJob {
    pub(crate) database: String,
    pub(crate) table: String,
    pub(crate) info: String,
    pub(crate) connection_id: u32,
    pub(crate) processed_rows: u64,
    pub(crate) expected_rows: u64,
    /// `None` while it waits for another run on the same table.
    pub(crate) started_at: Option<Timestamp>,
    pub(crate) ended_at: Option<Timestamp>,
    pub(crate) failure: Option<String>,
}

impl AnalyzeJob {
    pub(crate) fn state(&self) -> &'static str {
        match (self.started_at, self.ended_at, &self.failure) {
            (_, _, Some(_)) => "failed",
            (_, Some(_), _) => "finished",
            (Some(_), ..) => "running",
            (None, ..) => "pending",
        }
    }

    pub(crate) fn total_rows(&self) -> u64 {
        if self.is_finished() {
            self.processed_rows
        } else {
            self.expected_rows.max(self.processed_rows)
        }
    }

    /// From 0 to 1.
    pub(crate) fn progress(&self) -> f64 {
        if self.is_finished() {
            1.0
        } else {
            self.processed_rows as f64 / self.total_rows().max(1) as f64
        }
    }

    /// At the pace so far.
    pub(crate) fn remaining_seconds(&self) -> Option<f64> {
        let started_at =
            self.started_at.filter(|_| self.ended_at.is_none() && self.processed_rows > 0)?;
        let seconds = Timestamp::now().duration_since(started_at).as_secs_f64();
        Some((10.0 * seconds * (1.0 / self.progress() - 1.0)).round() / 10.0)
    }

    fn is_finished(&self) -> bool {
        self.ended_at.is_some() && self.failure.is_none()
    }
}

/// By number, in the order in which they began.
#[derive(Default)]
pub(crate) struct Jobs(Mutex<ServerOwned<BTreeMap<u64, AnalyzeJob>>>);

impl Jobs {
    pub(crate) fn add(&self, job: &AnalyzeJob) -> u64 {
        self.0.lock().change(|jobs| {
            let number = jobs.last_key_value().map_or(0, |(last, _)| last + 1);
            let ended = jobs.iter().rev().filter(|(_, job)| job.ended_at.is_some());
            if let Some(newest_dropped) = ended.map(|(number, _)| *number).nth(ENDED_JOBS_KEPT - 1)
            {
                jobs.retain(|number, job| *number > newest_dropped || job.ended_at.is_none());
            }
            jobs.insert(number, job.clone());
            number
        })
    }

    pub(crate) fn update(&self, number: u64, change: impl FnOnce(&mut AnalyzeJob)) {
        self.0.lock().change(|jobs| {
            if let Some(job) = jobs.get_mut(&number) {
                change(job);
            }
        });
    }

    pub(crate) fn newest_first(&self) -> Vec<AnalyzeJob> {
        self.0.lock().values().rev().cloned().collect()
    }
}

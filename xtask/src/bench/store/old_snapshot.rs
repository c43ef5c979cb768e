//! A snapshot that stays open while its table is overwritten thousands of times.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::{Bench, show, since};
use crate::bench::mib;
use crate::wide_rows::{self, ROWS_PER_MIB};

const LIMIT_BYTES: u64 = 256 << 20;
const TABLE_MIB: u64 = 4;
const UPDATES_MIB: u64 = 10 << 10;
const COMMITS_PER_SAMPLE: usize = 16;
const MOST_OTHER_PERCENT: f64 = 10.0;
const DISK_BACK_WITHIN: Duration = Duration::from_secs(60);
const OTHER_PERCENT: &str = "SELECT 100 * SUM(IF(name = 'other', bytes, 0)) / SUM(bytes)
    FROM information_schema.MEMORY_CONSUMERS";

impl Bench {
    pub(super) fn old_snapshot(&mut self) -> Result<()> {
        // The caches take their sizes from the limit at start-up.
        self.server.restart_with_memory_limit(LIMIT_BYTES)?;
        let (mut writer, mut reader) = (self.connect()?, self.connect()?);
        let live_bytes = wide_rows::load(&mut writer, "t", TABLE_MIB * ROWS_PER_MIB)?;
        reader.run("START TRANSACTION WITH CONSISTENT SNAPSHOT")?;
        let before = reader.fingerprint("SELECT * FROM t")?;

        let commits = (UPDATES_MIB / TABLE_MIB).div_ceil(self.shrink) as usize;
        let (mut most_disk_bytes, mut most_other) = (0, 0.0_f64);
        let started = Instant::now();
        for commit in 0..commits {
            writer.run("UPDATE t SET n = n + 1")?;
            if commit % COMMITS_PER_SAMPLE == 0 {
                most_disk_bytes = most_disk_bytes.max(self.server.disk_bytes()?);
                most_other = most_other.max(writer.text(OTHER_PERCENT)?.parse()?);
            }
        }
        show(&format!("{commits} commits of {}", mib(live_bytes)), since(started));
        show("The folder, at most", mib(most_disk_bytes));

        let other: f64 = writer.text(OTHER_PERCENT)?.parse()?;
        let measured = format!("{other:.1}% at the end, {:.1}% at most", most_other.max(other));
        let target = format!("under {MOST_OTHER_PERCENT}% at the end");
        self.judge("`other` in MEMORY_CONSUMERS", measured, &target, other < MOST_OTHER_PERCENT);

        let started = Instant::now();
        ensure!(reader.fingerprint("SELECT * FROM t")? == before, "the snapshot has changed");
        show("The snapshot reads its own data", since(started));
        let updates: usize = writer.text("SELECT MIN(n) FROM t")?.parse()?;
        ensure!(updates == commits, "a row has had {updates} of {commits} updates");
        let peak = self.server.peak_resident_bytes()?;
        self.judge("Resident memory, at most", mib(peak), &mib(LIMIT_BYTES), peak <= LIMIT_BYTES);

        reader.run("COMMIT")?;
        self.judge_disk("The folder after the snapshot", live_bytes, DISK_BACK_WITHIN)
    }
}

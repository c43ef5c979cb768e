//! The disk of a dropped table.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::{Bench, show, since};
use crate::bench::mib;
use crate::wide_rows;

const TABLE_MIB: u64 = 500;
const DISK_BACK_WITHIN: Duration = Duration::from_secs(30);

impl Bench {
    pub(super) fn dropping(&mut self) -> Result<()> {
        let mut client = self.connect()?;
        let started = Instant::now();
        let bytes = wide_rows::load(&mut client, "t", self.rows(TABLE_MIB))?;
        show(&format!("Loading {}", mib(bytes)), since(started));
        show("The folder then", mib(self.server.disk_bytes()?));
        let started = Instant::now();
        client.run("DROP TABLE t")?;
        show("DROP TABLE", since(started));
        self.judge_disk("The folder after the DROP", 0, DISK_BACK_WITHIN)
    }
}

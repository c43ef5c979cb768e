//! More sessions than the server has room for.

use anyhow::{Result, anyhow};

use super::Bench;
use crate::bench::mib;
use crate::client::{Client, server_error};

const SESSIONS: usize = 20;
const QUOTA_BYTES: u64 = 128 << 20;
const LIMIT_BYTES: u64 = 4 * QUOTA_BYTES;
const AT_SERVER_LIMIT: u16 = 8176;
/// It takes about 80% of the quota.
const SORT: &str = "SELECT id, pad FROM big WHERE id < 160000 ORDER BY pad";

impl Bench {
    pub(super) fn server_limit(&mut self) -> Result<()> {
        let mut admin = self.connect(QUOTA_BYTES)?;
        admin.run("SET tidb_enable_tmp_storage_on_oom = OFF")?;
        admin.fingerprint(SORT)?;
        let wanted = admin.ledger()?.get("mem_peak_bytes")?;
        admin.run(&format!("SET GLOBAL tidb_server_memory_limit = {LIMIT_BYTES}"))?;
        println!(
            "\n{SESSIONS} sessions each want {} of a quota of {}, under a limit of {}.",
            mib(wanted),
            mib(QUOTA_BYTES),
            mib(LIMIT_BYTES)
        );
        for spilling in ["OFF", "ON"] {
            let mut clients =
                (0..SESSIONS).map(|_| self.connect(QUOTA_BYTES)).collect::<Result<Vec<_>>>()?;
            let cancelled = self.rise(|| sort_together(&mut clients, spilling))?.0?;
            let peak = self.server.peak_resident_bytes()?;
            clients.iter_mut().try_for_each(|client| client.run("SELECT 1"))?;
            self.expect(peak <= LIMIT_BYTES / 10 * 11, format!("spilling {spilling}: the limit"));
            self.expect(spilling == "ON" || cancelled > 0, "cancellations at the limit".into());
            println!(
                "With spilling {spilling}, {cancelled} were cancelled, and the process peaked at {}: {}% of the limit.",
                mib(peak),
                peak * 100 / LIMIT_BYTES
            );
        }
        admin.run("SET GLOBAL tidb_server_memory_limit = DEFAULT")
    }
}

/// Returns how many the server cancelled.
fn sort_together(clients: &mut [Client], spilling: &str) -> Result<usize> {
    let sort = |client: &mut Client| {
        client.run(&format!("SET tidb_enable_tmp_storage_on_oom = {spilling}"))?;
        let Err(error) = client.fingerprint(SORT) else { return Ok(0) };
        let error = server_error(error)?;
        if error.code == AT_SERVER_LIMIT { Ok(1) } else { Err(error.into()) }
    };
    std::thread::scope(|scope| {
        let threads: Vec<_> = clients.iter_mut().map(|it| scope.spawn(|| sort(it))).collect();
        threads.into_iter().map(|it| it.join().map_err(|_| anyhow!("a client panicked"))?).sum()
    })
}

//! Whether the ledger agrees with the kernel, and whether memory comes back.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::Bench;
use super::kills::kill_after;
use crate::bench::{mib, print_header, print_row};
use crate::client::Client;

const LARGE: [(&str, &str); 5] = [
    ("Sort", "SELECT id, pad FROM big ORDER BY pad"),
    ("Hash aggregate", "SELECT pad, COUNT(*) FROM big GROUP BY pad"),
    (
        "Hash join",
        "SELECT /*+ HASH_JOIN(a, b) */ SUM(a.pad < b.pad) FROM big a JOIN big b ON a.twin = b.twin",
    ),
    ("Window", "SELECT pad, SUM(id) OVER (ORDER BY twin) FROM big"),
    ("UPDATE", "UPDATE big SET twin = twin + 1 WHERE id < 500000"),
];

/// All that the allocator counts, but for the engine's caches.
const LIVE: &str = "SELECT SUM(bytes) FROM information_schema.memory_consumers
    WHERE name NOT IN ('block cache', 'column cache', 'memtables', 'table indexes', 'uncounted')";
/// Top SQL and the profiler keep a little of every second.
const DRIFT_BYTES: u64 = 2 << 20;

impl Bench {
    pub(super) fn accounts(&mut self) -> Result<()> {
        let mut client = self.connect(0)?;
        let live = |client: &mut Client| -> Result<u64> { Ok(client.text(LIVE)?.parse()?) };
        let before = live(&mut client)?;
        client.run("BEGIN")?;
        print_header(&["With no quota", "Ledger peak", "Resident rise", "Difference"]);
        for (name, sql) in LARGE {
            let (answer, rise) = self.rise(|| client.fingerprint(sql))?;
            let peak = answer.and(client.ledger())?.get("mem_peak_bytes")?;
            let difference = 100.0 * (peak as f64 / rise as f64 - 1.0);
            self.expect(difference.abs() <= 15.0, format!("{name}: a true peak"));
            print_row(&[name.into(), mib(peak), mib(rise), format!("{difference:+.0}%")]);
        }
        ensure!(client.run("INSERT INTO big SELECT 2000000 - id, 0, 0, pad FROM big").is_err());
        kill_after(&self.server, &mut client, LARGE[0].1, Duration::from_millis(300))?;
        client.run("ROLLBACK")?;
        let after = live(&mut client)?;
        self.expect(after <= before + DRIFT_BYTES, "live bytes return".into());
        println!(
            "\nLive bytes: {} before a transaction of finished, failed and killed statements, {} after.",
            mib(before),
            mib(after)
        );

        let mut run = |statements: u32| -> Result<u64> {
            for n in (0..statements).step_by(4) {
                let id = n % 1024;
                client.run(&format!(
                    "SELECT * FROM n WHERE n = {id}; SELECT {n} + 1; SET @v = {n};
                     SELECT COUNT(*) FROM n WHERE n BETWEEN {id} AND {id} + 3"
                ))?;
            }
            self.server.resident_bytes()
        };
        let before = run(100_000)?;
        let after = run(1_000_000)?;
        self.expect(after <= before + DRIFT_BYTES, "a million statements leave no more".into());
        println!("Resident: {} before a million statements, {} after.", mib(before), mib(after));
        Ok(())
    }
}

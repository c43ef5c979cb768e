//! Each operator that holds rows, on ten times its quota of data.

use anyhow::Result;

use super::{ALLOWANCE_BYTES, Bench, QUOTA_BYTES};
use crate::bench::{mib, print_header, print_row};

const QUERIES: [(&str, &str); 9] = [
    ("Sort", "SELECT id, pad FROM big ORDER BY pad"),
    ("Top-N", "SELECT id, pad FROM big ORDER BY pad LIMIT 1000000, 5"),
    ("Hash aggregate", "SELECT pad, COUNT(*), MAX(twin) FROM big GROUP BY pad"),
    ("DISTINCT", "SELECT DISTINCT pad, twin FROM big"),
    ("COUNT(DISTINCT)", "SELECT COUNT(DISTINCT pad) FROM big"),
    (
        "Hash join",
        "SELECT /*+ HASH_JOIN(a, b) */ a.id, a.pad < b.pad FROM big a JOIN big b ON a.twin = b.twin",
    ),
    (
        "Hash join, one heavy key",
        "SELECT /*+ HASH_JOIN(a, b) */ a.id, a.pad < b.pad FROM big a LEFT JOIN big b ON a.twin = b.skewed",
    ),
    ("Window", "SELECT pad, SUM(id) OVER (PARTITION BY twin ORDER BY id) FROM big"),
    ("UNION", "SELECT pad FROM big UNION SELECT REVERSE(pad) FROM big WHERE id % 4 = 0"),
];

impl Bench {
    pub(super) fn spills(&mut self) -> Result<()> {
        print_header(&[
            "Under 32 MiB",
            "Rows",
            "Time",
            "Unspilled",
            "Disk",
            "Ledger peak",
            "Resident rise",
        ]);
        for (name, sql) in QUERIES {
            let mut free = self.connect(0)?;
            let mut held = self.connect(QUOTA_BYTES)?;
            let wanted = free.fingerprint(sql)?;
            let unspilled = free.ledger()?;
            let (answer, rise) = self.rise(|| held.fingerprint(sql))?;
            let answer = answer?;
            let ledger = held.ledger()?;
            let disk = ledger.get("disk_peak_bytes")?;
            self.expect(answer == wanted, format!("{name}: the unspilled answer"));
            self.expect(disk > 0, format!("{name}: a spill"));
            self.expect(rise <= QUOTA_BYTES + ALLOWANCE_BYTES, format!("{name}: the bound"));
            print_row(&[
                name.into(),
                answer.rows.to_string(),
                format!("{:.1} s", ledger.get("wall_ns")? as f64 / 1e9),
                format!("{:.1} s", unspilled.get("wall_ns")? as f64 / 1e9),
                mib(disk),
                mib(ledger.get("mem_peak_bytes")?),
                mib(rise),
            ]);
        }
        Ok(())
    }
}

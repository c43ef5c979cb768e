//! `information_schema.STORE_STATUS`

use std::sync::Arc;

use reckon_catalog::{SeenBy, SystemTable};
use reckon_store::{FileUse, Health, Store};
use reckon_types::DataType;

pub(crate) fn table(store: Arc<dyn Store>) -> Arc<SystemTable> {
    let of_files = |get: fn(&FileUse) -> u64| move |health: &Health| health.files.as_ref().map(get);
    SystemTable::build("STORE_STATUS", SeenBy::Administrators, move || Ok([store.health()]))
        .column("STATUS", |health| if health.problem.is_some() { "failing" } else { "ok" })
        .typed_column("REASON", DataType::TEXT, |health| health.problem.clone())
        .column("DISK_BYTES", of_files(|files| files.disk_bytes))
        .column("PINNED_BYTES", of_files(|files| files.pinned_bytes))
        .column("FREE_BYTES", of_files(|files| files.free_bytes))
        .column("CAPACITY_BYTES", of_files(|files| files.capacity_bytes))
        .column("COMPACTION_DEBT_BYTES", of_files(|files| files.compaction_debt_bytes))
        .column("SORTED_RUNS", of_files(|files| files.sorted_runs))
        .column("STALLED_COMMITS", of_files(|files| files.stalled_commits))
        .column("STALLS", of_files(|files| files.stalls))
        .column("STALL_NS", of_files(|files| files.stall_time.as_nanos() as u64))
        .finish()
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use reckon_error::Result;
    use reckon_store::{CommitError, Snapshot, Version, WriteBatch};
    use reckon_types::{TimeZone, Value};

    use super::*;

    struct OnlyHealth(Health);

    impl Store for OnlyHealth {
        fn snapshot(&self) -> Result<Arc<dyn Snapshot>> {
            unreachable!("the table must not wait for the store")
        }

        fn commit_shared(&self, _: &Arc<WriteBatch>) -> Result<Version, CommitError> {
            unreachable!("the table writes nothing")
        }

        fn health(&self) -> Health {
            self.0.clone()
        }
    }

    fn row(health: Health) -> Vec<Value> {
        let table = table(Arc::new(OnlyHealth(health)));
        let columns = Vec::from_iter(0..table.columns().len());
        table.read(&columns, &TimeZone::UTC).unwrap().next().unwrap().row(0)
    }

    #[test]
    fn the_row_has_what_the_store_says() {
        let without_files = row(Health::default());
        assert_eq!(without_files[0], "ok".into());
        assert!(without_files[1..].iter().all(|value| *value == Value::Null));

        let files = Some(FileUse {
            disk_bytes: 1,
            pinned_bytes: 2,
            free_bytes: 3,
            capacity_bytes: 4,
            compaction_debt_bytes: 5,
            sorted_runs: 6,
            stalled_commits: 7,
            stalls: 8,
            stall_time: Duration::from_nanos(9),
        });
        let failing = row(Health { problem: Some("no room".into()), files });
        assert_eq!(failing[..2], ["failing".into(), "no room".into()]);
        assert_eq!(failing[2..], Vec::from_iter((1..=9).map(Value::UInt)));
    }
}

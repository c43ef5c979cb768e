//! The locks that MySQL's sessions hold and wait for, from `performance_schema`.

use anyhow::{Context, Result};
use mysql::prelude::Queryable;

use super::rows::{Entry, Index, NULL, Table};
use super::side::Side;

#[derive(Debug)]
pub(super) struct Lock {
    pub(super) session: usize,
    /// The end of an index has the greatest value.
    pub(super) entry: Entry,
    /// Such as `X,REC_NOT_GAP`.
    mode: String,
    pub(super) is_granted: bool,
}

impl Lock {
    pub(super) fn is_insert(&self) -> bool {
        self.mode.contains("INSERT_INTENTION")
    }

    pub(super) fn is_exclusive(&self) -> bool {
        self.mode.starts_with('X')
    }

    pub(super) fn has_record(&self) -> bool {
        !self.mode.contains(",GAP") && self.entry.value != i32::MAX
    }

    fn has_gap(&self) -> bool {
        !self.mode.contains("REC_NOT_GAP") && !self.is_insert()
    }

    pub(super) fn is_in_the_way_of(&self, request: &Self) -> bool {
        let overlaps = if request.is_insert() { self.has_gap() } else { self.has_record() };
        self.session != request.session
            && self.entry == request.entry
            && overlaps
            && (self.is_exclusive() || request.is_exclusive())
    }
}

type Listed = (u64, u64, String, Option<String>, String, String, Option<String>);

/// The locks on records and gaps.
pub(super) fn locks(side: &mut Side) -> Result<Vec<Lock>> {
    let listed: Vec<Listed> = side.watcher.0.query(
        "SELECT engine_transaction_id, thread_id, object_name, index_name, lock_mode, lock_status,
         lock_data FROM performance_schema.data_locks WHERE object_schema = DATABASE()",
    )?;
    let mut locks = Vec::new();
    for (transaction, _, table, index, mode, status, data) in &listed {
        let (Some(index), Some(data)) = (index, data) else { continue };
        // A lock on a new row is made by the thread that meets it. One on a table is the owner's.
        let on_table = listed.iter().find(|lock| lock.0 == *transaction && lock.3.is_none());
        let session = side.ids.iter().position(|id| on_table.is_some_and(|lock| lock.1 == *id));
        let (value, id) = place(data)?;
        let table = if table == "t" { Table::T } else { Table::S };
        let index =
            Index::ALL.into_iter().find(|it| it.name() == index).context("no such index")?;
        locks.push(Lock {
            session: session.context("a lock belongs to no session")?,
            entry: Entry { table, index, value, id },
            mode: mode.clone(),
            is_granted: status == "GRANTED",
        });
    }
    Ok(locks)
}

/// From `7`, `NULL, 7` or the name of an index's end.
fn place(data: &str) -> Result<(i32, i32)> {
    let number = |text: &str| match text {
        "NULL" => Ok(NULL),
        "supremum pseudo-record" => Ok(i32::MAX),
        _ => text.parse().with_context(|| format!("a lock on {data}")),
    };
    let (value, id) = data.split_once(", ").unwrap_or((data, data));
    Ok((number(value)?, number(id)?))
}

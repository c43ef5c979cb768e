//! A copy of a table, which takes more rows than one transaction could and then takes its place.
//!
//! The copy is in no schema, so its rows can be committed in parts that nobody sees. Until the one
//! commit that publishes it, it is recorded as garbage: a failure or a crash leaves nothing of it.

use std::sync::Arc;

use reckon_catalog::{Table, Unlisted};
use reckon_error::Result;
use reckon_sql::ast::TableName;
use reckon_txn::{LockMode, Transaction};

use super::{Alteration, Converter};
use crate::define::relatives;
use crate::statement::Target;
use crate::{Ddl, Done};

/// While it lives, others can read the table and its parents, but not write to them. Dropping it
/// abandons the copy.
pub struct Staging {
    old: Arc<Table>,
    copy: Arc<Table>,
    copied_rows: u64,
    storage: Unlisted,
    locks: Transaction,
}

impl Staging {
    pub fn copy(&self) -> Arc<Table> {
        self.copy.clone()
    }
}

impl Ddl<'_> {
    pub fn start_staging(&self, name: &TableName) -> Result<Staging> {
        let (mut locks, old) = self.lock_definition(self.target(name)?, relatives)?;
        // A parent's writers would not find the new rows that refer to theirs.
        let schema = self.schema();
        let parents = old.foreign_keys.iter().filter_map(|key| schema.parent_of(key));
        self.lock_uses(&mut locks, parents.chain([&old]).map(|it| &**it), LockMode::Shared)?;

        let mut copy = Table::clone(&old);
        copy.set_new_id(self.catalog.allocate_ids(1)?.start);
        copy.columns.iter_mut().for_each(|column| column.absent = None);
        let storage = self.catalog.unlisted(copy.storage())?;
        self.follower.rebuilding(&old, &copy)?;
        let converter = Converter::new(self, &old, &copy, false, 1)?;
        let copied_rows = self.rebuild(&old, &copy, converter, &[])?.rows;
        Ok(Staging { old, copy: copy.into(), copied_rows, storage, locks })
    }

    /// The added rows took their AUTO_INCREMENT values from the old table's counter.
    pub fn finish_staging(&self, staging: Staging, added_rows: u64) -> Result<Done> {
        let Staging { old, copy, copied_rows, storage, mut locks } = staging;
        self.follower.rebuilt(&old, &copy, copied_rows + added_rows)?;
        self.lock_uses(&mut locks, [&*old], LockMode::Exclusive)?;
        let next = Some(self.next_auto_increment(&old)?);
        let new = Table::clone(&copy);
        let destination = Target::of(&old);
        let alteration = Alteration { actions: &[], old: old.clone(), new, destination, locks };
        self.change(|edit| self.publish_alteration(edit, &alteration, Some(storage), next))?;
        Ok(Done { dropped: vec![old.storage()], ..Done::default() })
    }
}

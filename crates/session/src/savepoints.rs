//! SAVEPOINT, ROLLBACK TO and RELEASE SAVEPOINT.

use reckon_error::{Result, sql_errors};
use reckon_types::Collation;

use crate::Session;
use crate::analyze::PendingChanges;
use crate::transaction::OpenTransaction;

sql_errors! {
    unknown_savepoint(name) = 1305, "42000", "SAVEPOINT {name} does not exist";
}

pub(crate) struct Savepoint {
    name: String,
    point: reckon_txn::Savepoint,
    changes: PendingChanges,
}

impl Session {
    /// With autocommit on and no BEGIN, it ends with the statement.
    pub(crate) fn set_savepoint(&mut self, name: &str) {
        if self.transaction.is_none() && self.variables.autocommit {
            return;
        }
        let open = self.transaction();
        open.savepoints.retain(|savepoint| !savepoint.is_named(name));
        let (point, changes) = (open.inner.lock().savepoint(), open.changes.clone());
        open.savepoints.push(Savepoint { name: name.into(), point, changes });
    }

    /// The savepoint stays, and the later ones go.
    pub(crate) fn rollback_to_savepoint(&mut self, name: &str) -> Result<()> {
        let (open, position) = self.find_savepoint(name)?;
        open.savepoints.truncate(position + 1);
        let savepoint = &open.savepoints[position];
        open.inner.lock().rollback_to(&savepoint.point);
        open.changes = savepoint.changes.clone();
        Ok(())
    }

    pub(crate) fn release_savepoint(&mut self, name: &str) -> Result<()> {
        self.find_savepoint(name).map(|(open, position)| open.savepoints.truncate(position))
    }

    fn find_savepoint(&mut self, name: &str) -> Result<(&mut OpenTransaction, usize)> {
        let found = self.transaction.as_mut().and_then(|open| {
            let position =
                open.savepoints.iter().rposition(|savepoint| savepoint.is_named(name))?;
            Some((open, position))
        });
        found.ok_or_else(|| unknown_savepoint(name))
    }
}

impl Savepoint {
    fn is_named(&self, name: &str) -> bool {
        Collation::DEFAULT.compare(self.name.as_bytes(), name.as_bytes()).is_eq()
    }
}

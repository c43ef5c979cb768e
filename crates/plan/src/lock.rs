//! How a read locks what it reads.

use reckon_sql::ast::LockWait;

#[derive(Clone, Copy)]
pub struct RowLock {
    pub exclusive: bool,
    /// What to do about a row that another transaction holds.
    pub wait: LockWait,
    pub reach: LockReach,
}

#[derive(Clone, Copy, PartialEq)]
pub enum LockReach {
    /// REPEATABLE READ: every row that it scans, and the gaps between them.
    Scanned,
    /// READ COMMITTED: the rows that match. It waits for the others too, before it judges them.
    Matching,
    /// An UPDATE that scans a table under READ COMMITTED passes over a locked row whose last commit
    /// does not match. InnoDB calls that a semi-consistent read.
    MatchingCommit,
}

impl RowLock {
    pub(crate) fn describe(self) -> String {
        let mode = if self.exclusive { "for update" } else { "for share" };
        match self.wait {
            LockWait::Wait => mode.into(),
            LockWait::NoWait => format!("{mode} nowait"),
            LockWait::SkipLocked => format!("{mode} skip locked"),
        }
    }
}

reckon_error::sql_errors! {
    pub(crate) lock_wait_timeout() as LockWaitTimeout = 1205, "HY000", "Lock wait timeout exceeded; try restarting transaction";
    /// Carries the deadlock's number, because that is the one on which applications retry.
    pub locks_lost() as Aborted = 1213, "40001", "The transaction lost its locks when a node of the cluster failed; try restarting transaction";
    pub(crate) deadlock() as Aborted = 1213, "40001", "Deadlock found when trying to get lock; try restarting transaction";
}

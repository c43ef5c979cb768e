use reckon_error::Error;
use reckon_meter::Interrupt;

reckon_error::sql_errors! {
    pub(crate) lock_wait_timeout() = 1205, "HY000", "Lock wait timeout exceeded; try restarting transaction";
    pub(crate) deadlock() = 1213, "40001", "Deadlock found when trying to get lock; try restarting transaction";
    killed() = 1317, "70100", "Query execution was interrupted";
    timed_out() = 3024, "HY000", "Query execution was interrupted, maximum statement execution time exceeded";
}

pub(crate) fn interrupted(interrupt: Interrupt) -> Error {
    match interrupt {
        Interrupt::Killed => killed(),
        Interrupt::TimedOut => timed_out(),
    }
}

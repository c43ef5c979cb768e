reckon_error::sql_errors! {
    pub(crate) cannot_open_slow_log(path, reason) = 1016, "HY000", "Can't open the slow log '{path}': {reason}";
    pub(crate) cannot_start_thread(name, reason) = 1135, "HY000", "Can't create the thread '{name}': {reason}";
}

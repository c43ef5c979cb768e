reckon_error::sql_errors! {
    pub(crate) key_too_long(max) = 1071, "42000", "Specified key was too long; max key length is {max} bytes";
    pub(crate) value_too_long(max) = 1118, "42000", "Row size too large. The maximum stored row size is {max} bytes";
    /// Carries the deadlock's number, because that is the one on which applications retry.
    pub(crate) write_conflict() = 1213, "40001", "Write conflict found when trying to commit; try restarting transaction";
}

reckon_error::sql_errors! {
    pub(crate) key_too_long(max) = 1071, "42000", "Specified key was too long; max key length is {max} bytes";
    pub(crate) value_too_long(max) = 1118, "42000", "Row size too large. The maximum stored row size is {max} bytes";
    /// Carries the deadlock's number, because that is the one on which applications retry.
    pub(crate) write_conflict() as Aborted = 1213, "40001", "Write conflict found when trying to commit; try restarting transaction";

    pub(crate) cannot_open(folder, reason) = 1016, "HY000", "Can't open the data folder '{folder}': {reason}";
    pub(crate) folder_in_use(folder) = 1015, "HY000", "Can't lock the data folder '{folder}': another server is using it";
    pub(crate) backup_exists(folder) = 1086, "HY000", "File '{folder}' already exists";
    pub(crate) backup_failed(folder, reason) = 1026, "HY000", "Error writing the backup '{folder}': {reason}";
    pub(crate) read_failed(reason) = 1024, "HY000", "Error reading the data folder: {reason}";
    pub(crate) cannot_copy(reason) = 1026, "HY000", "Error writing the copy: {reason}";
    pub(crate) disk_full(reason) = 1114, "HY000", "The data folder is full: {reason}. Nothing was committed. Writes resume when there is room";
    pub(crate) write_failed(reason) = 1026, "HY000", "Error writing the data folder: {reason}. Nothing was committed";
    pub(crate) outcome_unknown(reason) = 1180, "HY000", "Error writing the data folder during COMMIT: {reason}. The transaction will turn out either whole or absent. Reads go on, and writes resume when the disk works again";
}

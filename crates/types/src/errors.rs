reckon_error::sql_errors! {
    pub(crate) unknown_sql_mode(mode) = 1231, "42000", "Variable 'sql_mode' can't be set to the value of '{mode}'";
    pub(crate) out_of_range(column, row) = 1264, "22003", "Out of range value for column '{column}' at row {row}";
    pub(crate) data_truncated(column, row) = 1265, "01000", "Data truncated for column '{column}' at row {row}";
    pub(crate) truncated_value(kind, value) = 1292, "22007", "Truncated incorrect {kind} value: '{value}'";
    pub(crate) incorrect_temporal(kind, value) = 1292, "22007", "Incorrect {kind} value: '{value}'";
    pub(crate) incorrect_temporal_for_column(kind, value, column, row) = 1292, "22007", "Incorrect {kind} value: '{value}' for column '{column}' at row {row}";
    pub(crate) unknown_time_zone(name) = 1298, "HY000", "Unknown or incorrect time zone: '{name}'";
    pub(crate) skipped_timestamp(column, row) = 1299, "HY000", "Invalid TIMESTAMP value in column '{column}' at row {row}";
    pub(crate) incorrect_value_for_column(kind, value, column, row) = 1366, "HY000", "Incorrect {kind} value: '{value}' for column '{column}' at row {row}";
    pub(crate) data_too_long(column, row) as TooLong = 1406, "22001", "Data too long for column '{column}' at row {row}";
    pub(crate) datetime_overflow() = 1441, "22008", "Datetime function: datetime field overflow";
    pub(crate) incorrect_year(value) = 1525, "HY000", "Incorrect YEAR value: '{value}'";
    pub(crate) invalid_json_for_column(reason, position, table, column) = 3140, "22032", "Invalid JSON text: \"{reason}\" at position {position} in value for column '{table}.{column}'.";
    pub binary_json() = 3144, "22032", "Cannot create a JSON value from a string with CHARACTER SET 'binary'.";
    pub(crate) invalid_json_for_cast(kind) as InvalidCast = 3156, "22018", "Invalid JSON value for CAST to {kind} from column ? at row 1";
    pub json_too_deep() = 3157, "22032", "The JSON document exceeds the maximum depth.";
}

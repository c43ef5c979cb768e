reckon_error::sql_errors! {
    pub(crate) no_database_selected() = 1046, "3D000", "No database selected";
    pub(crate) unknown_column(name, table) as Missing = 1054, "42S22", "Unknown column '{name}' in '{table}'";
    pub(crate) duplicate_column(name) = 1060, "42S21", "Duplicate column name '{name}'";
    pub(crate) unknown_key(name, table) = 1176, "42000", "Key '{name}' doesn't exist in table '{table}'";
    pub(crate) two_sample_sizes() = 1221, "HY000", "Incorrect usage of SAMPLES and SAMPLERATE";
    pub(crate) option_out_of_range(option, range) = 1690, "22003",
        "{option} value is out of range in 'ANALYZE TABLE': it must be {range}";
    pub(crate) reduced(table, loss, quota) = 1105, "HY000",
        "ANALYZE of {table} {loss}, to stay within tidb_mem_quota_analyze ({quota} bytes)";
    pub(crate) sample_capped(table, rows) = 1105, "HY000",
        "ANALYZE of {table} sampled fewer rows than SAMPLERATE asks for: a sample holds at most {rows}";
}

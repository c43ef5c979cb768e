reckon_error::sql_errors! {
    pub(super) target_is_read(table) = 1093, "HY000", "You can't specify target table '{table}' for update in FROM clause";
    pub(super) unknown_delete_target(table) = 1109, "42S02", "Unknown table '{table}' in MULTI DELETE";
    pub(super) unsafe_update() = 1175, "HY000",
        "You are using safe update mode and you tried to update a table without a WHERE that uses a KEY column. ";
    pub(super) values_is_deprecated() = 1287, "HY000",
        "'VALUES function' is deprecated and will be removed in a future release. Please use an alias (INSERT INTO ... VALUES (...) AS alias) and replace VALUES(col) in the ON DUPLICATE KEY UPDATE clause with alias.col instead";
    pub(super) values_is_null() = 1681, "HY000", "'VALUES function' is deprecated and will be removed in a future release.";
    pub(super) key_updated_twice(first, second) = 1706, "HY000",
        "Primary key/partition key update is not allowed since the table is updated both as '{first}' and '{second}'.";
    pub(super) value_for_generated(column, table) = 3105, "HY000",
        "The value specified for generated column '{column}' in table '{table}' is not allowed.";
}

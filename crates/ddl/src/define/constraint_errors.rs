//! The errors of stored expressions, CHECK constraints and foreign keys.

reckon_error::sql_errors! {
    pub(crate) cannot_add_foreign_key() = 1215, "HY000", "Cannot add foreign key constraint";
    pub(crate) not_for_generated(what) = 1221, "HY000", "Incorrect usage of {what} and generated column";
    pub(crate) reference_length(key) = 1239, "42000", "Incorrect foreign key definition for '{key}': Key reference and table reference don't match";
    pub(crate) index_is_needed(index) = 1553, "HY000", "Cannot drop index '{index}': needed in a foreign key constraint";
    pub(crate) truncates_parent(database, child, key) = 1701, "42000", "Cannot truncate a table referenced in a foreign key constraint (`{database}`.`{child}`, CONSTRAINT `{key}`)";
    pub(crate) no_parent(table) = 1824, "HY000", "Failed to open the referenced table '{table}'";
    pub(crate) duplicate_foreign_key(name) = 1826, "HY000", "Duplicate foreign key constraint name '{name}'";
    pub(crate) cannot_be_set_null(column, key) = 1830, "HY000", "Column '{column}' cannot be NOT NULL: needed in a foreign key constraint '{key}' SET NULL";
    pub(crate) subquery_in_generated(column) = 3102, "HY000", "Expression of generated column '{column}' contains a disallowed function.";
    pub(crate) action_on_generated(clause) = 3104, "HY000", "Cannot define foreign key with {clause} clause on a generated column.";
    pub(crate) unsupported_for_generated(what) = 3106, "HY000", "'{what}' is not supported for generated columns.";
    pub(crate) generated_reads_later() = 3107, "HY000", "Generated column can refer only to generated columns defined prior to it.";
    pub(crate) auto_increment_in_generated(column) = 3109, "HY000", "Generated column '{column}' cannot refer to auto-increment column.";
    pub(crate) invisible_primary_key() = 3522, "HY000", "A primary key index cannot be invisible";
    pub(crate) drops_parent(parent, key, child) = 3730, "HY000", "Cannot drop table '{parent}' referenced by a foreign key constraint '{key}' on table '{child}'.";
    pub(crate) virtual_in_foreign_key(key, column) = 3733, "HY000", "Foreign key '{key}' uses virtual column '{column}' which is not supported.";
    pub(crate) no_parent_column(column, key, table) = 3734, "HY000", "Failed to add the foreign key constraint. Missing column '{column}' for constraint '{key}' in the referenced table '{table}'";
    pub(crate) auto_increment_in_index(index) = 3754, "HY000", "Functional index '{index}' cannot refer to an auto-increment column.";
    pub(crate) functional_primary_key() = 3756, "HY000", "The primary key cannot be a functional index";
    pub(crate) functional_blob() = 3757, "HY000", "Cannot create a functional index on an expression that returns a BLOB or TEXT. Please consider using CAST.";
    pub(crate) function_in_index(index) = 3758, "HY000", "Expression of functional index '{index}' contains a disallowed function.";
    pub(crate) functional_column() = 3762, "HY000", "Functional index on a column is not supported. Consider using a regular index instead.";
    pub(crate) function_in_generated(column, function) = 3763, "HY000", "Expression of generated column '{column}' contains a disallowed function: {function}.";
    pub(crate) row_in_generated(column) = 3764, "HY000", "Expression of generated column '{column}' cannot refer to a row value.";
    pub(crate) default_reads_later(column) = 3767, "HY000", "Default value expression of column '{column}' cannot refer to a column defined after it if that column is a generated column or has an expression as default value.";
    pub(crate) auto_increment_in_default(column) = 3768, "HY000", "Default value expression of column '{column}' cannot refer to an auto-increment column.";
    pub(crate) subquery_in_default(column) = 3769, "HY000", "Default value expression of column '{column}' contains a disallowed function.";
    pub(crate) function_in_default(column, function) = 3770, "HY000", "Default value expression of column '{column}' contains a disallowed function: {function}.";
    pub(crate) row_in_default(column) = 3771, "HY000", "Default value expression of column '{column}' cannot refer to a row value.";
    pub(crate) variable_in_default(column) = 3772, "HY000", "Default value expression of column '{column}' cannot refer user or system variables.";
    pub(crate) incompatible_columns(column, parent_column, key) = 3780, "HY000", "Referencing column '{column}' and referenced column '{parent_column}' in foreign key constraint '{key}' are incompatible.";
    pub(crate) row_in_index(index) = 3800, "HY000", "Expression of functional index '{index}' cannot refer to a row value.";
    pub(crate) check_is_no_condition(check) = 3812, "HY000", "An expression of non-boolean type specified to a check constraint '{check}'.";
    pub(crate) check_reads_other_column(check) = 3813, "HY000", "Column check constraint '{check}' references other column.";
    pub(crate) function_in_check(check, function) = 3814, "HY000", "An expression of a check constraint '{check}' contains disallowed function: {function}.";
    pub(crate) subquery_in_check(check) = 3815, "HY000", "An expression of a check constraint '{check}' contains disallowed function.";
    pub(crate) variable_in_check(check) = 3816, "HY000", "An expression of a check constraint '{check}' cannot refer to a user or system variable.";
    pub(crate) auto_increment_in_check(check) = 3818, "HY000", "Check constraint '{check}' cannot refer to an auto-increment column.";
    pub(crate) unknown_column_in_check(check, column) = 3820, "HY000", "Check constraint '{check}' refers to non-existing column '{column}'.";
    pub(crate) duplicate_check(name) = 3822, "HY000", "Duplicate check constraint name '{name}'.";
    pub(crate) check_reads_cascaded(column, check, key) = 3823, "HY000", "Column '{column}' cannot be used in a check constraint '{check}': needed in a foreign key constraint '{key}' referential action.";
    pub(crate) no_parent_key(key, table) = 6125, "HY000", "Failed to add the foreign key constraint. Missing unique key for constraint '{key}' in the referenced table '{table}'";
}

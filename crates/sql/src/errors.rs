reckon_error::sql_errors! {
    pub(crate) unknown_algorithm(name) = 1800, "HY000", "Unknown ALGORITHM '{name}'";
    pub(crate) unknown_lock(name) = 1801, "HY000", "Unknown LOCK type '{name}'";
    pub(crate) into_in_view() = 1350, "HY000", "View's SELECT contains a 'INTO' clause";
    pub(crate) syntax(near, line) = 1064, "42000", "You have an error in your SQL syntax; check the manual that corresponds to your MySQL server version for the right syntax to use near '{near}' at line {line}";
    pub(crate) empty_query() = 1065, "42000", "Query was empty";
    pub(crate) wrong_column_specifier(column) = 1063, "42000", "Incorrect column specifier for column '{column}'";
    pub(crate) wrong_field_separator() = 1083, "42000", "Field separator argument is not what is expected; check the manual";
    pub(crate) unknown_privilege() = 1149, "42000", "You have an error in your SQL syntax; check the manual that corresponds to your MySQL server version for the right syntax to use";
    pub(crate) string_too_long(text, what, limit) = 1470, "HY000", "String '{text}' is too long for {what} (should be no longer than {limit})";
    pub(crate) wrong_usage(first, second) = 1221, "HY000", "Incorrect usage of {first} and {second}";
    pub(crate) derived_table_needs_alias() = 1248, "42000", "Every derived table must have its own alias";
    pub(crate) invalid_name_bytes(hex) = 1300, "HY000", "Invalid utf8mb4 character string: '{hex}'";
    pub(crate) undeclared_variable(name) = 1327, "42000", "Undeclared variable: {name}";
    pub(crate) illegal_double(text) = 1367, "22007", "Illegal double '{text}' value found during parsing";
    pub(crate) too_many_parameters() = 1390, "HY000", "Prepared statement contains too many placeholders";
    pub(crate) nested_too_deeply(limit) = 1436, "HY000", "Statement is too complex: more than {limit} levels of nesting";
    pub(crate) chain_too_long(limit) = 1436, "HY000", "Statement is too complex: a chain of more than {limit} operators, joins or set operations";
    pub(crate) unknown_explain_format(name) = 1791, "HY000", "Unknown EXPLAIN format name: '{name}'";
    pub(crate) empty_values_row() = 3942, "HY000", "Each row of a VALUES clause must have at least one column, unless when used as source in an INSERT statement.";
    pub(crate) default_in_values() = 3943, "HY000", "A VALUES clause cannot use DEFAULT values, unless used as a source in an INSERT statement.";
    pub(crate) multiple_into() = 3953, "HY000", "Multiple INTO clauses in one query block.";
    pub(crate) misplaced_into() = 3954, "HY000", "Misplaced INTO clause, INTO is not allowed inside subqueries, and must be placed at end of UNION clauses.";
}

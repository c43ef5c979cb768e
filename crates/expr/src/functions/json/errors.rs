reckon_error::sql_errors! {
    pub(super) wrong_type(argument, function) = 3064, "HY000", "Incorrect type for argument {argument} in function {function}.";
    pub(super) invalid_path(position) = 3143, "42000", "Invalid JSON path expression. The error is around character position {position}.";
    pub(super) no_document(argument, function) = 3146, "22032", "Invalid data type for JSON data in argument {argument} to function {function}; a JSON string or JSON type is required.";
    pub(super) wildcard_in_path() = 3149, "42000", "In this situation, path expressions may not contain the * and ** tokens or an array range.";
    pub(super) root_path() = 3153, "42000", "The path expression '$' is not allowed in this context.";
    pub(super) neither_one_nor_all(function) = 3154, "42000", "The oneOrAll argument to {function} may take these values: 'one' or 'all'.";
    pub null_json_key() = 3158, "22032", "JSON documents may not contain NULL member names.";
    pub(super) no_array_cell() = 3165, "42000", "A path expression is not a path to a cell in an array.";
    pub(super) no_object(argument, function) = 3853, "22032", "Invalid JSON type in argument {argument} to function {function}; an object is required.";
    pub(super) no_value(function) = 3966, "22035", "No value was found by '{function}' on the specified path.";
    pub(super) several_values(function) = 3967, "22034", "More than one value was found by '{function}' on the specified path.";
}

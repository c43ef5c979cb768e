reckon_error::sql_errors! {
    pub(crate) syntax(near) = 1064, "42000", "You have an error in your SQL syntax; check the manual for the right syntax to use near '{near}'";
    pub(crate) concatenation_cut(row) = 1260, "HY000", "Row {row} was cut by GROUP_CONCAT()";
    pub(crate) unknown_function(name) as UnknownFunction { name } = 1305, "42000", "FUNCTION {name} does not exist";
    pub(crate) out_of_range(kind, function) = 1690, "22003", "{kind} value is out of range in '{function}'";
    pub(crate) bit_operand_too_long(limit) = 3514, "HY000", "Aggregate bitwise functions cannot accept arguments longer than {limit} bytes; consider using the SUBSTRING() function";
    pub(crate) frame_starts_at_infinity() = 3584, "HY000", "Window '<unnamed window>': frame start cannot be UNBOUNDED FOLLOWING.";
    pub(crate) frame_ends_at_infinity() = 3585, "HY000", "Window '<unnamed window>': frame end cannot be UNBOUNDED PRECEDING.";
    pub(crate) illegal_frame() = 3586, "HY000", "Window '<unnamed window>': frame start or end is negative, NULL or of non-integral type";
    pub(crate) range_needs_one_key() = 3587, "HY000", "Window '<unnamed window>' with RANGE N PRECEDING/FOLLOWING frame requires exactly one ORDER BY expression, of numeric or temporal type";
    pub(crate) range_needs_interval() = 3588, "HY000", "Window '<unnamed window>' with RANGE frame has ORDER BY expression of datetime type. Only INTERVAL bound value allowed.";
    pub(crate) range_needs_number() = 3589, "HY000", "Window '<unnamed window>' with RANGE frame has ORDER BY expression of numeric type, INTERVAL bound value not allowed.";
    pub(crate) frame_bound_varies() = 3590, "HY000", "Window '<unnamed window>' has a non-constant frame bound.";
}

use reckon_error::sql_errors;

sql_errors! {
    pub(crate) integer_wrapped(target, source, complement) = 1105, "HY000", "Cast to {target} converted {source} integer to its {complement} complement";
    pub(crate) collation_mismatch(collation, charset) = 1253, "42000", "COLLATION '{collation}' is not valid for CHARACTER SET '{charset}'";
    pub(crate) uncompressed_too_long(limit) = 1256, "HY000", "Uncompressed data size too large; the maximum size is {limit} (probably, length of uncompressed data was corrupted)";
    pub(crate) uncompressed_length_wrong() = 1258, "HY000", "ZLIB: Not enough room in the output buffer (probably, length of uncompressed data was corrupted)";
    pub(crate) corrupt_compression() = 1259, "HY000", "ZLIB: Input data corrupted";
    pub(crate) cast_out_of_range(cast) = 1264, "22003", "Out of range value for column '{cast}' at row 1";
    pub(crate) mix_of_two_collations(left, right, operation) = 1267, "HY000", "Illegal mix of collations {left} and {right} for operation '{operation}'";
    pub(crate) mix_of_three_collations(first, second, third, operation) = 1270, "HY000", "Illegal mix of collations {first}, {second}, {third} for operation '{operation}'";
    pub(crate) mix_of_collations(operation) = 1271, "HY000", "Illegal mix of collations for operation '{operation}'";
    pub(crate) truncated_value(kind, value) = 1292, "22007", "Truncated incorrect {kind} value: '{value}'";
    pub(crate) incorrect_temporal(kind, value) = 1292, "22007", "Incorrect {kind} value: '{value}'";
    pub(crate) unknown_time_zone(name) = 1298, "HY000", "Unknown or incorrect time zone: '{name}'";
    pub(crate) invalid_string(charset, bytes) = 1300, "HY000", "Invalid {charset} character string: '{bytes}'";
    pub(crate) result_too_long(function, limit) = 1301, "HY000", "Result of {function}() was larger than max_allowed_packet ({limit}) - truncated";
    pub(crate) unknown_function(name) as UnknownFunction { name } = 1305, "42000", "FUNCTION {name} does not exist";
    pub(crate) division_by_zero() = 1365, "22012", "Division by 0";
    pub(crate) wrong_value_for_function(kind, value, function) = 1411, "HY000", "Incorrect {kind} value: '{value}' for function {function}";
    pub(crate) scale_too_big(scale, name, limit) = 1425, "42000", "Too big scale {scale} specified for column '{name}'. Maximum is {limit}.";
    pub(crate) precision_too_big(precision, name, limit) = 1426, "42000", "Too-big precision {precision} specified for '{name}'. Maximum is {limit}.";
    pub(crate) scale_exceeds_precision() = 1427, "42000", "For float(M,D), double(M,D) or decimal(M,D), M must be >= D (column '').";
    pub(crate) length_too_big(name, limit) = 1439, "42000", "Display width out of range for column '{name}' (max = {limit})";
    pub(crate) temporal_overflow(field) = 1441, "22008", "Datetime function: {field} field overflow";
    pub(crate) wrong_value(kind, value) = 1525, "HY000", "Incorrect {kind} value: '{value}'";
    pub(crate) wrong_argument_count(name) = 1582, "42000", "Incorrect parameter count in the call to native function '{name}'";
    pub(crate) wrong_parameters(name) = 1583, "42000", "Incorrect parameters in the call to native function '{name}'";
    pub(crate) option_ignored(option) = 1618, "HY000", "<{option}> option ignored";
    pub(crate) unknown_locale(name) = 1649, "HY000", "Unknown locale: '{name}'";
    pub(crate) out_of_range(kind, expression) = 1690, "22003", "{kind} value is out of range in '{expression}'";
    pub(crate) short_initialization_vector(function, bytes) = 1882, "HY000", "The initialization vector supplied to {function} is too short. Must be at least {bytes} bytes long";
    pub(crate) invalid_logarithm() = 3020, "2201E", "Invalid argument for logarithm";
    pub(crate) invalid_json_text(argument, function, reason, position) = 3141, "22032", "Invalid JSON text in argument {argument} to function {function}: \"{reason}\" at position {position}.";
    pub(crate) strings_too_long(limit) = 3170, "HY000", "Memory capacity of {limit} bytes for 'the strings of one batch' exceeded.";
    pub(crate) folded_key(bytes) = 3237, "HY000", "AES key size should be {bytes} bytes length, please provide exact AES key size for better security.";
    pub unequal_bit_operands() = 3513, "HY000", "Binary operands of bitwise operators must be of equal length";
    pub(crate) regexp_illegal_argument() = 3685, "HY000", "Illegal argument to a regular expression.";
    pub(crate) regexp_index_out_of_bounds() = 3686, "HY000", "Index out of bounds in regular expression search.";
    pub(crate) regexp_too_big() = 3687, "HY000", "Internal error in the regular expression library: the pattern is too big.";
    pub(crate) regexp_syntax(position) = 3688, "HY000", "Syntax error in regular expression on line 1, character {position}.";
    pub(crate) regexp_bad_escape() = 3689, "HY000", "Unrecognized escape sequence in regular expression.";
    pub(crate) regexp_mismatched_parenthesis() = 3691, "HY000", "Mismatched parenthesis in regular expression.";
    pub(crate) regexp_bad_interval() = 3692, "HY000", "Incorrect description of a {{min,max}} interval.";
    pub(crate) regexp_reversed_interval() = 3693, "HY000", "The maximum is less than the minumum in a {{min,max}} interval.";
    pub(crate) regexp_invalid_back_reference() = 3694, "HY000", "Invalid back-reference in regular expression.";
    pub(crate) regexp_endless_look_behind() = 3695, "HY000", "The look-behind assertion exceeds the limit in regular expression.";
    pub(crate) regexp_unclosed_bracket() = 3696, "HY000", "The regular expression contains an unclosed bracket expression.";
    pub(crate) regexp_invalid_range() = 3697, "HY000", "The regular expression contains an [x-y] character range where x comes after y.";
    pub(crate) regexp_stack_overflow() = 3698, "HY000", "Overflow in the regular expression backtrack stack.";
    pub(crate) regexp_timeout() = 3699, "HY000", "Timeout exceeded in regular expression match.";
    pub(crate) cannot_convert_string(text, from, to) = 3854, "HY000", "Cannot convert string '{text}' from {from} to {to}";
    pub(crate) regexp_invalid_group_name() = 3887, "HY000", "A capture group has an invalid name.";
    pub(crate) impossible_conversion(from, to) = 3988, "HY000", "Conversion from collation {from} into {to} impossible for parameter";
    pub(crate) character_set_mismatch(first, second, function) = 3995, "HY000", "Character set '{first}' cannot be used in conjunction with '{second}' in call to {function}.";
    pub(crate) not_a_timestamp() = 3998, "HY000", "Cannot cast value to TIMESTAMP WITH TIME ZONE.";
    pub(crate) regexp_number_too_big() = 4007, "HY000", "Decimal number in regular expression is too large.";
}

/// As much of a string as a message quotes.
pub(crate) fn excerpt(text: &[u8]) -> std::borrow::Cow<'_, str> {
    String::from_utf8_lossy(&text[..text.len().min(128)])
}

reckon_error::sql_errors! {
    pub(crate) protocol_violation(what) = 1105, "HY000", "Invalid coprocessor reply: {what}";
    pub(crate) region_unavailable(attempts) = 9005, "HY000", "Region is unavailable after {attempts} attempts";
}

reckon_error::sql_errors! {
    pub(crate) protocol_violation(what) = 1105, "HY000", "Invalid coprocessor reply: {what}";
    pub(crate) too_many_children(children, most) = 1105, "HY000",
        "A request to merge ANALYZE tasks has {children} children, and the most is {most}";
    pub(crate) region_unavailable(attempts) = 9005, "HY000", "Region is unavailable after {attempts} attempts";
}

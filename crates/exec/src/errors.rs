use reckon_error::sql_errors;

sql_errors! {
    pub(crate) subquery_rows() = 1242, "21000", "Subquery returns more than 1 row";
    pub definition_changed() = 1412, "HY000", "Table definition has changed, please retry transaction";
    pub(crate) lock_not_free() = 3572, "HY000",
        "Statement aborted because lock(s) could not be acquired immediately and NOWAIT is set.";
    pub(crate) recursion_too_deep(rounds) = 3636, "HY000",
        "Recursive query aborted after {rounds} iterations. Try increasing @@cte_max_recursion_depth to a larger value.";
}

reckon_error::sql_errors! {
    pub(super) bad_name(name, most) = 1102, "42000", "Incorrect resource group name '{name}': it must have 1 to {most} characters";
    pub(super) too_many(what, most) = 1105, "HY000", "There can be at most {most} {what}";
    pub(super) no_such_watch(id) = 1105, "HY000", "No watch has the id {id}";
    pub(super) bad_value(option, value, expected) = 1525, "HY000", "Incorrect {option} value: '{value}'. It must be {expected}";
    pub(super) incomplete(clause, missing) = 1525, "HY000", "Incorrect {clause}: it needs {missing}";
    pub group_in_use(name, user) = 3656, "HY000", "Resource group '{name}' cannot be dropped: {user} depends on it";
    pub(super) over_group_memory(name, limit, bytes) = 8175, "HY000",
        "The statement was cancelled as the largest when resource group '{name}' needed {bytes} bytes of memory, and its MEMORY_LIMIT is {limit}";
    pub(super) group_exists(name) as Exists = 8248, "HY000", "Resource group '{name}' already exists";
    pub(super) no_such_group(name) as Missing = 8249, "HY000", "Unknown resource group '{name}'";
    pub(super) throttled(name, seconds) = 8252, "HY000",
        "Exceeded resource group quota limitation: the wait for the request units of '{name}' is over {seconds} s";
    pub(super) runaway(name, rule) = 8253, "HY000",
        "Query execution was interrupted, identified as runaway query [{rule}] in resource group '{name}'";
    pub(super) quarantined(id) = 8254, "HY000", "Quarantined and interrupted because of being in runaway watch list, with the id {id}";
}

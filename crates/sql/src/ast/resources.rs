use super::Expr;

/// The statements about resource groups and watches. Names of groups are in lower case.
#[derive(Clone, Debug, PartialEq)]
pub enum ResourceControl {
    Create { name: String, if_not_exists: bool, options: GroupOptions },
    Alter { name: String, if_exists: bool, options: GroupOptions },
    Drop { name: String, if_exists: bool },
    ShowCreate(String),
    Set(String),
    AddWatch { group: Option<String>, action: Option<GroupSetting>, subject: Watched },
    RemoveWatch(u64),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct GroupOptions {
    pub settings: Vec<GroupSetting>,
    /// The rules of `QUERY_LIMIT`. `NULL` is no rules.
    pub query_limit: Option<Vec<GroupSetting>>,
}

/// An option or a rule. Its value is not judged yet, so that the error for a bad one can name it.
#[derive(Clone, Debug, PartialEq)]
pub struct GroupSetting {
    /// In upper case.
    pub name: &'static str,
    /// As written, without quotes.
    pub value: String,
    /// The group in `SWITCH_GROUP(name)`.
    pub group: Option<String>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Watched {
    SqlDigest(Expr),
    PlanDigest(Expr),
    ExactText(Expr),
    SimilarText(Expr),
    PlanOfText(Expr),
}

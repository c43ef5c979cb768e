//! What qualifies a name.

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Also `LOCAL`.
    Session,
    /// Also `PERSIST`, since every global setting survives a restart.
    Global,
}

//! The syntax tree: plain owned data, with no names resolved and no types inferred.
//!
//! Names of schema objects are as written, without their quotes. Names that MySQL reads
//! case-blind and that come from a fixed list (functions, hints, units, system variables, character
//! sets, collations) are folded as each field says.

mod accounts;
mod admin;
mod ddl;
mod dml;
mod expr;
mod hints;
mod json;
mod maintenance;
mod privileges;
mod query;
mod resources;
mod walk;

pub use accounts::*;
pub use admin::*;
pub use ddl::*;
pub use dml::*;
pub use expr::*;
pub use hints::*;
pub use json::*;
pub use maintenance::*;
pub use privileges::*;
pub use query::*;
pub use resources::*;
pub use walk::Node;

#[derive(Clone, Debug, PartialEq)]
pub enum Statement {
    /// Only comments.
    Empty,
    Query(Box<Query>),
    Insert(Box<Insert>),
    Update(Box<Update>),
    Delete(Box<Delete>),
    Ddl(Box<Ddl>),
    Accounts(Box<Accounts>),
    Transaction(Transaction),
    Maintenance(Maintenance),
    Set(Vec<SetItem>),
    /// Without a scope it applies to the next transaction only.
    SetTransaction {
        scope: Option<Scope>,
        isolation: Option<Isolation>,
        read_only: Option<bool>,
    },
    Use(String),
    Do(Vec<Expr>),
    /// `text` is a string literal or a user variable.
    Prepare {
        name: String,
        text: Expr,
    },
    /// `using` names user variables.
    Execute {
        name: String,
        using: Vec<String>,
    },
    Deallocate(String),
    Kill {
        connection: Expr,
        query_only: bool,
    },
    Explain(Box<Explain>),
    /// Also `DESCRIBE t`, which is `SHOW COLUMNS FROM t`.
    Show(Box<Show>),
    ResourceControl(Box<ResourceControl>),
    SplitTable(Box<SplitTable>),
    AnalyzeTable(Box<AnalyzeTable>),
    OptimizeTable(Vec<TableName>),
    /// Of anything but tables.
    Flush {
        privileges: bool,
    },
}

impl Statement {
    /// Whether it is a query, INSERT, UPDATE or DELETE.
    pub fn reads_or_writes_rows(&self) -> bool {
        matches!(self, Self::Query(_) | Self::Insert(_) | Self::Update(_) | Self::Delete(_))
    }

    /// `None` unless it is a LOAD DATA.
    pub fn load_mode(&self) -> Option<LoadMode> {
        match self {
            Self::Insert(insert) if let InsertSource::File(file) = &insert.source => {
                Some(file.mode)
            }
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TableName {
    pub schema: Option<String>,
    pub name: String,
}

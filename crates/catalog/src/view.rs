//! A view's definition, as it is stored.

use std::collections::BTreeSet;
use std::sync::Arc;

use reckon_error::Result;
use reckon_types::Collation;
use serde::{Deserialize, Serialize};

use crate::{Schema, Table};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct View {
    pub database: String,
    pub name: String,
    /// The query in the default dialect, with `*` expanded and every table named with its database.
    pub definition: String,
    pub columns: Vec<String>,
    /// Whether the columns were named in a list of their own.
    pub lists_columns: bool,
    /// The database and name of each table and view that the definition names.
    pub reads: Vec<(String, String)>,
    /// `UNDEFINED`, `MERGE` or `TEMPTABLE`. It changes no plan.
    pub algorithm: String,
    /// Whether each of its rows is a row of a stored table, or of an inner join of such.
    pub updatable: bool,
    pub check_option: CheckOption,
    /// A user and a host.
    pub definer: (String, String),
    pub security: Security,
    /// The creator's `character_set_client`, which only SHOW reports.
    pub client_charset: String,
    /// Of the definition's string literals.
    pub collation: Collation,
    /// In seconds since 1970.
    pub created: i64,
}

/// Whose privileges the definition runs with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Security {
    Definer,
    Invoker,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckOption {
    None,
    Local,
    Cascaded,
}

impl Schema {
    /// The database and name of all that a view reads, by itself or through other views.
    pub fn read_by<'a>(&'a self, view: &'a View) -> BTreeSet<(&'a str, &'a str)> {
        let mut found = BTreeSet::new();
        let mut pending = Vec::from_iter(&view.reads);
        while let Some((database, name)) = pending.pop() {
            if found.insert((&**database, &**name)) {
                pending
                    .extend(self.stored_view(database, name).into_iter().flat_map(|it| &it.reads));
            }
        }
        found
    }

    /// The table of that name, or those that the view of that name reads.
    pub fn tables_under(&self, database: &str, name: &str) -> Result<Vec<Arc<Table>>> {
        let Some(view) = self.view(database, name) else {
            return Ok(vec![self.require_table(database, name)?.clone()]);
        };
        let stored = |(database, name)| self.stored_table(database, name).cloned();
        Ok(self.read_by(view).into_iter().filter_map(stored).collect())
    }
}

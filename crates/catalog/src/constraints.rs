//! CHECK constraints and foreign keys, as they are stored.
//!
//! Both go by names and not by ids: an expression is text, and with `foreign_key_checks` off a key
//! may refer to a table that does not exist yet.

use reckon_error::{Error, sql_errors};
use serde::{Deserialize, Serialize};

use crate::table::Table;

sql_errors! {
    row_is_referenced(key) as Violation = 1451, "23000", "Cannot delete or update a parent row: a foreign key constraint fails ({key:.192})";
    no_referenced_row(key) as Violation = 1452, "23000", "Cannot add or update a child row: a foreign key constraint fails ({key:.192})";
    row_is_referenced_by_hidden_key() as Violation = 1451, "23000", "Cannot delete or update a parent row: a foreign key constraint fails";
    no_referenced_row_for_hidden_key() as Violation = 1452, "23000", "Cannot add or update a child row: a foreign key constraint fails";
    check_violated(check) as Violation = 3819, "HY000", "Check constraint '{check}' is violated.";
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub expr: String,
    pub enforced: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ForeignKey {
    pub name: String,
    pub columns: Vec<String>,
    pub parent_database: String,
    pub parent_table: String,
    pub parent_columns: Vec<String>,
    pub on_delete: ReferenceAction,
    pub on_update: ReferenceAction,
}

/// What happens to the children of a row. As in InnoDB, all but `Cascade` and `SetNull` refuse.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ReferenceAction {
    NoAction,
    Restrict,
    Cascade,
    SetNull,
    SetDefault,
}

impl Check {
    pub fn violation(&self) -> Error {
        check_violated(&self.name)
    }
}

impl ReferenceAction {
    pub fn changes_children(self) -> bool {
        matches!(self, Self::Cascade | Self::SetNull)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::NoAction => "NO ACTION",
            Self::Restrict => "RESTRICT",
            Self::Cascade => "CASCADE",
            Self::SetNull => "SET NULL",
            Self::SetDefault => "SET DEFAULT",
        }
    }
}

impl ForeignKey {
    pub fn refers_to(&self, table: &Table) -> bool {
        self.parent_table == table.name && self.parent_database == table.database
    }

    /// The message shows the key only if `child` is given: the user may have no right to know of it.
    pub fn missing_parent(&self, child: Option<&Table>) -> Error {
        match child {
            Some(child) => no_referenced_row(self.in_message(child)),
            None => no_referenced_row_for_hidden_key(),
        }
    }

    /// `child` is as in [`Self::missing_parent`].
    pub fn remaining_child(&self, child: Option<&Table>) -> Error {
        match child {
            Some(child) => row_is_referenced(self.in_message(child)),
            None => row_is_referenced_by_hidden_key(),
        }
    }

    fn in_message(&self, child: &Table) -> String {
        format!("`{}`.`{}`, {}", child.database, child.name, self.definition(child, false))
    }

    /// As SHOW CREATE TABLE prints it. Messages leave out `SET DEFAULT`, which InnoDB does not know.
    pub fn definition(&self, child: &Table, shows_set_default: bool) -> String {
        let quote = |name: &String| format!("`{}`", name.replace('`', "``"));
        let list = |names: &[String]| names.iter().map(quote).collect::<Vec<_>>().join(", ");
        let mut text = format!("CONSTRAINT {} ", quote(&self.name));
        text += &format!("FOREIGN KEY ({}) REFERENCES ", list(&self.columns));
        if self.parent_database != child.database {
            text += &format!("{}.", quote(&self.parent_database));
        }
        text += &format!("{} ({})", quote(&self.parent_table), list(&self.parent_columns));
        for (event, action) in [("DELETE", self.on_delete), ("UPDATE", self.on_update)] {
            match action {
                ReferenceAction::NoAction => {}
                ReferenceAction::SetDefault if !shows_set_default => {}
                _ => text += &format!(" ON {event} {}", action.name()),
            }
        }
        text
    }
}

//! SET. One statement changes all of its system variables or none.

use reckon_catalog::resolve_collation;
use reckon_error::Result;
use reckon_sql::ast::{self, Isolation, Scope, SetItem};
use reckon_types::{Completion, Value};

use crate::prepared::Bound;
use crate::statement::Statement;
use crate::variables::{Access, Definition, Kind, Variables, supported_isolation};
use crate::{Session, errors, previous};

type Change = (&'static Definition, Value);

impl Session {
    pub(crate) fn set(
        &mut self,
        statement: &mut Statement,
        items: &[SetItem],
        bound: Option<&Bound>,
    ) -> Result<()> {
        let globals = self.server.globals.get();
        let (mut session, mut global_changes, mut user_values) =
            (self.variables.clone(), Vec::new(), Vec::new());
        for item in items {
            match item {
                SetItem::UserVariable { name, value } => {
                    user_values.push((name, self.evaluate_or_query(statement, value, bound)?))
                }
                SetItem::SystemVariable { scope, name, value } => {
                    let is_global = *scope == Some(Scope::Global);
                    let definition = settable(name, is_global)?;
                    let value = match value {
                        ast::Expr::Default if is_global => {
                            (definition.value)(&Variables::default())
                        }
                        ast::Expr::Default => (definition.value)(&globals),
                        value => self.evaluate_or_query(statement, value, bound)?.0,
                    };
                    if is_global {
                        global_changes.push((definition, value));
                    } else {
                        apply(statement, &mut session, &[(definition, value)])?;
                    }
                }
                SetItem::Names { charset, collation } => {
                    let named = resolve_collation(charset.as_deref(), collation.as_deref())?;
                    session.set_names(named.unwrap_or(globals.collation_connection));
                }
                SetItem::CharacterSet(charset) => {
                    let named = resolve_collation(charset.as_deref(), None)?;
                    session.set_names(named.unwrap_or(globals.collation_connection));
                    session.collation_connection = session.collation_database;
                    session.character_set_connection = session.character_set_database;
                }
            }
        }
        // What follows cannot be undone.
        self.judge(statement, Ok(Completion::default()))?;
        self.set_globals(statement, &global_changes)?;
        if session.autocommit && !self.variables.autocommit {
            self.commit(&statement.cx.ledger)?;
        }
        self.variables = session;
        user_values
            .iter()
            .for_each(|(name, (value, data_type))| self.user_variables.set(name, value, data_type));
        Ok(())
    }

    pub(crate) fn set_transaction(
        &mut self,
        statement: &Statement,
        scope: Option<Scope>,
        isolation: Option<Isolation>,
        read_only: Option<bool>,
    ) -> Result<()> {
        let isolation = isolation.map(supported_isolation).transpose()?;
        let given = [
            (Definition::named("transaction_isolation")?, isolation.map(|level| level.value())),
            (Definition::named("transaction_read_only")?, read_only.map(Value::from)),
        ];
        let changes: Vec<Change> = given
            .into_iter()
            .filter_map(|(definition, value)| Some((definition, value?)))
            .collect();
        match scope {
            Some(Scope::Global) => self.set_globals(statement, &changes),
            Some(Scope::Session) => apply(statement, &mut self.variables, &changes),
            None if self.transaction.is_some() => Err(errors::transaction_in_progress()),
            None => {
                let next = &mut self.next_transaction;
                (next.isolation, next.read_only) =
                    (isolation.or(next.isolation), read_only.or(next.read_only));
                Ok(())
            }
        }
    }

    fn set_globals(&self, statement: &Statement, changes: &[Change]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        self.server.globals.change(
            |globals| apply(statement, globals, changes),
            |globals| self.server.apply(globals),
        )
    }
}

fn settable(name: &str, is_global: bool) -> Result<&'static Definition> {
    if previous::VARIABLES.iter().any(|(known, _)| *known == name) {
        return Err(errors::variable_is(name, "read only"));
    }
    let definition = Definition::named(name)?;
    if definition.access == Access::Global && !is_global {
        Err(errors::only_global(name))
    } else {
        Ok(definition)
    }
}

fn apply(statement: &Statement, variables: &mut Variables, changes: &[Change]) -> Result<()> {
    for (definition, value) in changes {
        definition
            .set(variables, value)?
            .into_iter()
            .for_each(|warning| statement.cx.warn(warning));
    }
    Ok(())
}

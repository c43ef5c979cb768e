//! WITH. A common table is bound where it is first used, and all its uses share the result.

use std::rc::Rc;

use reckon_error::{Result, unsupported};
use reckon_operators::Step;
use reckon_sql::ast;

use super::Binder;
use super::query::BoundQuery;
use super::recursion::Itself;
use super::scope::{Block, Output};
use crate::columns::has_subquery;
use crate::errors;
use crate::logical::Logical;
use crate::nested::BoundCommonTable;

/// One that cannot be shared is bound again for each use, so a chain could double with every link.
const MAX_BINDINGS: usize = 1024;

#[derive(Clone)]
pub(super) struct CommonTable {
    pub(super) definition: Rc<ast::CommonTable>,
    /// How many queries enclose the one that defines it.
    depth: usize,
    recursive: bool,
    pub(super) state: State,
}

#[derive(Clone)]
pub(super) enum State {
    Unshared,
    /// With its id in the statement, and how deeply its own queries nest.
    Shared {
        id: usize,
        outputs: Vec<Output>,
        height: usize,
    },
    /// Stands in for a table of WITH RECURSIVE inside its own definition.
    Itself(Itself),
}

impl Binder<'_> {
    /// Runs `bind` with the tables of `with` in scope.
    pub(super) fn with<T>(
        &mut self,
        with: Option<&ast::With>,
        bind: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        let Some(ast::With { recursive, tables }) = with else { return bind(self) };
        let before = self.common_tables.len();
        for table in tables {
            if self.common_tables[before..].iter().any(|it| it.definition.name == table.name) {
                return Err(errors::alias_not_unique(&table.name));
            }
            let (definition, depth) = (Rc::new(table.clone()), self.enclosing.len());
            let (recursive, state) = (*recursive, State::Unshared);
            self.common_tables.push(CommonTable { definition, depth, recursive, state });
        }
        let bound = bind(self);
        self.common_tables.truncate(before);
        bound
    }

    /// `None` if no common table has that name.
    pub(super) fn common_table(
        &mut self,
        name: &ast::TableName,
        alias: &str,
        block: &mut Block,
    ) -> Result<Option<Logical>> {
        let is_named =
            |table: &CommonTable| name.schema.is_none() && table.definition.name == name.name;
        let Some(position) = self.common_tables.iter().rposition(is_named) else { return Ok(None) };
        let CommonTable { definition, state, .. } = self.common_tables[position].clone();
        let bound = match state {
            State::Itself(_) => self.previous_round(position)?,
            State::Unshared => self.bind_common_table(position)?,
            State::Shared { id, mut outputs, height } => {
                self.nesting.reach(height)?;
                self.nested.common_tables[id].uses += 1;
                outputs.iter_mut().for_each(|output| output.id = self.columns.add_copy(output.id));
                let columns = outputs.iter().map(|output| output.id).collect();
                BoundQuery { plan: Logical::Common { id, columns }, outputs }
            }
        };
        bound.into_table(alias, &definition.columns, block).map(Some)
    }

    fn bind_common_table(&mut self, position: usize) -> Result<BoundQuery> {
        self.common_table_bindings += 1;
        if self.common_table_bindings > MAX_BINDINGS {
            return Err(unsupported(format!("more than {MAX_BINDINGS} common table expressions")));
        }
        // It sees the names of the place that defines it, not those of the place that uses it.
        let mut later = self.common_tables.split_off(position);
        let (table, deepest) = (&mut later[0], self.nesting.start_measuring());
        let bound =
            self.with_visibility(
                table.depth.min(self.enclosing.len()),
                false,
                |binder| match table.recursive {
                    true => binder.recursive_table(table),
                    false => binder.query(&table.definition.query),
                },
            );
        let height = self.nesting.height_since(deepest);
        let shared = bound.map(|bound| self.share(bound, height, &mut table.state));
        self.common_tables.truncate(position);
        self.common_tables.extend(later);
        shared
    }

    /// A plain view of one table is better read again, through the index that suits each use. One
    /// that reads an enclosing query has no rows to share.
    fn share(&mut self, bound: BoundQuery, height: usize, state: &mut State) -> BoundQuery {
        let BoundQuery { mut plan, outputs } = bound;
        let does_more = |node: &Logical| {
            !matches!(
                node,
                Logical::Scan(_)
                    | Logical::Compute { .. }
                    | Logical::Step { step: Step::Filter(_), .. }
            )
        };
        let is_plain =
            !plan.any_node(&does_more) && plan.is_repeatable() && !plan.any_expr(has_subquery);
        if is_plain
            || plan.any_expr(|part| part.as_column().is_some_and(|id| self.columns.is_outer(id)))
        {
            return BoundQuery { plan, outputs };
        }
        let (id, columns) =
            (self.nested.common_tables.len(), Vec::from_iter(outputs.iter().map(|it| it.id)));
        self.nested.common_tables.push(BoundCommonTable {
            plan,
            outputs: columns.clone(),
            uses: 1,
            planned: None,
        });
        *state = State::Shared { id, outputs: outputs.clone(), height };
        BoundQuery { plan: Logical::Common { id, columns }, outputs }
    }
}

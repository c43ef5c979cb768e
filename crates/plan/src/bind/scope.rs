//! The names that an expression can see.

use std::sync::Arc;

use reckon_catalog::{Table, View, same_name};
use reckon_error::Result;
use reckon_expr::Expr;
use reckon_operators::{AggregateCall, Window};
use reckon_sql::ast;
use reckon_types::{KeyFlags, ResultColumn};

use crate::columns::{ColumnId, Columns, Origin};
use crate::errors;

/// One SELECT while it is being bound.
#[derive(Default)]
pub(super) struct Block {
    pub(super) relations: Vec<Relation>,
    /// The columns that `*` and bare names see, in order. USING and NATURAL hide some.
    pub(super) visible: Vec<Place>,
    pub(super) items: Vec<Item>,
    pub(super) aggregates: Vec<(ColumnId, AggregateCall)>,
    /// Each distinct window, with the columns that its calls define.
    pub(super) windows: Vec<(Window, Vec<ColumnId>)>,
    pub(super) named_windows: Vec<(String, ast::WindowSpec)>,
    /// The plain columns of GROUP BY.
    pub(super) grouped: Vec<ColumnId>,
    pub(super) has_rollup: bool,
    /// The arguments of each call of GROUPING.
    pub(super) groupings: Vec<(ColumnId, Vec<Expr>)>,
    /// Copies of the columns inside `ANY_VALUE`.
    pub(super) any_value: Vec<(ColumnId, Expr)>,
}

/// A relation of a block and one of its columns, by position.
pub(super) type Place = (usize, usize);

/// A table in FROM.
pub(super) struct Relation {
    pub(super) database: String,
    pub(super) alias: String,
    pub(super) names: Names,
    pub(super) ids: Vec<ColumnId>,
}

pub(super) enum Names {
    Stored(Arc<Table>),
    View(Arc<View>),
    Listed(Vec<String>),
}

/// An entry of the select list.
pub(super) struct Item {
    pub(super) output: Output,
    /// How to compute the output, until a step of the plan does. A plain column needs nothing.
    pub(super) pending: Option<Expr>,
}

#[derive(Clone)]
pub(super) struct Output {
    pub(super) id: ColumnId,
    pub(super) name: String,
    /// The alias of the table that a plain column comes from.
    pub(super) table: String,
}

/// Where an expression stands, which decides what it may contain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Clause {
    Select,
    /// An assigned or inserted value, or an aggregate's argument.
    Value,
    /// An aggregate's argument in HAVING or ORDER BY, which also sees the select list.
    LateArgument,
    /// USING and NATURAL.
    From,
    On,
    Where,
    GroupBy,
    Having,
    Window,
    OrderBy,
    /// The ORDER BY of an UPDATE, a DELETE or a GROUP_CONCAT.
    RowOrder,
}

impl Clause {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Select | Self::Value | Self::LateArgument | Self::Window => "field list",
            Self::From => "from clause",
            Self::On => "on clause",
            Self::Where => "where clause",
            Self::GroupBy => "group statement",
            Self::Having => "having clause",
            Self::OrderBy | Self::RowOrder => "order clause",
        }
    }

    pub(super) fn allows_aggregates(self) -> bool {
        matches!(self, Self::Select | Self::Having | Self::Window | Self::OrderBy)
    }

    /// For the arguments of an aggregate that stands here.
    pub(super) fn of_arguments(self) -> Self {
        if matches!(self, Self::Having | Self::OrderBy) { Self::LateArgument } else { Self::Value }
    }

    pub(super) fn allows_windows(self) -> bool {
        matches!(self, Self::Select | Self::OrderBy)
    }
}

impl Relation {
    pub(super) fn name(&self, position: usize) -> &str {
        match &self.names {
            Names::Stored(table) => &table.columns[position].name,
            Names::View(view) => &view.columns[position],
            Names::Listed(names) => &names[position],
        }
    }

    pub(super) fn is_named(&self, database: Option<&str>, alias: &str) -> bool {
        let same = |a: &str, b: &str| match self.database.as_str() {
            "information_schema" => a.eq_ignore_ascii_case(b),
            _ => a == b,
        };
        same(&self.alias, alias) && database.is_none_or(|database| same(&self.database, database))
    }
}

impl Block {
    pub(super) fn add(&mut self, relation: Relation) {
        let position = self.relations.len();
        self.visible.extend((0..relation.ids.len()).map(|column| (position, column)));
        self.relations.push(relation);
    }

    pub(super) fn add_derived(
        &mut self,
        alias: &str,
        columns: impl Iterator<Item = (String, ColumnId)>,
    ) {
        let (names, ids) = columns.unzip();
        self.add(Relation {
            database: String::new(),
            alias: alias.into(),
            names: Names::Listed(names),
            ids,
        });
    }

    pub(super) fn name_at(&self, (relation, column): Place) -> &str {
        self.relations[relation].name(column)
    }

    /// Whether `*` and NATURAL see the column.
    pub(super) fn is_listed(&self, (relation, column): Place) -> bool {
        match &self.relations[relation].names {
            Names::Stored(table) => table.columns[column].is_visible(),
            Names::View(_) | Names::Listed(_) => true,
        }
    }

    pub(super) fn id_at(&self, (relation, column): Place) -> ColumnId {
        self.relations[relation].ids[column]
    }

    /// All columns of the tables that go by a name.
    pub(super) fn places_in(&self, database: Option<&str>, alias: &str) -> Vec<Place> {
        let named = self
            .relations
            .iter()
            .enumerate()
            .filter(|(_, relation)| relation.is_named(database, alias));
        named
            .flat_map(|(at, relation)| (0..relation.ids.len()).map(move |column| (at, column)))
            .collect()
    }

    /// The column of a table in FROM, if there is one of that name.
    pub(super) fn table_column(
        &self,
        name: &ast::ColumnName,
        clause: Clause,
    ) -> Result<Option<ColumnId>> {
        let qualified =
            name.table.as_ref().map(|table| self.places_in(name.schema.as_deref(), table));
        let places = qualified.as_ref().unwrap_or(&self.visible).iter().copied();
        let found = places.filter(|place| same_name(self.name_at(*place), &name.name));
        only(found.map(|place| self.id_at(place)), |a, b| a == b, name, clause)
    }

    /// The only column of that name in GROUP BY.
    pub(super) fn grouped_column(&self, name: &ast::ColumnName) -> Option<ColumnId> {
        let named =
            self.visible.iter().filter(|place| same_name(self.name_at(**place), &name.name));
        let grouped = named.map(|place| self.id_at(*place)).filter(|id| self.grouped.contains(id));
        only(grouped, |a, b| a == b, name, Clause::Having).ok()?
    }

    /// The entry of the select list that a bare name stands for, if any.
    pub(super) fn item_named(
        &self,
        name: &ast::ColumnName,
        clause: Clause,
    ) -> Result<Option<&Item>> {
        let named = |item: &&Item| name.table.is_none() && same_name(&item.output.name, &name.name);
        let same = |a: &&Item, b: &&Item| {
            a.output.id == b.output.id || a.pending.is_some() && a.pending == b.pending
        };
        only(self.items.iter().filter(named), same, name, clause)
    }

    /// Whether the column is a window function's result, or an entry computed from one.
    pub(super) fn depends_on_window(&self, id: ColumnId) -> bool {
        self.depends_on(id, &|id| self.windows.iter().any(|(_, defines)| defines.contains(&id)))
    }

    pub(super) fn depends_on_aggregate(&self, id: ColumnId) -> bool {
        self.depends_on(id, &|id| {
            self.aggregates.iter().any(|(result, _)| *result == id)
                || self.groupings.iter().any(|(result, _)| *result == id)
        })
    }

    fn depends_on(&self, id: ColumnId, matches: &dyn Fn(ColumnId) -> bool) -> bool {
        let item = self.items.iter().find(|item| item.output.id == id);
        let computed = item.and_then(|item| item.pending.as_ref());
        matches(id) || computed.is_some_and(|expr| crate::columns::reads_any(expr, matches))
    }

    pub(super) fn relation_of(&self, id: ColumnId) -> Option<&Relation> {
        self.relations.iter().find(|relation| relation.ids.contains(&id))
    }

    pub(super) fn outputs(&self) -> Vec<Output> {
        self.items.iter().map(|item| item.output.clone()).collect()
    }
}

fn only<T>(
    mut found: impl Iterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
    name: &ast::ColumnName,
    clause: Clause,
) -> Result<Option<T>> {
    let Some(first) = found.next() else { return Ok(None) };
    if found.any(|other| !same(&first, &other)) {
        return Err(errors::ambiguous_column(&name.name, clause.name()));
    }
    Ok(Some(first))
}

pub(super) fn unknown_column(name: &ast::ColumnName, clause: Clause) -> reckon_error::Error {
    let parts = [name.schema.as_deref(), name.table.as_deref(), Some(&name.name)];
    errors::unknown_column(parts.into_iter().flatten().collect::<Vec<_>>().join("."), clause.name())
}

impl Output {
    /// A column that comes from no table.
    pub(super) fn unattached(id: ColumnId, name: String) -> Self {
        Self { id, name, table: String::new() }
    }

    pub(super) fn describe(self, columns: &Columns) -> ResultColumn {
        let Expr { data_type, nullable, format, .. } = columns.reference(self.id);
        let mut column = match columns.origin(self.id) {
            Origin::Stored(table, position) => describe_stored(table, *position),
            _ => ResultColumn::new("", data_type, nullable),
        };
        (column.name, column.table, column.nullable) = (self.name, self.table, nullable);
        column.format = format;
        column
    }
}

fn describe_stored(table: &Table, position: usize) -> ResultColumn {
    let column = &table.columns[position];
    let leading = || table.indexes.iter().filter(|index| index.parts[0].column == position);
    let is_unique = |index: &reckon_catalog::Index| index.is_unique() && index.parts.len() == 1;
    ResultColumn {
        schema: table.database.clone(),
        original_table: table.name.clone(),
        original_name: column.name.clone(),
        key: KeyFlags {
            primary: table.primary_key.iter().any(|part| part.column == position),
            unique: leading().any(is_unique),
            multiple: leading().any(|index| !is_unique(index)),
            part: table
                .indexes
                .iter()
                .any(|index| index.parts.iter().any(|part| part.column == position)),
            auto_increment: column.auto_increment,
            no_default: column.default == reckon_catalog::ColumnDefault::None
                && !column.nullable
                && !column.auto_increment,
            default_now: column.default == reckon_catalog::ColumnDefault::Now,
            on_update_now: column.on_update_now,
        },
        ..ResultColumn::new("", column.data_type.clone(), column.nullable)
    }
}

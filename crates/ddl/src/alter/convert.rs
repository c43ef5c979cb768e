//! Turns rows of a table's old definition into rows of its new one, with MySQL's errors.

use reckon_catalog::{Column, ColumnDefault, Generated, StoredValue, Table};
use reckon_error::Result;
use reckon_expr::Expr;
use reckon_table::{Assigner, Purpose};
use reckon_types::convert::to_text;
use reckon_types::{Batch, Column as Values, ColumnBuilder, DataType, SqlMode, StringKind, Value};

use super::method::changes_type;
use crate::{Ddl, errors};

pub(super) struct Converter<'a> {
    ddl: &'a Ddl<'a>,
    old: &'a Table,
    new: &'a Table,
    assigner: Assigner<'a>,
    /// For each new column.
    origins: Vec<Origin>,
    /// The new columns that get their values last, from expressions over the new row.
    computed: Vec<(usize, Expr)>,
    pub(super) next_auto_increment: u64,
}

/// Where a new column gets its values.
enum Origin {
    /// A position in the old table.
    Old(usize),
    Constant(Value),
    Computed,
}

impl<'a> Converter<'a> {
    /// `copies` is as in [`Purpose::Alter`].
    pub(super) fn new(
        ddl: &'a Ddl<'a>,
        old: &'a Table,
        new: &'a Table,
        copies: bool,
        next_auto_increment: u64,
    ) -> Result<Self> {
        let assigner = Assigner::new(new, ddl.cx, Purpose::Alter { copies });
        let mut origins = Vec::new();
        let mut computed = Vec::new();
        for (position, column) in new.columns.iter().enumerate() {
            origins.push(match (&column.generated, old.position_of(column.id), &column.default) {
                (Some(Generated { expr, .. }), ..) | (None, None, ColumnDefault::Expr(expr)) => {
                    computed.push((position, (ddl.bind_stored)(new, expr)?));
                    Origin::Computed
                }
                (None, Some(at), _) => Origin::Old(at),
                (None, None, _) => Origin::Constant(first_value(&assigner, position)?),
            });
        }
        Ok(Self { ddl, old, new, assigner, origins, computed, next_auto_increment })
    }

    /// Both batches are as stored, with TIMESTAMPs in UTC. `first_row` counts from 1, for messages.
    pub(super) fn convert(&mut self, rows: &Batch, first_row: u64) -> Result<Batch> {
        let count = rows.len();
        let mut columns = Vec::new();
        for (position, column) in self.new.columns.iter().enumerate() {
            columns.push(match &self.origins[position] {
                Origin::Old(at) => {
                    self.carry_over(position, &self.old.columns[*at], rows.column(*at), first_row)?
                }
                Origin::Constant(value) if count > 0 && self.ddl.is_forbidden_date(column) => {
                    let text = to_text(value, &column.data_type);
                    let text = String::from_utf8_lossy(&text);
                    let kind = column.data_type.name();
                    return Err(errors::incorrect_time(kind, text, &column.name, first_row));
                }
                Origin::Constant(value) => self.assigner.repeat(position, value, count),
                Origin::Computed => self.assigner.repeat(position, &Value::Null, count),
            });
        }
        if let Some(position) = self.new.auto_increment_column() {
            columns[position] = self.number(position, &columns[position], first_row)?;
        }
        self.assigner.compute(&self.computed, &mut columns, first_row)?;
        Ok(Batch::new(columns, count))
    }

    /// Turns the stored values of the old column `before` into those of the new one at `position`.
    fn carry_over(
        &self,
        position: usize,
        before: &Column,
        values: &Values,
        first_row: u64,
    ) -> Result<Values> {
        let column = &self.new.columns[position];
        let nulls_fit = values.null_count() == 0 || self.assigner.takes_null(position);
        if nulls_fit && !changes_type(before, column) {
            return Ok(values.clone());
        }
        let (seen, from) = match &before.data_type {
            _ if is_copied_as_printed(before, column) => (printed(values, before), &DataType::TEXT),
            from @ DataType::Timestamp { .. } => (values.from_utc(&self.ddl.cx.time_zone), from),
            from => (values.clone(), from),
        };
        let assigned = self.assigner.column(position, seen, from, first_row)?;
        Ok(self.assigner.stored(position, assigned))
    }

    /// Gives numbers to the rows that lack one. Zeros stay in a column that already had numbers.
    fn number(&mut self, position: usize, values: &Values, first_row: u64) -> Result<Values> {
        let column = &self.new.columns[position];
        let before = self.old.position_of(column.id).map(|at| &self.old.columns[at]);
        let keeps_zero = before.is_some_and(|before| {
            before.auto_increment || self.ddl.cx.sql_mode.contains(SqlMode::NO_AUTO_VALUE_ON_ZERO)
        });
        let mut numbered = ColumnBuilder::new(&column.data_type, values.len());
        for (at, row) in (0..values.len()).zip(first_row..) {
            let mut value = values.value(at);
            if value.is_null() || value.as_integer() == Some(0) && !keeps_zero {
                let next = Value::UInt(self.next_auto_increment);
                value = self.assigner.value(position, &next, &DataType::BIGINT_UNSIGNED, row)?;
            }
            let used = value.as_integer().and_then(|used| u64::try_from(used).ok()).unwrap_or(0);
            self.next_auto_increment = self.next_auto_increment.max(used.saturating_add(1));
            numbered.push(&value);
        }
        Ok(numbered.finish())
    }
}

/// What the rows that exist get in an added column that is not computed, as it is stored.
fn first_value(assigner: &Assigner, position: usize) -> Result<Value> {
    let column = &assigner.table.columns[position];
    Ok(match (&column.default, &column.data_type) {
        (ColumnDefault::Value(stored), data_type) => stored.value(data_type)?,
        (ColumnDefault::Now, DataType::Timestamp { .. }) => {
            assigner.now(position).to_utc(&assigner.cx.time_zone)
        }
        (ColumnDefault::Now, _) => assigner.now(position),
        _ if column.nullable => Value::Null,
        (_, data_type) => data_type.zero(),
    })
}

impl Ddl<'_> {
    /// Sets [`Column::absent`] for the columns that `new` adds, so that no row need be written.
    pub(super) fn set_absent_values(&self, old: &Table, new: &mut Table) -> Result<()> {
        for position in 0..new.columns.len() {
            if old.position_of(new.columns[position].id).is_some() {
                continue;
            }
            let assigner = Assigner::new(new, self.cx, Purpose::Alter { copies: false });
            let value = first_value(&assigner, position)?;
            let column = &mut new.columns[position];
            column.absent = (!value.is_null()).then(|| StoredValue::new(&value, &column.data_type));
        }
        Ok(())
    }

    /// Whether adding the column would give rows a zero date that the mode forbids.
    pub(super) fn is_forbidden_date(&self, column: &Column) -> bool {
        let mode = self.cx.sql_mode;
        matches!(column.data_type, DataType::Date | DataType::DateTime { .. })
            && !column.nullable
            && column.default == ColumnDefault::None
            && mode.is_strict()
            && mode.contains(SqlMode::NO_ZERO_DATE)
    }
}

/// A string column gets a number's padding, and the digits of a BIT. TEXT and BLOB get its bytes.
fn is_copied_as_printed(from: &Column, to: &Column) -> bool {
    let DataType::String { kind, .. } = to.data_type else { return false };
    match from.data_type {
        DataType::Bit { .. } => !matches!(kind, StringKind::Text(_)),
        _ => from.format.changes_text(),
    }
}

fn printed(numbers: &Values, column: &Column) -> Values {
    let data_type = match &column.data_type {
        DataType::Bit { .. } => &DataType::BIGINT_UNSIGNED,
        other => other,
    };
    let mut texts = ColumnBuilder::new(&DataType::TEXT, numbers.len());
    for row in 0..numbers.len() {
        match numbers.value(row) {
            Value::Null => texts.push_null(),
            number => texts.push_written(|out| column.format.write_text(&number, data_type, out)),
        }
    }
    texts.finish()
}

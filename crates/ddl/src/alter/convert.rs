//! Turns rows of a table's old definition into rows of its new one, with MySQL's errors.

use reckon_catalog::{Column, ColumnDefault, StoredValue, Table};
use reckon_error::{Kind, Level, Result};
use reckon_expr::Expr;
use reckon_types::convert::{self, Assign};
use reckon_types::{Batch, Column as Values, ColumnBuilder, DataType, SqlMode, StringKind, Value};

use super::method::changes_type;
use crate::{Ddl, errors};

pub(super) struct Converter<'a> {
    ddl: &'a Ddl<'a>,
    old: &'a Table,
    new: &'a Table,
    /// For each new column.
    sources: Vec<Source>,
    /// MySQL would copy the rows too, and not rewrite them in place. It words some errors by that.
    copies: bool,
    pub(super) next_auto_increment: u64,
}

enum Source {
    /// A position in the old table.
    Old(usize),
    Constant(Value),
    /// Over the new row.
    Computed(Expr),
}

impl<'a> Converter<'a> {
    pub(super) fn new(
        ddl: &'a Ddl<'a>,
        (old, new): (&'a Table, &'a Table),
        copies: bool,
        next_auto_increment: u64,
    ) -> Result<Self> {
        let source = |column: &Column| {
            Ok(match (&column.generated, old.position_of(column.id), &column.default) {
                (Some(generated), ..) => Source::Computed((ddl.bind_stored)(new, &generated.expr)?),
                (None, Some(at), _) => Source::Old(at),
                (None, None, ColumnDefault::Expr(text)) => {
                    Source::Computed((ddl.bind_stored)(new, text)?)
                }
                (None, None, _) => Source::Constant(ddl.first_value(column)?),
            })
        };
        let sources = new.columns.iter().map(source).collect::<Result<_>>()?;
        Ok(Self { ddl, old, new, sources, copies, next_auto_increment })
    }

    /// Both batches are as stored, with TIMESTAMPs in UTC. `first_row` counts from 1, for messages.
    pub(super) fn convert(&mut self, rows: &Batch, first_row: u64) -> Result<Batch> {
        let (cx, count) = (self.ddl.cx, rows.len());
        let mut columns = Vec::new();
        for (source, column) in self.sources.iter().zip(&self.new.columns) {
            columns.push(match source {
                Source::Old(at) => {
                    let before = &self.old.columns[*at];
                    let from = &before.data_type;
                    match rows.column(*at) {
                        same if !changes_type(before, column) && takes_nulls_of(column, same) => {
                            same.clone()
                        }
                        numbers if is_copied_as_printed(before, column) => {
                            self.fit(column, printed(numbers, before), &DataType::TEXT, first_row)?
                        }
                        other => self.fit(column, self.local(other, from), from, first_row)?,
                    }
                }
                Source::Constant(value) => {
                    if count > 0 && self.ddl.is_forbidden_date(column) {
                        let (kind, zero) = (column.data_type.name(), &column.data_type);
                        let text =
                            String::from_utf8_lossy(&convert::to_text(value, zero)).into_owned();
                        return Err(errors::incorrect_time(kind, text, &column.name, first_row));
                    }
                    Values::repeat(value, &column.data_type, count)
                }
                Source::Computed(_) => Values::repeat(&Value::Null, &column.data_type, count),
            });
        }
        if let Some(at) = self.new.auto_increment_column() {
            columns[at] = self.number(&self.new.columns[at], &columns[at], first_row)?;
        }
        for (at, source) in self.sources.iter().enumerate() {
            let Source::Computed(expr) = source else { continue };
            let seen = columns.iter().zip(&self.new.columns);
            let seen = seen.map(|(values, column)| self.local(values, &column.data_type));
            let values = expr.eval(&Batch::new(seen.collect(), count), cx)?;
            columns[at] = self.fit(&self.new.columns[at], values, &expr.data_type, first_row)?;
        }
        Ok(Batch::new(columns, count))
    }

    fn local(&self, values: &Values, data_type: &DataType) -> Values {
        match data_type {
            DataType::Timestamp { .. } => values.from_utc(&self.ddl.cx.time_zone),
            _ => values.clone(),
        }
    }

    /// From values as a statement sees them, to values as `column` stores them.
    fn fit(
        &self,
        column: &Column,
        mut values: Values,
        from: &DataType,
        first_row: u64,
    ) -> Result<Values> {
        let fits =
            convert::fits(&values, from, &column.data_type) && !column.format.limits_values();
        if !(fits && takes_nulls_of(column, &values)) {
            let mut fitted = ColumnBuilder::new(&column.data_type, values.len());
            for (at, row) in (0..values.len()).zip(first_row..) {
                fitted.push(&self.fit_value(column, &values.value(at), from, row)?);
            }
            values = fitted.finish();
        }
        Ok(match column.data_type {
            DataType::Timestamp { .. } => values.to_utc(&self.ddl.cx.time_zone),
            _ => values,
        })
    }

    fn fit_value(
        &self,
        column: &Column,
        value: &Value,
        from: &DataType,
        row: u64,
    ) -> Result<Value> {
        let (cx, to) = (self.ddl.cx, &column.data_type);
        let truncated = || errors::data_truncated(&column.name, row);
        if value.is_null() && !column.nullable && !column.auto_increment {
            let in_place = !self.copies && cx.sql_mode.is_strict();
            self.ddl.raise(if in_place { errors::invalid_null() } else { truncated() })?;
            return Ok(to.zero());
        }
        let cell = Assign {
            table: &self.new.name,
            format: column.format,
            row,
            clock: cx.clock(),
            ..Assign::new(&column.name, cx.sql_mode)
        };
        let (value, problem) = convert::assign(value, from, to, &cell);
        match problem {
            Some(problem) if problem.level == Level::Note => self.ddl.note(problem.error),
            Some(problem) if problem.level == Level::Error => return Err(problem.error),
            Some(problem) if problem.error.is(Kind::TooLong) && only_shortens(from, to) => {
                self.ddl.raise(truncated())?
            }
            Some(problem) => self.ddl.raise(problem.error)?,
            None => {}
        }
        Ok(value)
    }

    /// Gives numbers to the rows that lack one. Zeros stay in a column that already had numbers.
    fn number(&mut self, column: &Column, values: &Values, first_row: u64) -> Result<Values> {
        let before = self.old.position_of(column.id).map(|at| &self.old.columns[at]);
        let keeps_zero = before.is_some_and(|before| {
            before.auto_increment || self.ddl.cx.sql_mode.contains(SqlMode::NO_AUTO_VALUE_ON_ZERO)
        });
        let mut numbered = ColumnBuilder::new(&column.data_type, values.len());
        for (at, row) in (0..values.len()).zip(first_row..) {
            let mut value = values.value(at);
            if value.is_null() || value.as_integer() == Some(0) && !keeps_zero {
                let next = Value::UInt(self.next_auto_increment);
                value = self.fit_value(column, &next, &DataType::BIGINT_UNSIGNED, row)?;
            }
            let used = value.as_integer().and_then(|used| u64::try_from(used).ok()).unwrap_or(0);
            self.next_auto_increment = self.next_auto_increment.max(used.saturating_add(1));
            numbered.push(&value);
        }
        Ok(numbered.finish())
    }
}

impl Ddl<'_> {
    /// What the rows that exist get in an added column that is not computed, as it is stored.
    pub(super) fn first_value(&self, column: &Column) -> Result<Value> {
        let (cx, data_type) = (self.cx, &column.data_type);
        Ok(match &column.default {
            ColumnDefault::Value(stored) => stored.value(data_type)?,
            ColumnDefault::Now => {
                let now = Value::from(cx.time_zone.to_local(cx.now).truncate(data_type.scale()));
                match data_type {
                    DataType::Timestamp { .. } => now.to_utc(&cx.time_zone),
                    _ => now,
                }
            }
            _ if column.nullable => Value::Null,
            _ => data_type.zero(),
        })
    }

    /// For [`Column::absent`].
    pub(super) fn absent_value(&self, column: &Column) -> Result<Option<StoredValue>> {
        let value = self.first_value(column)?;
        Ok((!value.is_null()).then(|| StoredValue::new(&value, &column.data_type)))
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

fn takes_nulls_of(column: &Column, values: &Values) -> bool {
    column.nullable || column.auto_increment || values.null_count() == 0
}

fn only_shortens(from: &DataType, to: &DataType) -> bool {
    use DataType::String;
    matches!((from, to), (String { kind, .. }, String { kind: same, .. })
        if kind == same && !matches!(kind, StringKind::Text(_)) && from.collation() == to.collation())
}

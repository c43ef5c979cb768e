//! Makes values fit the columns that they are stored in.

use reckon_catalog::{ColumnDefault, Table};
use reckon_error::{Level, Result};
use reckon_expr::Context;
use reckon_types::convert;
use reckon_types::{Assign, Column, ColumnBuilder, DataType, Value};

use crate::errors;

pub(super) struct Assigner<'a> {
    pub(super) table: &'a Table,
    pub(super) cx: &'a Context,
    /// NULL in an AUTO_INCREMENT column asks for a generated value.
    pub(super) generates_ids: bool,
    /// NULL in a NOT NULL column is an error in every mode, as it is for an INSERT of one row.
    pub(super) refuses_null: bool,
}

impl Assigner<'_> {
    /// `row` counts from 1, for messages.
    pub(super) fn value(
        &self,
        position: usize,
        value: &Value,
        from: &DataType,
        row: u64,
    ) -> Result<Value> {
        let (column, cx) = (&self.table.columns[position], self.cx);
        if value.is_null() && !self.takes_null(position) {
            let error = errors::null_not_allowed(&column.name);
            return if self.refuses_null {
                Err(error)
            } else {
                // Here an ENUM gets its error value, where a missing value gets its first member.
                let is_enum = matches!(column.data_type, DataType::Enum { .. });
                cx.raise(error)
                    .map(|()| if is_enum { Value::UInt(0) } else { column.data_type.zero() })
            };
        }
        let clock = cx.clock();
        let cell = Assign {
            table: &self.table.name,
            format: column.format,
            row,
            clock,
            ..Assign::new(&column.name, cx.sql_mode)
        };
        let (value, problem) = convert::assign(value, from, &column.data_type, &cell);
        match problem {
            Some(problem) if problem.level == Level::Note => {
                cx.warnings.push(Level::Note, problem.error)
            }
            Some(problem) if problem.level == Level::Error => return Err(problem.error),
            Some(problem) => cx.raise(problem.error)?,
            None => {}
        }
        Ok(value)
    }

    pub(super) fn column(
        &self,
        position: usize,
        values: Column,
        from: &DataType,
        first_row: u64,
    ) -> Result<Column> {
        let to = &self.table.columns[position].data_type;
        if (values.null_count() == 0 || self.takes_null(position))
            && !self.table.columns[position].format.limits_values()
            && convert::fits(&values, from, to)
        {
            return Ok(values);
        }
        let mut assigned = ColumnBuilder::new(to, values.len());
        for row in 0..values.len() {
            assigned.push(&self.value(
                position,
                &values.value(row),
                from,
                first_row + row as u64,
            )?);
        }
        Ok(assigned.finish())
    }

    /// The value of `DEFAULT`, or of a column that an INSERT leaves out.
    pub(super) fn default(&self, position: usize) -> Result<Value> {
        let column = &self.table.columns[position];
        self.declared_default(position)?.map_or_else(
            || self.cx.raise(errors::no_default(&column.name)).map(|()| column.data_type.zero()),
            Ok,
        )
    }

    pub(super) fn declared_default(&self, position: usize) -> Result<Option<Value>> {
        let column = &self.table.columns[position];
        Ok(match (&column.default, &column.data_type) {
            (ColumnDefault::None, DataType::Enum { .. }) if !column.nullable => {
                Some(column.data_type.zero())
            }
            (ColumnDefault::None, _) => self.takes_null(position).then_some(Value::Null),
            (ColumnDefault::Expr(_), _) => {
                return Err(reckon_error::unsupported("writes with expressions as defaults"));
            }
            (ColumnDefault::Now, _) => Some(self.now(position)),
            (ColumnDefault::Value(stored), data_type @ DataType::Timestamp { .. }) => {
                Some(stored.value(data_type)?.from_utc(&self.cx.time_zone))
            }
            (ColumnDefault::Value(stored), data_type) => Some(stored.value(data_type)?),
        })
    }

    pub(super) fn now(&self, position: usize) -> Value {
        let fsp = self.table.columns[position].data_type.scale();
        self.cx.time_zone.to_local(self.cx.now).truncate(fsp).into()
    }

    /// The column as the store holds it.
    pub(super) fn stored(&self, position: usize, values: Column) -> Column {
        match self.table.columns[position].data_type {
            DataType::Timestamp { .. } => values.to_utc(&self.cx.time_zone),
            _ => values,
        }
    }

    fn takes_null(&self, position: usize) -> bool {
        let column = &self.table.columns[position];
        column.nullable || column.auto_increment && self.generates_ids
    }
}

//! An edge of a RANGE frame: so far from the current row's sort key.

use std::cmp::Ordering;

use reckon_error::Result;
use reckon_expr::{BindOptions, Context, Expr};
use reckon_types::{Class, Collation, Column, DataType, Rounding, Value, convert};

use super::positions::Position;
use crate::{SortKey, errors};

#[derive(Clone)]
pub(super) struct Distance {
    shift: Shift,
    key_type: DataType,
    descending: bool,
    is_upward: bool,
    /// Where the edge was for the row before.
    cursor: usize,
}

/// What leads from a row's key to its edge.
#[derive(Clone)]
enum Shift {
    /// A double if either is one, and otherwise a decimal.
    Number(Value),
    /// Both take the key as their only column, and have one type.
    Interval { key: Box<Expr>, shifted: Box<Expr> },
}

impl Distance {
    /// `unit` is that of an `INTERVAL`.
    pub(super) fn new(
        amount: Expr,
        unit: Option<&str>,
        follows: bool,
        order_by: &[SortKey],
    ) -> Result<Self> {
        let [SortKey { expr, descending, .. }] = order_by else {
            return Err(errors::range_needs_one_key());
        };
        let (key_type, is_upward) = (expr.data_type.clone(), follows != *descending);
        let shift = match unit {
            _ if !key_type.is_numeric() && !key_type.is_temporal() => {
                return Err(errors::range_needs_one_key());
            }
            None if key_type.is_temporal() => return Err(errors::range_needs_interval()),
            Some(_) if key_type.is_numeric() => return Err(errors::range_needs_number()),
            None => Shift::number(&amount, &key_type, is_upward)?,
            Some(unit) => Shift::interval(amount, unit, &key_type, is_upward)?,
        };
        Ok(Self { shift, key_type, descending: *descending, is_upward, cursor: 0 })
    }

    /// A row's key in the class of the edge.
    fn key(&self, keys: &Column, row: usize, cx: &Context) -> Result<Value> {
        Ok(match (keys.value(row), &self.shift) {
            (Value::Null, _) => Value::Null,
            (value, Shift::Interval { key, .. }) => key.eval_row(&[value], cx)?,
            (key, Shift::Number(Value::Double(_))) => {
                convert::to_double(&key, &self.key_type).0.into()
            }
            (key, Shift::Number(_)) => {
                let (key, _) = convert::to_decimal(&key, &self.key_type);
                key.round(self.key_type.scale().into(), Rounding::HalfUp).into()
            }
        })
    }

    /// NULL if it lies beyond every date or time.
    fn target(&self, keys: &Column, row: usize, cx: &Context) -> Result<Value> {
        let target = match (self.key(keys, row, cx)?, &self.shift) {
            (_, Shift::Interval { shifted, .. }) => Some(shifted.eval_row(&[keys.value(row)], cx)?),
            (Value::Double(key), Shift::Number(Value::Double(shift))) => Some((key + shift).into()),
            (Value::Decimal(key), Shift::Number(Value::Decimal(shift))) => {
                key.checked_add(*shift).map(Into::into)
            }
            _ => None,
        };
        target.ok_or_else(|| errors::out_of_range("DECIMAL", "window frame"))
    }

    /// The first row of the frame or, with `is_end`, the first row after it.
    pub(super) fn locate(
        &mut self,
        is_end: bool,
        at: &Position,
        keys: &Column,
        cx: &Context,
    ) -> Result<usize> {
        let target = self.target(keys, at.row, cx)?;
        let earlier = if self.descending { Ordering::Greater } else { Ordering::Less };
        self.cursor = self.cursor.max(at.partition.start);
        while self.cursor < at.partition.end {
            let ordering = match self.key(keys, self.cursor, cx)? {
                _ if target.is_null() && self.is_upward => Ordering::Less,
                Value::Null => Ordering::Less,
                key => key.compare(&target, Collation::Binary),
            };
            if ordering != earlier && !(is_end && ordering.is_eq()) {
                break;
            }
            cx.check()?;
            self.cursor += 1;
        }
        Ok(self.cursor)
    }
}

impl Shift {
    fn number(amount: &Expr, key_type: &DataType, is_upward: bool) -> Result<Self> {
        let (value, from) = (amount.as_constant().unwrap_or(&Value::Null), &amount.data_type);
        let (approximate, problem) = convert::to_double(value, from);
        if value.is_null() || problem.is_some() || approximate < 0.0 {
            return Err(errors::illegal_frame());
        }
        Ok(Self::Number(if [value.class(), key_type.class()].contains(&Class::Double) {
            Value::Double(if is_upward { approximate } else { -approximate })
        } else {
            let exact = convert::to_decimal(value, from).0;
            Value::Decimal(if is_upward { exact } else { -exact })
        }))
    }

    fn interval(amount: Expr, unit: &str, key_type: &DataType, is_upward: bool) -> Result<Self> {
        let value = amount.as_constant().unwrap_or(&Value::Null);
        if value.is_null() || convert::to_double(value, &amount.data_type).0 < 0.0 {
            return Err(errors::illegal_frame());
        }
        let key = Expr::column(0, key_type.clone(), false);
        let args = vec![key.clone(), amount, Expr::literal(unit.into())];
        let name = if is_upward { "DATE_ADD" } else { "DATE_SUB" };
        let shifted = Box::new(Expr::call(name, args, &BindOptions::default())?);
        Ok(Self::Interval { key: Box::new(Expr::convert(key, &shifted.data_type)), shifted })
    }
}

//! Tight loops over columns of machine numbers.
//!
//! They ignore selections and NULLs, and work on every row: that is cheaper than skipping, and safe
//! because they have no side effects.

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use reckon_types::{Array, Class, Column, DataType, Float64Array, Int64Array, UInt64Array};

use super::{Cell, Operand, Truth};
use crate::CompareOp;

/// A number that a column holds in a plain slice.
pub(crate) trait Lane: Copy + Default + PartialOrd + 'static {
    fn of(cell: Cell) -> Option<Self>;
    fn slice(column: &Column) -> Option<(&[Self], Option<&NullBuffer>)>;
    /// `None` if a value does not fit the type.
    fn column(values: Vec<Self>, nulls: Option<NullBuffer>, of: &DataType) -> Option<Column>;
}

/// Dates and times count, since their packed form orders as they do.
impl Lane for i64 {
    #[inline]
    fn of(cell: Cell) -> Option<Self> {
        match cell {
            Cell::Int(number) => Some(number),
            Cell::UInt(number) => number.try_into().ok(),
            Cell::DateTime(moment) => Some(moment.packed()),
            Cell::Time(time) => Some(time.packed()),
            _ => None,
        }
    }

    fn slice(column: &Column) -> Option<(&[Self], Option<&NullBuffer>)> {
        match column {
            Column::Int(array) | Column::DateTime(array) | Column::Time(array) => {
                Some((array.values(), array.nulls()))
            }
            // Below 2^63, an unsigned integer has the bits of a signed one.
            Column::UInt(array) if array.values().iter().fold(0, |all, n| all | n) >> 63 == 0 => {
                Some((array.values().inner().typed_data(), array.nulls()))
            }
            _ => None,
        }
    }

    fn column(values: Vec<Self>, nulls: Option<NullBuffer>, of: &DataType) -> Option<Column> {
        if of.class() == Class::Int {
            return Some(Column::Int(Int64Array::new(values.into(), nulls)));
        }
        let fits = values.iter().fold(0, |all, n| all | n) >= 0;
        fits.then(|| Column::UInt(UInt64Array::new(Buffer::from_vec(values).into(), nulls)))
    }
}

impl Lane for f64 {
    #[inline]
    fn of(cell: Cell) -> Option<Self> {
        if let Cell::Double(number) = cell { Some(number) } else { None }
    }

    fn slice(column: &Column) -> Option<(&[Self], Option<&NullBuffer>)> {
        let Column::Double(array) = column else { return None };
        Some((array.values(), array.nulls()))
    }

    fn column(values: Vec<Self>, nulls: Option<NullBuffer>, _: &DataType) -> Option<Column> {
        Some(Column::Double(Float64Array::new(values.into(), nulls)))
    }
}

enum Lanes<'a, T> {
    Same(T),
    Each(&'a [T]),
}

fn lanes<'a, T: Lane>(operand: &'a Operand) -> Option<(Lanes<'a, T>, Option<&'a NullBuffer>)> {
    match operand {
        Operand::Scalar(_) => Some((Lanes::Same(T::of(operand.cell(0))?), None)),
        Operand::Column(column) => T::slice(column).map(|(each, nulls)| (Lanes::Each(each), nulls)),
    }
}

/// Applies `body` to every row. `None` if it fails for any row that is not NULL.
pub(crate) fn zip_checked<T: Lane>(
    left: &Operand,
    right: &Operand,
    data_type: &DataType,
    body: impl Fn(T, T) -> Option<T>,
) -> Option<Column> {
    let (left, left_nulls) = lanes::<T>(left)?;
    let (right, right_nulls) = lanes::<T>(right)?;
    let nulls = NullBuffer::union(left_nulls, right_nulls);
    let values = match (left, right) {
        (Lanes::Each(a), Lanes::Same(b)) => collect(a.iter().map(|&a| body(a, b)), &nulls),
        (Lanes::Same(a), Lanes::Each(b)) => collect(b.iter().map(|&b| body(a, b)), &nulls),
        (Lanes::Each(a), Lanes::Each(b)) => {
            collect(a.iter().zip(b).map(|(&a, &b)| body(a, b)), &nulls)
        }
        (Lanes::Same(_), Lanes::Same(_)) => None,
    };
    T::column(values?, nulls, data_type)
}

fn collect<T: Lane>(
    results: impl Iterator<Item = Option<T>> + Clone,
    nulls: &Option<NullBuffer>,
) -> Option<Vec<T>> {
    let mut failed = false;
    let note_failure = |result: Option<T>| {
        failed |= result.is_none();
        result.unwrap_or_default()
    };
    let values = results.clone().map(note_failure).collect();
    if failed && let Some(nulls) = nulls {
        failed = results.zip(nulls).any(|(result, is_valid)| is_valid && result.is_none());
    }
    (!failed).then_some(values)
}

/// `None` unless both operands are made of `T`.
pub(super) fn compare<T: Lane>(op: CompareOp, left: &Operand, right: &Operand) -> Option<Truth> {
    let (left, left_nulls) = lanes::<T>(left)?;
    let (right, right_nulls) = lanes::<T>(right)?;
    let nulls = NullBuffer::union(left_nulls, right_nulls);
    let (op, left, right) = match (left, right) {
        (Lanes::Each(left), right) => (op, left, right),
        (left, Lanes::Each(right)) => (op.flipped(), right, left),
        _ => return None,
    };
    let holds = match op {
        CompareOp::NullSafeEq if nulls.is_some() => return None,
        CompareOp::Eq | CompareOp::NullSafeEq => test(left, right, |a, b| a == b),
        CompareOp::Ne => test(left, right, |a, b| a != b),
        CompareOp::Lt => test(left, right, |a, b| a < b),
        CompareOp::Le => test(left, right, |a, b| a <= b),
        CompareOp::Gt => test(left, right, |a, b| a > b),
        CompareOp::Ge => test(left, right, |a, b| a >= b),
    };
    Some(Truth::unless_null(holds, nulls.as_ref()))
}

fn test<T: Lane>(left: &[T], right: Lanes<T>, holds: impl Fn(T, T) -> bool) -> BooleanBuffer {
    fn word(bits: impl Iterator<Item = bool>) -> u64 {
        bits.enumerate().fold(0, |word, (bit, is_set)| word | u64::from(is_set) << bit).to_le()
    }
    let chunks = left.chunks(64);
    let words: Vec<u64> = match right {
        Lanes::Same(b) => chunks.map(|a| word(a.iter().map(|&a| holds(a, b)))).collect(),
        Lanes::Each(b) => (chunks.zip(b.chunks(64)))
            .map(|(a, b)| word(a.iter().zip(b).map(|(&a, &b)| holds(a, b))))
            .collect(),
    };
    BooleanBuffer::new(words.into(), 0, left.len())
}

//! The loops over integers, for decimals whose mantissas fit in them.

use reckon_types::{Column, DataType, Decimal, DecimalArray, Value};

use super::{Cell, Operand, zip_checked};

/// `+` or `-`, given what it does to mantissas of one scale. `None` if any row does not fit.
pub(crate) fn sum(args: &[Operand], operation: impl Fn(i64, i64) -> Option<i64>) -> Option<Column> {
    let (left, right, scale) = at_one_scale(&args[0], &args[1])?;
    decimals(zip_checked(&left, &right, &DataType::BIGINT, operation)?, scale)
}

pub(crate) fn product(args: &[Operand]) -> Option<Column> {
    let (left, left_scale) = mantissas(&args[0])?;
    let (right, right_scale) = mantissas(&args[1])?;
    let products = zip_checked(&left, &right, &DataType::BIGINT, i64::checked_mul)?;
    decimals(products, left_scale + right_scale)
}

/// Integers that add and compare as the two decimals do, and their scale.
pub(super) fn at_one_scale(
    left: &Operand,
    right: &Operand,
) -> Option<(Operand<'static>, Operand<'static>, u8)> {
    let left = mantissas(left)?;
    let right = mantissas(right)?;
    let scale = left.1.max(right.1);
    Some((scaled_up(left.0, scale - left.1)?, scaled_up(right.0, scale - right.1)?, scale))
}

fn mantissas(operand: &Operand) -> Option<(Operand<'static>, u8)> {
    match operand {
        Operand::Column(column) if let Column::Decimal(array) = &**column => {
            array.to_integers().map(|(integers, scale)| (Column::Int(integers).into(), scale))
        }
        Operand::Scalar(_) if let Cell::Decimal(number) = operand.cell(0) => {
            Some((Value::Int(number.mantissa().to_i128()?.try_into().ok()?).into(), number.scale()))
        }
        _ => None,
    }
}

fn scaled_up(integers: Operand<'static>, digits: u8) -> Option<Operand<'static>> {
    let factor = 10_i64.checked_pow(digits.into())?;
    match &integers {
        _ if digits == 0 => Some(integers),
        Operand::Scalar(value) if let Value::Int(number) = **value => {
            Some(Value::Int(number.checked_mul(factor)?).into())
        }
        _ => {
            zip_checked(&integers, &Value::Int(factor).into(), &DataType::BIGINT, i64::checked_mul)
                .map(Operand::from)
        }
    }
}

/// A result with more digits after the point may have to lose some.
fn decimals(mantissas: Column, scale: u8) -> Option<Column> {
    let Column::Int(mantissas) = mantissas else { return None };
    (scale <= Decimal::MAX_SCALE)
        .then(|| Column::Decimal(DecimalArray::from_integers(mantissas, scale)))
}

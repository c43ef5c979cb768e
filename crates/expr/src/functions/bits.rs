//! Bit operations, on 64-bit integers and on binary strings.

use reckon_collation::Collation;
use reckon_error::{Result, unsupported};
use reckon_types::Class;

use super::Registry;
use crate::function::Site;
use crate::{Expr, Function};

pub(super) fn register(registry: &mut Registry) {
    let shift = |shift: fn(u64, u32) -> u64| {
        move |bits: u64, by: u64| shift(bits, u32::try_from(by).unwrap_or(u32::MAX))
    };
    for operator in [
        Function::strict("&", |a: u64, b: u64| a & b),
        Function::strict("|", |a: u64, b: u64| a | b),
        Function::strict("^", |a: u64, b: u64| a ^ b),
        Function::strict("~", |bits: u64| !bits),
        Function::strict("<<", shift(u64::unbounded_shl)),
        Function::strict(">>", shift(u64::unbounded_shr)),
    ] {
        registry.add(operator.prepare(refuse_binary_strings));
    }

    let count_in_bytes = |b: &[u8]| b.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>();
    registry.add(Function::strict("BIT_COUNT", count_in_bytes).when(|args| is_bytewise(&args[0])));
    registry.add(Function::strict("BIT_COUNT", |bits: u64| i64::from(bits.count_ones())));
}

fn is_binary_string(arg: &Expr) -> bool {
    arg.data_type.class() == Class::Bytes && arg.data_type.collation() == Collation::Binary
}

fn is_bytewise(arg: &Expr) -> bool {
    is_binary_string(arg) && !arg.is_bit_literal
}

/// MySQL works on these byte by byte, so reading them as numbers would give another answer.
fn refuse_binary_strings(site: &mut Site) -> Result<()> {
    let operands = if matches!(site.name, "<<" | ">>") { &site.args[..1] } else { &site.args[..] };
    if operands.iter().all(is_binary_string) && operands.iter().any(is_bytewise) {
        return Err(unsupported("bit operators on binary strings"));
    }
    Ok(())
}

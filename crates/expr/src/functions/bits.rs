//! Bit operations, on 64-bit integers and on binary strings.

use reckon_collation::Collation;
use reckon_error::Result;
use reckon_types::{Class, DataType};

use super::Registry;
use crate::build::binary_type;
use crate::function::CallSite;
use crate::{Expr, Function, errors};

pub(super) fn register(registry: &mut Registry) {
    let mut combine = |name, operation: fn(u64, u64) -> u64| {
        let bytewise = move |a: &[u8], b: &[u8]| -> Result<Vec<u8>> {
            if a.len() != b.len() {
                return Err(errors::unequal_bit_operands());
            }
            Ok(a.iter().zip(b).map(|(&a, &b)| operation(a.into(), b.into()) as u8).collect())
        };
        let are_bytewise =
            |args: &[Expr]| args.iter().all(is_binary_string) && args.iter().any(Expr::is_bytewise);
        registry.add(Function::strict(name, bytewise).when(are_bytewise).returns(longest));
        registry.add(Function::strict(name, operation));
    };
    combine("&", |a, b| a & b);
    combine("|", |a, b| a | b);
    combine("^", |a, b| a ^ b);

    let mut overloads = |of_bytes: Function, of_integer| {
        registry.add(of_bytes.when(|args| args[0].is_bytewise()));
        registry.add(of_integer);
    };
    let first_type = |site: &CallSite| binary_type(site.chars(0));
    let invert = |bytes: &[u8]| bytes.iter().map(|byte| !byte).collect::<Vec<_>>();
    overloads(
        Function::strict("~", invert).returns(first_type),
        Function::strict("~", |bits: u64| !bits),
    );
    let mut shift = |name, sign: i64, shift: fn(u64, u32) -> u64| {
        let count = |by: u64| u32::try_from(by).unwrap_or(u32::MAX);
        let of_bytes = move |bytes: &[u8], by: u64| shift_left(bytes, sign * i64::from(count(by)));
        overloads(
            Function::strict(name, of_bytes).returns(first_type),
            Function::strict(name, move |bits: u64, by: u64| shift(bits, count(by))),
        );
    };
    shift("<<", 1, u64::unbounded_shl);
    shift(">>", -1, u64::unbounded_shr);

    let count_in_bytes = |b: &[u8]| b.iter().map(|byte| i64::from(byte.count_ones())).sum::<i64>();
    overloads(
        Function::strict("BIT_COUNT", count_in_bytes),
        Function::strict("BIT_COUNT", |bits: u64| i64::from(bits.count_ones())),
    );
}

fn is_binary_string(arg: &Expr) -> bool {
    matches!(arg.data_type.class(), Class::Bytes | Class::Null)
        && arg.data_type.collation() == Collation::Binary
}

impl Expr {
    /// Whether bit operations work on its bytes, instead of reading it as a number.
    pub fn is_bytewise(&self) -> bool {
        is_binary_string(self) && !self.is_bit_literal && self.data_type != DataType::Null
    }
}

fn longest(site: &CallSite) -> DataType {
    binary_type(site.chars(0).max(site.chars(1)))
}

/// Keeps the length. A negative count shifts to the right.
fn shift_left(bytes: &[u8], bits: i64) -> Vec<u8> {
    let byte = |at: i64| *usize::try_from(at).ok().and_then(|at| bytes.get(at)).unwrap_or(&0);
    let shifted = |at: i64| u16::from_be_bytes([byte(at), byte(at + 1)]) << bits.rem_euclid(8) >> 8;
    (0..bytes.len() as i64).map(|at| shifted(at + bits.div_euclid(8)) as u8).collect()
}

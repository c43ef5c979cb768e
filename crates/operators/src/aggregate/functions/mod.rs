//! The aggregate functions, each a [`Fold`](super::accumulator::Fold).

mod any_value;
mod bits;
mod count;
mod extreme;
mod group_concat;
mod json;
mod spread;
mod sum;

use std::cmp::Ordering;

use super::AggregateCall;
use super::accumulator::{Accumulator, accumulator};
use super::call::Function;

impl AggregateCall {
    /// One with no groups yet.
    pub(crate) fn accumulator(&self) -> Box<dyn Accumulator> {
        match &self.function {
            Function::Count => accumulator(count::Count),
            Function::Sum(class) => sum::of(*class, None),
            Function::Avg { class, scale_increment } => sum::of(*class, Some(*scale_increment)),
            Function::Min => extreme::of(self.data_type(), Ordering::Less),
            Function::Max => extreme::of(self.data_type(), Ordering::Greater),
            Function::Bits(operation) if !self.data_type().is_numeric() => {
                let length = self.data_type().display_length() as usize;
                accumulator(bits::Bytewise { operation: *operation, length })
            }
            Function::Bits(operation) => accumulator(*operation),
            Function::Spread(spread) => accumulator(*spread),
            Function::GroupConcat { separator, max_bytes } => {
                accumulator(group_concat::GroupConcat::new(self, separator, *max_bytes))
            }
            Function::Json { has_keys } => {
                accumulator(json::Gather { has_keys: *has_keys, owned_bytes: 0 })
            }
            Function::AnyValue => accumulator(any_value::AnyValue::default()),
        }
    }
}

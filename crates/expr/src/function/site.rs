use reckon_collation::Collation;
use reckon_types::{DataType, Value};

use crate::build::text_type;
use crate::{BindOptions, Expr};

/// A call that is being bound.
pub(crate) struct CallSite<'a> {
    pub(crate) name: &'static str,
    pub(crate) args: Vec<Expr>,
    pub(crate) options: &'a BindOptions,
    /// What the text arguments agree on, or else the connection's.
    pub(super) collation: Collation,
}

impl CallSite<'_> {
    /// The type of a string of at most `chars` characters in the call's collation.
    pub(crate) fn text(&self, chars: u64) -> DataType {
        text_type(chars, self.collation)
    }

    /// The most characters that an argument can have.
    pub(crate) fn chars(&self, position: usize) -> u64 {
        self.args[position].max_chars()
    }

    pub(crate) fn constant_integer(&self, position: usize) -> Option<i64> {
        match self.args.get(position)?.as_constant()? {
            Value::Int(value) => Some(*value),
            Value::UInt(value) => Some(i64::try_from(*value).unwrap_or(i64::MAX)),
            _ => None,
        }
    }

    /// An argument that counts something, or the most that it could be.
    pub(crate) fn max_count(&self, position: usize) -> u64 {
        self.constant_integer(position).map_or(u64::MAX, |count| count.max(0).unsigned_abs())
    }

    /// The most digits after the point in any argument, if all have a fixed number.
    pub(crate) fn most_decimals(&self) -> Option<u8> {
        self.args.iter().try_fold(0, |most, arg| Some(arg.fixed_decimals()?.max(most)))
    }

    pub(crate) fn convert(&mut self, position: usize, convert: impl FnOnce(Expr) -> Expr) {
        let arg = std::mem::replace(&mut self.args[position], Expr::literal(Value::Null));
        self.args[position] = convert(arg);
    }
}

//! What a numeric column declares beyond its type. Arithmetic knows nothing of it.

use serde::{Deserialize, Serialize};

use crate::digits::write_fixed;
use crate::{DataType, Value, write_text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct NumberFormat {
    /// An integer's display width, or the M of `FLOAT(M,D)`.
    pub width: Option<u8>,
    /// The D of `FLOAT(M,D)`: values are rounded to so many digits, and print with them.
    pub decimals: Option<u8>,
    /// For DECIMAL, FLOAT and DOUBLE. An integer's type says so itself.
    pub unsigned: bool,
    /// Values print with leading zeros up to their width.
    pub zerofill: bool,
}

impl NumberFormat {
    pub fn is_plain(&self) -> bool {
        *self == Self::default()
    }

    /// Whether [`assign`](crate::convert::assign()) may change a value for its sake.
    pub fn limits_values(self) -> bool {
        self.unsigned || self.decimals.is_some()
    }

    /// Whether a value may print otherwise than its type alone has it.
    pub fn changes_text(self) -> bool {
        self.zerofill || self.decimals.is_some()
    }

    /// As [`DataType::display_length`].
    pub fn display_length(self, data_type: &DataType) -> u32 {
        let sign = self.unsigned && matches!(data_type, DataType::Decimal { .. });
        self.width.map_or(data_type.display_length() - u32::from(sign), u32::from)
    }

    /// As [`write_text`].
    pub fn write_text(self, value: &Value, data_type: &DataType, out: &mut Vec<u8>) {
        let start = out.len();
        match (value, self.decimals) {
            (Value::Double(number), Some(decimals)) => write_fixed(*number, decimals.into(), out),
            _ => write_text(value, data_type, out),
        }
        if self.zerofill {
            let zeros = (self.display_length(data_type) as usize).saturating_sub(out.len() - start);
            out.splice(start..start, std::iter::repeat_n(b'0', zeros));
        }
    }

    /// The nearest value of a FLOAT or DOUBLE column, and whether `number` was within its range.
    pub(crate) fn fit(self, number: f64) -> (f64, bool) {
        if self.unsigned && number < 0.0 {
            return (0.0, false);
        }
        let (Some(width), Some(decimals)) = (self.width, self.decimals) else {
            return (number, true);
        };
        let unit = 10f64.powi(decimals.into());
        let greatest = 10f64.powi(i32::from(width) - i32::from(decimals)) - 1.0 / unit;
        let whole = number.floor();
        let fraction = ((number - whole) * unit).round_ties_even() / unit;
        let rounded = if number.is_finite() { whole + fraction } else { number };
        (rounded.clamp(-greatest, greatest), rounded.abs() <= greatest)
    }
}

//! The units of `INTERVAL`, `EXTRACT` and `TIMESTAMPDIFF`.

use reckon_error::{Result, wrong_arguments};
use reckon_types::Value;

use crate::Expr;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Field {
    Year,
    Quarter,
    Month,
    Week,
    Day,
    Hour,
    Minute,
    Second,
    Microsecond,
}

impl Field {
    fn parse(name: &[u8]) -> Option<Self> {
        Some(match name {
            b"YEAR" => Self::Year,
            b"QUARTER" => Self::Quarter,
            b"MONTH" => Self::Month,
            b"WEEK" => Self::Week,
            b"DAY" => Self::Day,
            b"HOUR" => Self::Hour,
            b"MINUTE" => Self::Minute,
            b"SECOND" => Self::Second,
            b"MICROSECOND" => Self::Microsecond,
            _ => return None,
        })
    }

    pub(super) fn counts_months(self) -> bool {
        self <= Self::Month
    }

    /// In months or else in microseconds.
    pub(super) fn size(self) -> i64 {
        match self {
            Self::Year => 12,
            Self::Quarter => 3,
            Self::Month | Self::Microsecond => 1,
            Self::Week => 7 * Self::Day.size(),
            Self::Day => 86_400_000_000,
            Self::Hour => 3_600_000_000,
            Self::Minute => 60_000_000,
            Self::Second => 1_000_000,
        }
    }
}

/// One field, or a run of them such as `DAY_SECOND`.
#[derive(Clone, Copy)]
pub(super) struct Unit {
    pub(super) first: Field,
    pub(super) last: Field,
}

impl Unit {
    pub(super) fn parse(name: &[u8]) -> Result<Self> {
        let mut fields = name.splitn(2, |&byte| byte == b'_').map(Field::parse);
        match (fields.next(), fields.next()) {
            (Some(Some(field)), None) => Ok(Self { first: field, last: field }),
            (Some(Some(first)), Some(Some(last))) if first < last => Ok(Self { first, last }),
            _ => Err(wrong_arguments("INTERVAL")),
        }
    }

    /// The unit that a constant argument names.
    pub(super) fn of(arg: &Expr) -> Result<Self> {
        Self::parse(arg.as_constant().and_then(Value::as_bytes).unwrap_or_default())
    }

    pub(super) fn is_compound(self) -> bool {
        self.first != self.last
    }

    /// Whether it is a whole number of days.
    pub(super) fn is_of_date(self) -> bool {
        self.last <= Field::Day
    }

    /// From the most significant.
    pub(super) fn fields(self) -> impl DoubleEndedIterator<Item = Field> {
        use Field::*;
        let between = [Hour, Minute, Second].into_iter();
        let between = between.filter(move |field| self.first < *field && *field < self.last);
        [self.first].into_iter().chain(between).chain(self.is_compound().then_some(self.last))
    }
}

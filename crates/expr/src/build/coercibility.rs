use reckon_types::{Class, DataType};
use serde::{Deserialize, Serialize};

/// How readily a string gives up its collation, numbered as `COERCIBILITY()` does. The lower wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Coercibility {
    /// From `COLLATE`.
    Explicit,
    /// From two collations that tied. Such a string cannot be compared.
    Conflict,
    /// A column, a variable or a cast.
    Implicit,
    /// `USER()`, `VERSION()` and the like.
    System,
    /// A literal or a parameter.
    Literal,
    /// A number, date or time.
    Numeric,
    /// `NULL`.
    Ignorable,
}

impl Coercibility {
    pub(super) fn of(data_type: &DataType, if_string: Self) -> Self {
        match data_type.class() {
            _ if has_collation(data_type) => if_string,
            Class::Null => Self::Ignorable,
            _ => Self::Numeric,
        }
    }

    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Explicit => "EXPLICIT",
            Self::Conflict => "NONE",
            Self::Implicit => "IMPLICIT",
            Self::System => "SYSCONST",
            Self::Literal => "COERCIBLE",
            Self::Numeric => "NUMERIC",
            Self::Ignorable => "IGNORABLE",
        }
    }
}

/// Among strings, a BIT is a binary one.
pub(super) fn has_collation(data_type: &DataType) -> bool {
    data_type.is_textual() || matches!(data_type, DataType::Bit { .. })
}

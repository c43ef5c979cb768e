//! The types of columns and expressions. Their serde form is stored in the catalog.

use std::fmt;

use reckon_collation::Collation;
use serde::{Deserialize, Serialize};

use crate::{Labels, quote};

/// `Display` gives the spelling of `SHOW CREATE TABLE`, without character set or collation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DataType {
    /// The type of the literal `NULL`.
    Null,
    Int {
        size: IntSize,
        unsigned: bool,
    },
    Decimal {
        precision: u8,
        scale: u8,
    },
    Float,
    Double,
    /// `length` counts characters. The binary collation makes it BINARY, VARBINARY or BLOB.
    String {
        kind: StringKind,
        length: u32,
        collation: Collation,
    },
    Date,
    /// `fsp` is the number of digits in the fraction of a second, from 0 to 6.
    DateTime {
        fsp: u8,
    },
    /// In the session's time zone in expressions, and in UTC in the store.
    Timestamp {
        fsp: u8,
    },
    Time {
        fsp: u8,
    },
    /// An unsigned number: 0, or from 1901 to 2155.
    Year,
    /// An unsigned number, whose text is its bytes.
    Bit {
        width: u8,
    },
    /// Held, sorted and computed with as an unsigned number, but otherwise text. See [`Labels`].
    Enum {
        labels: Labels,
        collation: Collation,
    },
    /// Held as an [`Enum`](Self::Enum) is.
    Set {
        labels: Labels,
        collation: Collation,
    },
    /// Its bytes are a [document](crate::json), not text.
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum IntSize {
    Tiny,
    Small,
    Medium,
    Int,
    Big,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StringKind {
    Char,
    VarChar,
    /// Limited in bytes by its size, whatever the type's `length`.
    Text(BlobSize),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum BlobSize {
    Tiny,
    Regular,
    Medium,
    Long,
}

/// Which variant of [`Value`](crate::Value) and of [`Column`](crate::Column) holds a type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    Null,
    Int,
    UInt,
    Double,
    Decimal,
    Bytes,
    DateTime,
    Time,
}

impl IntSize {
    pub const fn bytes(self) -> u32 {
        match self {
            Self::Tiny => 1,
            Self::Small => 2,
            Self::Medium => 3,
            Self::Int => 4,
            Self::Big => 8,
        }
    }

    /// The least and the greatest value.
    pub const fn range(self, unsigned: bool) -> (i128, i128) {
        let values = 1 << (8 * self.bytes());
        if unsigned { (0, values - 1) } else { (-values / 2, values / 2 - 1) }
    }

    /// How many decimal digits the greatest value has.
    pub const fn digits(self, unsigned: bool) -> u8 {
        self.range(unsigned).1.ilog10() as u8 + 1
    }
}

impl BlobSize {
    pub const fn max_bytes(self) -> u32 {
        match self {
            Self::Tiny => 0xFF,
            Self::Regular => 0xFFFF,
            Self::Medium => 0xFF_FFFF,
            Self::Long => u32::MAX,
        }
    }

    /// The smallest size that holds `bytes`, or else the largest.
    pub fn holding(bytes: u64) -> Self {
        let sizes = [Self::Tiny, Self::Regular, Self::Medium];
        sizes.into_iter().find(|size| bytes <= size.max_bytes().into()).unwrap_or(Self::Long)
    }
}

impl DataType {
    pub const INT: Self = Self::Int { size: IntSize::Int, unsigned: false };
    pub const BIGINT: Self = Self::Int { size: IntSize::Big, unsigned: false };
    pub const BIGINT_UNSIGNED: Self = Self::Int { size: IntSize::Big, unsigned: true };
    pub const TEXT: Self = Self::text(BlobSize::Regular, Collation::DEFAULT);
    /// What JSON is where a string is wanted.
    pub const JSON_TEXT: Self = Self::text(BlobSize::Long, Collation::Utf8mb4Bin);

    pub const fn varchar(length: u32) -> Self {
        Self::String { kind: StringKind::VarChar, length, collation: Collation::DEFAULT }
    }

    pub const fn varbinary(length: u32) -> Self {
        Self::String { kind: StringKind::VarChar, length, collation: Collation::Binary }
    }

    /// One of the TEXT types or, with the binary collation, of the BLOB types.
    pub const fn text(size: BlobSize, collation: Collation) -> Self {
        Self::String { kind: StringKind::Text(size), length: size.max_bytes(), collation }
    }

    #[inline]
    pub const fn class(&self) -> Class {
        match self {
            Self::Null => Class::Null,
            Self::Int { unsigned: false, .. } => Class::Int,
            Self::Int { unsigned: true, .. } => Class::UInt,
            Self::Decimal { .. } => Class::Decimal,
            Self::Float | Self::Double => Class::Double,
            Self::Year | Self::Bit { .. } | Self::Enum { .. } | Self::Set { .. } => Class::UInt,
            Self::String { .. } | Self::Json => Class::Bytes,
            Self::Date | Self::DateTime { .. } | Self::Timestamp { .. } => Class::DateTime,
            Self::Time { .. } => Class::Time,
        }
    }

    /// Binary for whatever is not a string, as in MySQL.
    #[inline]
    pub const fn collation(&self) -> Collation {
        match self {
            Self::String { collation, .. }
            | Self::Enum { collation, .. }
            | Self::Set { collation, .. } => *collation,
            Self::Json => Collation::Utf8mb4Bin,
            _ => Collation::Binary,
        }
    }

    pub const fn is_numeric(&self) -> bool {
        matches!(self.class(), Class::Int | Class::UInt | Class::Decimal | Class::Double)
            && !self.is_textual()
    }

    /// Whether MySQL takes it for a string, however it is held.
    pub const fn is_textual(&self) -> bool {
        matches!(self, Self::String { .. } | Self::Enum { .. } | Self::Set { .. } | Self::Json)
    }

    /// The members of an ENUM or a SET.
    pub const fn labels(&self) -> Option<&Labels> {
        match self {
            Self::Enum { labels, .. } | Self::Set { labels, .. } => Some(labels),
            _ => None,
        }
    }

    pub const fn is_temporal(&self) -> bool {
        matches!(self.class(), Class::DateTime | Class::Time)
    }

    /// The fixed number of digits after the point: a decimal's scale, a temporal's `fsp`, else 0.
    pub const fn scale(&self) -> u8 {
        match *self {
            Self::Decimal { scale, .. } => scale,
            Self::DateTime { fsp } | Self::Timestamp { fsp } | Self::Time { fsp } => fsp,
            _ => 0,
        }
    }

    /// The most characters that a value prints as, by MySQL's reckoning.
    pub fn display_length(&self) -> u32 {
        let fraction = u32::from(self.scale()) + u32::from(self.scale() > 0);
        match *self {
            Self::Null => 0,
            Self::Int { size: IntSize::Medium, unsigned: false } => 9,
            Self::Int { size, unsigned } => u32::from(size.digits(unsigned)) + u32::from(!unsigned),
            Self::Decimal { precision, scale } => u32::from(precision) + u32::from(scale > 0) + 1,
            Self::Float => 12,
            Self::Double => 22,
            Self::String { length, .. } => length,
            Self::Date | Self::Time { .. } => 10 + fraction,
            Self::DateTime { .. } | Self::Timestamp { .. } => 19 + fraction,
            Self::Year => 4,
            Self::Bit { width } => width.into(),
            Self::Enum { ref labels, collation } => {
                labels.lengths(collation.charset()).max().unwrap_or(0)
            }
            Self::Set { ref labels, collation } => {
                labels.lengths(collation.charset()).reduce(|sum, next| sum + 1 + next).unwrap_or(0)
            }
            Self::Json => u32::MAX,
        }
    }

    /// The bare name, as in `information_schema.columns.data_type`.
    pub fn name(&self) -> &'static str {
        match *self {
            Self::Null => "binary",
            Self::Int { size: IntSize::Tiny, .. } => "tinyint",
            Self::Int { size: IntSize::Small, .. } => "smallint",
            Self::Int { size: IntSize::Medium, .. } => "mediumint",
            Self::Int { size: IntSize::Int, .. } => "int",
            Self::Int { size: IntSize::Big, .. } => "bigint",
            Self::Decimal { .. } => "decimal",
            Self::Float => "float",
            Self::Double => "double",
            Self::String { kind, collation, .. } => {
                let (text, binary) = match kind {
                    StringKind::Char => ("char", "binary"),
                    StringKind::VarChar => ("varchar", "varbinary"),
                    StringKind::Text(BlobSize::Tiny) => ("tinytext", "tinyblob"),
                    StringKind::Text(BlobSize::Regular) => ("text", "blob"),
                    StringKind::Text(BlobSize::Medium) => ("mediumtext", "mediumblob"),
                    StringKind::Text(BlobSize::Long) => ("longtext", "longblob"),
                };
                if collation == Collation::Binary { binary } else { text }
            }
            Self::Date => "date",
            Self::DateTime { .. } => "datetime",
            Self::Timestamp { .. } => "timestamp",
            Self::Time { .. } => "time",
            Self::Year => "year",
            Self::Bit { .. } => "bit",
            Self::Enum { .. } => "enum",
            Self::Set { .. } => "set",
            Self::Json => "json",
        }
    }
}

impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        match *self {
            Self::Null => f.write_str("(0)"),
            Self::Int { unsigned: true, .. } => f.write_str(" unsigned"),
            Self::Decimal { precision, scale } => write!(f, "({precision},{scale})"),
            Self::String { kind: StringKind::Char | StringKind::VarChar, length, .. } => {
                write!(f, "({length})")
            }
            Self::Bit { width } => write!(f, "({width})"),
            Self::Enum { ref labels, .. } | Self::Set { ref labels, .. } => {
                let quoted = labels.iter().map(|label| quote(&String::from_utf8_lossy(label)));
                write!(f, "({})", Vec::from_iter(quoted).join(","))
            }
            _ if self.scale() > 0 => write!(f, "({})", self.scale()),
            _ => Ok(()),
        }
    }
}

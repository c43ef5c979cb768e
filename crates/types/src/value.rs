//! One cell.

use std::cmp::Ordering;

use reckon_collation::Collation;
use serde::{Deserialize, Serialize};

use crate::json::Json;
use crate::{Class, DataType, DateTime, Decimal, StringKind, Time, TimeZone};

/// A value's variant matches the [`Class`] of its type, unless it is NULL.
///
/// `==` knows no collation and holds between two NULLs. SQL's order is [`Value::compare`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Value {
    #[default]
    Null,
    Int(i64),
    UInt(u64),
    Double(f64),
    Decimal(Decimal),
    /// UTF-8, unless the type's collation is binary.
    Bytes(Vec<u8>),
    DateTime(DateTime),
    Time(Time),
}

impl Value {
    #[inline]
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn class(&self) -> Class {
        match self {
            Self::Null => Class::Null,
            Self::Int(_) => Class::Int,
            Self::UInt(_) => Class::UInt,
            Self::Double(_) => Class::Double,
            Self::Decimal(_) => Class::Decimal,
            Self::Bytes(_) => Class::Bytes,
            Self::DateTime(_) => Class::DateTime,
            Self::Time(_) => Class::Time,
        }
    }

    /// The value of a signed or unsigned integer. Nothing is converted.
    #[inline]
    pub fn as_integer(&self) -> Option<i128> {
        match *self {
            Self::Int(value) => Some(value.into()),
            Self::UInt(value) => Some(value.into()),
            _ => None,
        }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        match self {
            Self::Bytes(bytes) => Some(bytes),
            _ => None,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Bytes(bytes) => bytes.capacity(),
            _ => 0,
        }
    }

    /// Orders two values of one class, or two integers. NULL comes first.
    pub fn compare(&self, other: &Self, collation: Collation) -> Ordering {
        match (self, other) {
            (Self::Int(a), Self::Int(b)) => a.cmp(b),
            (Self::Int(_) | Self::UInt(_), Self::Int(_) | Self::UInt(_)) => {
                self.as_integer().cmp(&other.as_integer())
            }
            // Adding zero turns -0 into 0.
            (Self::Double(a), Self::Double(b)) => (a + 0.0).total_cmp(&(b + 0.0)),
            (Self::Decimal(a), Self::Decimal(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => collation.compare(a, b),
            (Self::DateTime(a), Self::DateTime(b)) => a.cmp(b),
            (Self::Time(a), Self::Time(b)) => a.cmp(b),
            _ => (self.class() as u8).cmp(&(other.class() as u8)),
        }
    }

    /// A TIMESTAMP in `zone` as the store holds it.
    pub fn to_utc(&self, zone: &TimeZone) -> Self {
        match self {
            Self::DateTime(local) => local.to_utc(zone).into(),
            other => other.clone(),
        }
    }

    /// A stored TIMESTAMP as a session in `zone` sees it.
    pub fn from_utc(&self, zone: &TimeZone) -> Self {
        match self {
            Self::DateTime(utc) => utc.from_utc(zone).into(),
            other => other.clone(),
        }
    }
}

macro_rules! value_from {
    ($($source:ty => $variant:ident),* $(,)?) => {$(
        impl From<$source> for Value {
            #[inline]
            fn from(value: $source) -> Self {
                Self::$variant(value.into())
            }
        }
    )*};
}

value_from! {
    bool => Int, i32 => Int, i64 => Int, u32 => UInt, u64 => UInt, f64 => Double,
    Decimal => Decimal, DateTime => DateTime, Time => Time,
    &str => Bytes, String => Bytes, &[u8] => Bytes, Vec<u8> => Bytes,
}

impl<T: Into<Value>> From<Option<T>> for Value {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Null, Into::into)
    }
}

impl DataType {
    /// The implicit default of a NOT NULL column.
    pub fn zero(&self) -> Value {
        match *self {
            Self::Null => Value::Null,
            Self::Int { unsigned: false, .. } => Value::Int(0),
            Self::Int { unsigned: true, .. } => Value::UInt(0),
            Self::Decimal { scale, .. } => Value::Decimal(Decimal::from_i128(0, scale)),
            Self::Float | Self::Double => Value::Double(0.0),
            Self::String { kind: StringKind::Char, length, collation: Collation::Binary } => {
                Value::Bytes(vec![0; length as usize])
            }
            Self::String { .. } => Value::Bytes(Vec::new()),
            Self::Date | Self::DateTime { .. } | Self::Timestamp { .. } => {
                Value::DateTime(DateTime::ZERO)
            }
            Self::Time { .. } => Value::Time(Time::ZERO),
            Self::Year | Self::Bit { .. } | Self::Set { .. } => Value::UInt(0),
            Self::Enum { .. } => Value::UInt(1),
            Self::Json => Json::document_of(&Value::Null, self).into_owned().into(),
        }
    }
}

//! The types that a function's body can return.

use reckon_error::Result;
use reckon_types::{DataType, DateTime, Decimal, Time, Value};

use super::{Call, CallSite};

pub(crate) trait Output {
    const NULLABLE: bool = false;
    const BOOLEAN: bool = false;

    fn default_type(site: &CallSite) -> DataType;
    /// Fails with 1690 if the result does not fit the call's type.
    fn into_value(self, call: &Call) -> Result<Value>;
}

macro_rules! outputs {
    ($($type:ty: |$site:pat_param| $data_type:expr;)*) => {$(
        impl Output for $type {
            fn default_type($site: &CallSite) -> DataType {
                $data_type
            }

            #[inline]
            fn into_value(self, _: &Call) -> Result<Value> {
                Ok(self.into())
            }
        }
    )*};
}

outputs! {
    i64: |_| DataType::BIGINT;
    u64: |_| DataType::BIGINT_UNSIGNED;
    Vec<u8>: |site| site.text(site.chars(0));
    String: |site| site.text(site.chars(0));
    DateTime: |_| DataType::DateTime { fsp: 0 };
    Time: |_| DataType::Time { fsp: 0 };
    Value: |site| site.args[0].data_type.clone();
}

impl Output for bool {
    const BOOLEAN: bool = true;

    fn default_type(_: &CallSite) -> DataType {
        DataType::BIGINT
    }

    #[inline]
    fn into_value(self, _: &Call) -> Result<Value> {
        Ok(self.into())
    }
}

/// An exact integer, unsigned if the first argument is.
impl Output for i128 {
    fn default_type(site: &CallSite) -> DataType {
        crate::build::integer_type(site.args[0].is_unsigned())
    }

    #[inline]
    fn into_value(self, call: &Call) -> Result<Value> {
        let value = match call.data_type {
            DataType::Int { unsigned: true, .. } => u64::try_from(self).map(Value::UInt),
            _ => i64::try_from(self).map(Value::Int),
        };
        value.map_err(|_| call.out_of_range())
    }
}

impl Output for f64 {
    fn default_type(_: &CallSite) -> DataType {
        DataType::Double
    }

    #[inline]
    fn into_value(self, call: &Call) -> Result<Value> {
        if self.is_finite() { Ok(self.into()) } else { Err(call.out_of_range()) }
    }
}

/// A whole decimal also serves a call whose type is an integer.
impl Output for Decimal {
    fn default_type(site: &CallSite) -> DataType {
        site.args[0].data_type.clone()
    }

    #[inline]
    fn into_value(self, call: &Call) -> Result<Value> {
        match call.data_type {
            DataType::Int { .. } => self.to_i128().into_value(call),
            _ => Ok(self.into()),
        }
    }
}

impl<T: Output> Output for Option<T> {
    const NULLABLE: bool = true;
    const BOOLEAN: bool = T::BOOLEAN;

    fn default_type(site: &CallSite) -> DataType {
        T::default_type(site)
    }

    #[inline]
    fn into_value(self, call: &Call) -> Result<Value> {
        self.map_or(Ok(Value::Null), |result| result.into_value(call))
    }
}

impl<T: Output> Output for Result<T> {
    const NULLABLE: bool = T::NULLABLE;
    const BOOLEAN: bool = T::BOOLEAN;

    fn default_type(site: &CallSite) -> DataType {
        T::default_type(site)
    }

    #[inline]
    fn into_value(self, call: &Call) -> Result<Value> {
        self?.into_value(call)
    }
}

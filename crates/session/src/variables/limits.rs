//! The kinds of value that limit memory and disk.

use reckon_error::Result;
use reckon_govern::MemorySize;
use reckon_sql::parse_bytes;
use reckon_types::Value;

use super::kinds::{Given, Kind, text_of};

/// Under a lower limit the server could do little but cancel statements.
const LEAST_SERVER_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum OomAction {
    Cancel,
    Log,
}

const ACTION_NAMES: [&str; 2] = ["CANCEL", "LOG"];

impl Kind for OomAction {
    fn parse(given: &mut Given) -> Result<Self> {
        Ok([Self::Cancel, Self::Log][given.choice(&ACTION_NAMES)?])
    }

    fn value(&self) -> Value {
        ACTION_NAMES[*self as usize].into()
    }
}

impl Kind for MemorySize {
    fn parse(given: &mut Given) -> Result<Self> {
        let size = Self::parse(&text_of(given.value)).ok_or_else(|| given.refused())?;
        if size.bytes().is_some_and(|bytes| bytes < LEAST_SERVER_BYTES) {
            given.warning = Some(crate::errors::value_adjusted(given.name, size));
            return Ok(Self::Bytes(LEAST_SERVER_BYTES));
        }
        Ok(size)
    }

    fn value(&self) -> Value {
        self.to_string().into()
    }
}

/// Bytes with an optional unit. Zero means no limit.
#[derive(Clone, Copy)]
pub(crate) struct DiskSize(pub(super) u64);

impl DiskSize {
    pub(crate) fn bytes(self) -> u64 {
        if self.0 == 0 { u64::MAX } else { self.0 }
    }
}

impl Kind for DiskSize {
    fn parse(given: &mut Given) -> Result<Self> {
        parse_bytes(&text_of(given.value)).map(Self).ok_or_else(|| given.refused())
    }

    fn value(&self) -> Value {
        MemorySize::Bytes(self.0).value()
    }
}

//! Amounts of memory, as people write them.

use std::fmt;

use reckon_sql::{BYTE_UNITS, parse_bytes};

/// A share of the machine or its cgroup, or a number of bytes. Zero of either means no limit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemorySize {
    Percent(u8),
    Bytes(u64),
}

impl MemorySize {
    /// Of the server.
    pub const DEFAULT_LIMIT: Self = Self::Percent(80);

    /// Reads `80%`, or what [`parse_bytes`] does.
    pub fn parse(text: &str) -> Option<Self> {
        match text.trim().strip_suffix('%') {
            Some(share) => {
                share.trim().parse().ok().filter(|share| *share < 100).map(Self::Percent)
            }
            None => parse_bytes(text).map(Self::Bytes),
        }
    }

    pub fn bytes(self) -> Option<u64> {
        let bytes = match self {
            Self::Percent(share) => reckon_meter::machine_memory_bytes() / 100 * u64::from(share),
            Self::Bytes(bytes) => bytes,
        };
        (bytes > 0).then_some(bytes)
    }
}

/// In the largest unit that keeps it exact.
impl fmt::Display for MemorySize {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Percent(share) => write!(f, "{share}%"),
            Self::Bytes(bytes) => {
                match BYTE_UNITS
                    .iter()
                    .find(|(_, shift)| bytes > 0 && bytes.trailing_zeros() >= *shift)
                {
                    Some((unit, shift)) => write!(f, "{}{unit}B", bytes >> shift),
                    None => write!(f, "{bytes}"),
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_units() {
        let sizes = ["100", "2kb", "512 MiB", "4G"].map(parse_bytes);
        assert_eq!(sizes, [100, 2048, 512 << 20, 4 << 30].map(Some));
        assert_eq!(["", "1.5GB", "-1", "99999999TB", "3 MBit"].map(parse_bytes), [None; 5]);
    }

    #[test]
    fn a_size_reads_back_as_it_prints() {
        for text in ["80%", "0", "2GB", "1536MB", "1000"] {
            assert_eq!(MemorySize::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(MemorySize::parse("100%"), None);
    }
}

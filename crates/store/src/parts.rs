//! One commit that is too large to be held whole.

use reckon_error::Result;

use crate::{ReadLimit, WriteBatch};

/// A part ends with the write that reaches this, or sooner.
pub const LARGEST_PART: ReadLimit = ReadLimit { keys: 8192, bytes: 2 << 20 };

/// The writes of one commit, a batch at a time. Each batch's keys lie after those of the one before,
/// and none has preconditions. An error fails the commit.
pub struct Parts<'a> {
    pub batches: &'a mut dyn Iterator<Item = Result<WriteBatch>>,
    /// No less than the length of all keys and values.
    pub most_bytes: u64,
}

impl WriteBatch {
    /// Copies of its writes, as the batches of [`Parts`].
    pub fn parts(&self, size: ReadLimit) -> impl Iterator<Item = Result<Self>> {
        let mut writes = self.iter();
        std::iter::from_fn(move || {
            let mut room = size;
            let mut part = Self::new();
            for (key, value) in writes.by_ref() {
                part.write(key, value);
                if room.spend(key, value.unwrap_or_default()) {
                    break;
                }
            }
            (!part.is_empty()).then_some(Ok(part))
        })
    }
}

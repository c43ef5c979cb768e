//! The members of an ENUM or a SET.
//!
//! An ENUM's value is its member's position, from 1; a bad value is stored as 0, which prints as
//! nothing. A SET's value has a bit for each member, the first lowest.

use std::sync::Arc;

use reckon_collation::{Charset, Collation};
use serde::{Deserialize, Serialize};

/// The members' texts, in the order of their declaration. Cheap to clone.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Labels(Arc<Vec<Vec<u8>>>);

impl Labels {
    pub fn new(labels: Vec<Vec<u8>>) -> Self {
        Self(Arc::new(labels))
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &[u8]> {
        self.0.iter().map(Vec::as_slice)
    }

    /// The position, from 1, of the first that equals `text`.
    pub fn position(&self, text: &[u8], collation: Collation) -> Option<u64> {
        let exact = self.iter().position(|label| label == text);
        let equal = || self.iter().position(|label| collation.compare(label, text).is_eq());
        exact.or_else(equal).map(|at| at as u64 + 1)
    }

    /// One that equals another.
    pub fn repeated(&self, collation: Collation) -> Option<&[u8]> {
        let mut sorted: Vec<_> = self.iter().collect();
        sorted.sort_by(|a, b| collation.compare(a, b));
        let is_same = |pair: &&[&[u8]]| collation.compare(pair[0], pair[1]).is_eq();
        sorted.windows(2).find(is_same).map(|pair| pair[0])
    }

    pub(crate) fn at(&self, position: u64) -> &[u8] {
        self.0.get((position as usize).wrapping_sub(1)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn write_set(&self, bits: u64, out: &mut Vec<u8>) {
        let start = out.len();
        for (_, label) in (0..u64::BITS).zip(self.iter()).filter(|(bit, _)| bits >> bit & 1 == 1) {
            out.extend((out.len() > start).then_some(b','));
            out.extend_from_slice(label);
        }
    }

    pub(crate) fn lengths(&self, charset: Charset) -> impl Iterator<Item = u32> {
        self.iter().map(move |label| charset.char_count(label) as u32)
    }
}

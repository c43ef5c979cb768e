//! Which way a scan goes.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Direction {
    Forward,
    Backward,
}

impl Direction {
    /// The next item in this direction, of items that ascend.
    #[inline]
    pub fn next<I: DoubleEndedIterator>(self, ascending: &mut I) -> Option<I::Item> {
        match self {
            Self::Forward => ascending.next(),
            Self::Backward => ascending.next_back(),
        }
    }
}

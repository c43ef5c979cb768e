//! How each collation weighs text, and the order that follows from the weights.

use std::cmp::Ordering;
use std::slice;

use crate::Collation;
use crate::simple::{self, ByteWeights};
use crate::uca::{self, Level};
use crate::utf8::skip_common_prefix;

#[derive(Clone, Copy)]
pub(crate) enum Scheme {
    /// Each byte is its own weight. UTF-8 sorts by code point that way.
    Bytes,
    /// One 8-bit weight a character.
    Latin1(&'static ByteWeights),
    /// One 16-bit weight a character.
    General,
    /// Any number of 16-bit weights a character, level by level.
    Uca(&'static [Level]),
}

impl Collation {
    pub(crate) fn scheme(self) -> Scheme {
        use Collation::*;
        match self {
            AsciiBin | Binary | Utf8mb3Bin | Utf8mb4Bin | Utf8mb4_0900Bin => Scheme::Bytes,
            AsciiGeneralCi => Scheme::Latin1(&simple::ASCII_GENERAL),
            Latin1Bin => Scheme::Latin1(&simple::LATIN1_BIN),
            Latin1SwedishCi => Scheme::Latin1(&simple::LATIN1_SWEDISH),
            Utf8mb3GeneralCi | Utf8mb4GeneralCi => Scheme::General,
            Utf8mb3UnicodeCi | Utf8mb4UnicodeCi => Scheme::Uca(slice::from_ref(&uca::UCA_400)),
            Utf8mb3Unicode520Ci | Utf8mb4Unicode520Ci => {
                Scheme::Uca(slice::from_ref(&uca::UCA_520))
            }
            Utf8mb4_0900AiCi => Scheme::Uca(&uca::UCA_900[..1]),
            Utf8mb4_0900AsCi => Scheme::Uca(&uca::UCA_900[..2]),
            Utf8mb4_0900AsCs => Scheme::Uca(&uca::UCA_900),
        }
    }

    /// Orders two texts, without allocating.
    pub fn compare(self, left: &[u8], right: &[u8]) -> Ordering {
        self.scheme().compare(left, right, self.pads())
    }
}

impl Scheme {
    #[inline]
    pub(crate) fn compare(self, left: &[u8], right: &[u8], pads: bool) -> Ordering {
        if matches!(self, Self::Bytes) && !pads {
            return left.cmp(right);
        }
        // No weight depends on a neighbouring character, so a shared start cannot affect the order.
        let (left, right) = skip_common_prefix(left, right);
        match self {
            Self::Bytes => compare_weights(left.iter().copied(), right.iter().copied(), Some(b' ')),
            Self::Latin1(table) => {
                compare_weights(table.weights(left), table.weights(right), pads.then_some(b' '))
            }
            Self::General => compare_weights(
                simple::general_weights(left),
                simple::general_weights(right),
                pads.then_some(b' '.into()),
            ),
            Self::Uca(levels) => levels
                .iter()
                .map(|level| {
                    let padding = pads.then(|| level.space());
                    compare_weights(level.weights(left), level.weights(right), padding)
                })
                .find(|order| order.is_ne())
                .unwrap_or(Ordering::Equal),
        }
    }
}

/// The shorter side goes on with `padding`, or sorts first if there is none.
#[inline]
fn compare_weights<W: Copy + Ord, I: Iterator<Item = W>>(
    mut left: I,
    mut right: I,
    padding: Option<W>,
) -> Ordering {
    loop {
        let order = match (left.next(), right.next()) {
            (None, None) => return Ordering::Equal,
            (left, right) => left.or(padding).cmp(&right.or(padding)),
        };
        if order.is_ne() {
            return order;
        }
    }
}

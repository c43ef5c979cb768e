//! The collations that give each character exactly one weight.

use crate::latin1;
use crate::table::Table;
use crate::utf8::{MALFORMED, code_points, malformed_weight};

/// The weight of each byte of `latin1`, of which `ascii` is the first half.
pub(crate) struct ByteWeights([u8; 256]);

pub(crate) static LATIN1_SWEDISH: ByteWeights =
    ByteWeights(*include_bytes!("../tables/latin1_swedish_ci.bin"));
pub(crate) static LATIN1_BIN: ByteWeights = ByteWeights::in_byte_order(false);
pub(crate) static ASCII_GENERAL: ByteWeights = ByteWeights::in_byte_order(true);

impl ByteWeights {
    const fn in_byte_order(ignore_case: bool) -> Self {
        let mut weights = [0; 256];
        let mut at = 0;
        while at < weights.len() {
            weights[at] = if ignore_case { (at as u8).to_ascii_uppercase() } else { at as u8 };
            at += 1;
        }
        Self(weights)
    }

    /// What `latin1` cannot hold weighs as the `?` that conversion would make of it.
    #[inline]
    pub(crate) fn weight(&self, code: u32) -> u8 {
        self.0[usize::from(latin1::to_byte(code).unwrap_or(b'?'))]
    }

    pub(crate) fn weights(&self, text: &[u8]) -> impl Iterator<Item = u8> {
        code_points(text).map(|code| self.weight(code))
    }
}

/// Each weight less its code point, so that the many unchanged pages are one page of zeros.
static GENERAL_OFFSETS: Table =
    Table::parse(include_bytes!("../tables/general_ci.bin"), 0x1_0000).0;

/// The weight under `utf8mb4_general_ci` and `utf8mb3_general_ci`.
#[inline]
pub(crate) fn general_weight(code: u32) -> u16 {
    match code {
        0..0x80 => u16::from((code as u8).to_ascii_uppercase()),
        0x80..0x1_0000 => GENERAL_OFFSETS.entry(code).wrapping_add(code as u16),
        0x1_0000..MALFORMED => 0xFFFD,
        MALFORMED.. => malformed_weight(code),
    }
}

pub(crate) fn general_weights(text: &[u8]) -> impl Iterator<Item = u16> {
    code_points(text).map(general_weight)
}

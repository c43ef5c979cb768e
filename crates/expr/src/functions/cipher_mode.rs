use std::fmt;

use serde::{Deserialize, Serialize};

/// The `block_encryption_mode` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CipherMode {
    pub(super) key_bits: usize,
    pub(super) chaining: Chaining,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Chaining {
    Ecb,
    Cbc,
    Cfb8,
    Cfb128,
    Ofb,
}

impl CipherMode {
    pub const DEFAULT: Self = Self { key_bits: 128, chaining: Chaining::Ecb };

    /// Reads the likes of `aes-256-cbc`.
    pub fn from_name(name: &str) -> Option<Self> {
        use Chaining::*;
        let modes = [Ecb, Cbc, Cfb8, Cfb128, Ofb]
            .map(|chaining| [128, 192, 256].map(|key_bits| Self { key_bits, chaining }));
        modes.into_iter().flatten().find(|mode| mode.to_string().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for CipherMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("aes-{}-{:?}", self.key_bits, self.chaining).to_lowercase())
    }
}

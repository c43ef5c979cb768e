use std::fmt;
use std::str::FromStr;

use reckon_error::{Error, Result};
use sha2::{Digest as _, Sha256};

/// The SHA-256 that identifies a normalized statement or a plan. It prints as lowercase hex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest(pub [u8; 32]);

impl Digest {
    pub fn of(bytes: &[u8]) -> Self {
        Self(Sha256::digest(bytes).into())
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        hex::FromHex::from_hex(text)
            .map(Self)
            .map_err(|_| reckon_error::wrong_arguments("digest: 64 hexadecimal digits expected"))
    }
}

//! Passwords, hashed as MySQL's two plugins hash them. Every comparison takes constant time.

use std::sync::Arc;

use aws_lc_rs::constant_time::verify_slices_are_equal;
use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use parking_lot::Mutex;
use reckon_error::{Result, internal};

use crate::errors;
use crate::sha_crypt::{ALPHABET, TEXT_BYTES, sha_crypt, sha256};

/// MySQL's limit. The work of hashing grows with the square of the length.
const MAX_PASSWORD_BYTES: usize = 256;
const SALT_BYTES: usize = 20;
const THOUSANDS_OF_ROUNDS: u32 = 5;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Plugin {
    #[default]
    CachingSha2,
    Native,
}

impl Plugin {
    pub(crate) fn named(name: &str) -> Result<Self> {
        let found = [Self::CachingSha2, Self::Native].into_iter().find(|it| it.name() == name);
        found.ok_or_else(|| errors::unknown_plugin(name))
    }

    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::CachingSha2 => "caching_sha2_password",
            Self::Native => "mysql_native_password",
        }
    }
}

#[derive(Clone, Default)]
pub(crate) struct Credential {
    pub(crate) plugin: Plugin,
    /// MySQL's `authentication_string`. It is empty if there is no password.
    pub(crate) hash: String,
    /// The password's double SHA-256, once a login has shown it. It is quick to check and so also
    /// to guess at, which is why it is never stored.
    cached: Arc<Mutex<Option<[u8; 32]>>>,
}

impl Credential {
    pub(crate) fn from_password(plugin: Plugin, password: &[u8]) -> Result<Self> {
        if password.len() > MAX_PASSWORD_BYTES {
            return Err(errors::password_too_long(MAX_PASSWORD_BYTES));
        }
        let hash = match plugin {
            _ if password.is_empty() => Vec::new(),
            Plugin::Native => native_hash(&sha1(password)).into_bytes(),
            Plugin::CachingSha2 => {
                let mut salt = [0; SALT_BYTES];
                getrandom::fill(&mut salt).map_err(internal)?;
                let salt = salt.map(|byte| ALPHABET[usize::from(byte % 64)]);
                let text = sha_crypt(password, &salt, THOUSANDS_OF_ROUNDS * 1000);
                [format!("$A${THOUSANDS_OF_ROUNDS:03X}$").as_bytes(), &salt, &text].concat()
            }
        };
        Self::from_hash(plugin, hash)
    }

    pub(crate) fn from_hash(plugin: Plugin, hash: Vec<u8>) -> Result<Self> {
        let hash = String::from_utf8(hash).map_err(|_| errors::bad_hash())?;
        let is_valid = match plugin {
            Plugin::Native => native_digest(&hash).is_some(),
            Plugin::CachingSha2 => sha2_parts(&hash).is_some(),
        };
        if !is_valid && !hash.is_empty() {
            return Err(errors::bad_hash());
        }
        Ok(Self { plugin, hash, cached: Arc::default() })
    }

    /// One that no password fits, and that takes as long to check as any other.
    pub(crate) fn decoy(plugin: Plugin) -> Self {
        let hash = match plugin {
            Plugin::Native => format!("*{:040}", 0),
            Plugin::CachingSha2 => {
                format!("$A${THOUSANDS_OF_ROUNDS:03X}${}", "-".repeat(SALT_BYTES + TEXT_BYTES))
            }
        };
        Self { plugin, hash, cached: Arc::default() }
    }

    /// A scramble is the password's digest, masked by the digest of that digest's digest and the nonce.
    pub(crate) fn accepts_scramble(&self, nonce: &[u8], scramble: &[u8]) -> bool {
        let unmask = |mask: &[u8]| -> Vec<u8> {
            let fits = scramble.len() == mask.len();
            scramble.iter().zip(mask).filter(|_| fits).map(|(a, b)| a ^ b).collect()
        };
        match self.plugin {
            Plugin::Native => native_digest(&self.hash).is_some_and(|twice| {
                same(&sha1(&unmask(&sha1(&[nonce, &twice].concat()))), &twice)
            }),
            Plugin::CachingSha2 => {
                let twice = self.cached.lock().unwrap_or_default();
                same(&sha256([&unmask(&sha256([&twice, nonce]))[..]]), &twice)
            }
        }
    }

    pub(crate) fn accepts_password(&self, password: &[u8]) -> bool {
        if self.hash.is_empty() || password.is_empty() || password.len() > MAX_PASSWORD_BYTES {
            return self.hash.is_empty() && password.is_empty();
        }
        let Some((rounds, salt, text)) = sha2_parts(&self.hash) else {
            return native_digest(&self.hash).is_some_and(|it| same(&sha1(&sha1(password)), &it));
        };
        let twice = sha256([&sha256([password])[..]]);
        let cached = self.cached.lock().unwrap_or_default();
        let is_right = same(&twice, &cached) || same(&sha_crypt(password, salt, rounds), text);
        if is_right {
            *self.cached.lock() = Some(twice);
        }
        is_right
    }

    pub(crate) fn forget_cached(&self) {
        *self.cached.lock() = None;
    }
}

fn same(a: &[u8], b: &[u8]) -> bool {
    verify_slices_are_equal(a, b).is_ok()
}

fn sha1(bytes: &[u8]) -> Vec<u8> {
    digest(&SHA1_FOR_LEGACY_USE_ONLY, bytes).as_ref().to_vec()
}

fn native_hash(once: &[u8]) -> String {
    format!("*{}", hex::encode_upper(sha1(once)))
}

/// The double SHA-1 in `*` and 40 hexadecimal digits.
fn native_digest(hash: &str) -> Option<Vec<u8>> {
    let digits = hash.strip_prefix('*').filter(|digits| digits.len() == 40)?;
    hex::decode(digits).ok()
}

/// The rounds, the salt and the digest in `$A$005$` and 63 more bytes.
fn sha2_parts(hash: &str) -> Option<(u32, &[u8], &[u8])> {
    let (thousands, rest) = hash.strip_prefix("$A$")?.split_at_checked(3)?;
    let (salt, text) = rest.strip_prefix('$')?.as_bytes().split_at_checked(SALT_BYTES)?;
    let thousands = u32::from_str_radix(thousands, 16).ok()?;
    (text.len() == TEXT_BYTES && thousands > 0).then_some((thousands * 1000, salt, text))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_that_mysql_made_accept_only_their_password() {
        let sha2 = "$A$005$\x1d\x11Dyb[\x1ad 2Fip\x1e0%\x16\x04?8spr3k.kYHhfQHg3VBaV47yDHRjIVYPjgAAFqZmeY/47";
        let native = "*14E65567ABDB5135D0CFD9A70B3032C179A49EE7";
        for (plugin, hash) in [(Plugin::CachingSha2, sha2), (Plugin::Native, native)] {
            let credential = Credential::from_hash(plugin, hash.into()).unwrap();
            let accepted = ["Secret", "secret", "secret", "secret\0", ""]
                .map(|password| credential.accepts_password(password.as_bytes()));
            assert_eq!(accepted, [false, true, true, false, false]);
            for scramble in [&[][..], &[0; 20], &[0; 32], &[0; 33]] {
                assert!(!credential.accepts_scramble(&[1; 20], scramble));
            }
            assert!(Credential::from_hash(plugin, hash[1..].into()).is_err());
        }
        assert_eq!(Credential::from_password(Plugin::Native, b"secret").unwrap().hash, native);
    }
}

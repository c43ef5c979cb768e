//! AES, and random bytes for keys.

use std::fmt;

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Aes192, Aes256};
use reckon_error::{Result, internal, unsupported};
use serde::{Deserialize, Serialize};

use super::Registry;
use crate::build::binary_type;
use crate::eval::Cell;
use crate::function::{Call, Omittable, Rest, Volatility};
use crate::{Function, errors};

pub(super) fn register(registry: &mut Registry) {
    for (name, encrypts) in [("AES_ENCRYPT", true), ("AES_DECRYPT", false)] {
        let body =
            move |call: &Call,
                  text: &[u8],
                  key: &[u8],
                  vector: Omittable<Option<&[u8]>>,
                  _: Rest<Cell>| { crypt(call, text, key, vector.0, encrypts) };
        registry.add(
            Function::strict(name, body)
                .prepare(|site| match site.args.len() {
                    ..=3 => Ok(()),
                    _ => Err(unsupported("key derivation in AES_ENCRYPT and AES_DECRYPT")),
                })
                .returns(|site| binary_type(site.args[0].max_bytes() + BLOCK as u64))
                .volatility(Volatility::Statement),
        );
    }
    registry.add(
        Function::strict("RANDOM_BYTES", random_bytes)
            .returns(|_| binary_type(MAX_RANDOM_BYTES))
            .volatility(Volatility::Random),
    );
}

const MAX_RANDOM_BYTES: u64 = 1024;

fn random_bytes(count: u64) -> Result<Vec<u8>> {
    if !(1..=MAX_RANDOM_BYTES).contains(&count) {
        return Err(errors::out_of_range("length", "random_bytes"));
    }
    let mut bytes = vec![0; count as usize];
    getrandom::fill(&mut bytes).map_err(internal)?;
    Ok(bytes)
}

const BLOCK: usize = 16;
type Block = [u8; BLOCK];

/// The `block_encryption_mode` variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CipherMode {
    key_bits: usize,
    chaining: Chaining,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Chaining {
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

fn crypt(
    call: &Call,
    text: &[u8],
    password: &[u8],
    vector: Option<Option<&[u8]>>,
    encrypts: bool,
) -> Result<Option<Vec<u8>>> {
    let CipherMode { key_bits, chaining } = call.cx.cipher_mode;
    let name = call.name.to_ascii_lowercase();
    let vector = match (chaining, vector) {
        (Chaining::Ecb, None) => Block::default(),
        (Chaining::Ecb, Some(_)) => {
            call.cx.warn(errors::option_ignored("IV"));
            Block::default()
        }
        (_, None) => return Err(errors::wrong_argument_count(name)),
        (_, Some(given)) => *given
            .and_then(<[u8]>::first_chunk)
            .ok_or_else(|| errors::short_initialization_vector(name, BLOCK))?,
    };
    if password.len() > key_bits / 8 {
        call.cx.warn(errors::folded_key(key_bits / 8));
    }
    let mut key = vec![0; key_bits / 8];
    for (position, byte) in password.iter().enumerate() {
        key[position % (key_bits / 8)] ^= byte;
    }
    let chain = Chain { chaining, vector, encrypts };
    match key_bits {
        128 => chain.run::<Aes128>(call, &key, text),
        192 => chain.run::<Aes192>(call, &key, text),
        _ => chain.run::<Aes256>(call, &key, text),
    }
}

/// The state that passes from one block to the next.
struct Chain {
    chaining: Chaining,
    vector: Block,
    encrypts: bool,
}

trait Aes:
    KeyInit + BlockCipherEncrypt<BlockSize = aes::cipher::consts::U16> + BlockCipherDecrypt
{
}
impl Aes for Aes128 {}
impl Aes for Aes192 {}
impl Aes for Aes256 {}

impl Chain {
    /// `None` if the text is not something that was encrypted with this key.
    fn run<C: Aes>(mut self, call: &Call, key: &[u8], text: &[u8]) -> Result<Option<Vec<u8>>> {
        let cipher = C::new_from_slice(key).map_err(internal)?;
        let is_padded = matches!(self.chaining, Chaining::Ecb | Chaining::Cbc);
        let mut text = text.to_vec();
        if is_padded && self.encrypts {
            let padding = BLOCK - text.len() % BLOCK;
            text.resize(text.len() + padding, padding as u8);
        }
        if is_padded && !text.len().is_multiple_of(BLOCK) {
            return Ok(None);
        }
        for piece in text.chunks_mut(if self.chaining == Chaining::Cfb8 { 1 } else { BLOCK }) {
            call.cx.check()?;
            match <&mut Block>::try_from(&mut *piece) {
                Ok(block) if is_padded => self.whole_block(&cipher, block),
                _ => self.stream(&cipher, piece),
            }
        }
        Ok(if is_padded && !self.encrypts { without_padding(text) } else { Some(text) })
    }

    fn whole_block(&mut self, cipher: &impl Aes, block: &mut Block) {
        let mut encrypted = *block;
        if self.encrypts {
            xor(block, &self.vector);
            cipher.encrypt_block(block.into());
            encrypted = *block;
        } else {
            cipher.decrypt_block(block.into());
            xor(block, &self.vector);
        }
        if self.chaining == Chaining::Cbc {
            self.vector = encrypted;
        }
    }

    fn stream(&mut self, cipher: &impl Aes, piece: &mut [u8]) {
        let mut mask = self.vector;
        cipher.encrypt_block((&mut mask).into());
        // The encrypted piece is shifted into the vector.
        self.vector.rotate_left(piece.len());
        let tail = &mut self.vector[BLOCK - piece.len()..];
        tail.copy_from_slice(piece);
        xor(piece, &mask);
        if self.encrypts {
            tail.copy_from_slice(piece);
        }
        if self.chaining == Chaining::Ofb {
            self.vector = mask;
        }
    }
}

fn xor(bytes: &mut [u8], mask: &Block) {
    bytes.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
}

fn without_padding(mut text: Vec<u8>) -> Option<Vec<u8>> {
    let padding = *text.last().filter(|count| (1..=BLOCK as u8).contains(count))?;
    let is_sound = text.drain(text.len() - usize::from(padding)..).all(|byte| byte == padding);
    is_sound.then_some(text)
}

//! AES, and random bytes for keys.

use aes::cipher::consts::U16;
use aes::cipher::{
    Array, BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit,
    KeyInit, StreamCipher,
};
use aes::{Aes128, Aes192, Aes256};
use reckon_error::{Result, internal, unsupported};

use super::Registry;
use super::cipher_mode::{Chaining, CipherMode};
use crate::build::binary_type;
use crate::eval::Cell;
use crate::function::{Call, Omittable, Rest, Volatility};
use crate::pacing::STRIDE;
use crate::{Context, Function, errors};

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
        (Chaining::Ecb, None) => [0; BLOCK],
        (Chaining::Ecb, Some(_)) => {
            call.cx.warn(errors::option_ignored("IV"));
            [0; BLOCK]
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
    let is_padded = matches!(chaining, Chaining::Ecb | Chaining::Cbc);
    let mut text = text.to_vec();
    if is_padded && encrypts {
        let padding = BLOCK - text.len() % BLOCK;
        text.resize(text.len() + padding, padding as u8);
    }
    if is_padded && !text.len().is_multiple_of(BLOCK) {
        return Ok(None);
    }
    let run = match key_bits {
        128 => in_place::<Aes128>,
        192 => in_place::<Aes192>,
        _ => in_place::<Aes256>,
    };
    run(&mut text, &key, &vector.into(), encrypts, call.cx)?;
    Ok(if is_padded && !encrypts { without_padding(text) } else { Some(text) })
}

type AesBlock = Array<u8, U16>;

/// For ECB and CBC, `text` must be whole blocks.
fn in_place<Aes>(
    text: &mut [u8],
    key: &[u8],
    vector: &AesBlock,
    encrypts: bool,
    cx: &Context,
) -> Result<()>
where
    Aes: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt,
{
    let aes = Aes::new_from_slice(key).map_err(internal)?;
    match (cx.cipher_mode.chaining, encrypts) {
        (Chaining::Ecb, true) => in_pieces(text, cx, |it| aes.encrypt_blocks(blocks(it))),
        (Chaining::Ecb, false) => in_pieces(text, cx, |it| aes.decrypt_blocks(blocks(it))),
        (Chaining::Cbc, true) => {
            let mut mode = cbc::Encryptor::inner_iv_init(aes, vector);
            in_pieces(text, cx, |it| mode.encrypt_blocks(blocks(it)))
        }
        (Chaining::Cbc, false) => {
            let mut mode = cbc::Decryptor::inner_iv_init(aes, vector);
            in_pieces(text, cx, |it| mode.decrypt_blocks(blocks(it)))
        }
        (Chaining::Cfb8, true) => {
            let mut mode = cfb8::Encryptor::inner_iv_init(aes, vector);
            in_pieces(text, cx, |it| mode.encrypt(it))
        }
        (Chaining::Cfb8, false) => {
            let mut mode = cfb8::Decryptor::inner_iv_init(aes, vector);
            in_pieces(text, cx, |it| mode.decrypt(it))
        }
        (Chaining::Cfb128, true) => {
            let mut mode = cfb_mode::BufEncryptor::inner_iv_init(aes, vector);
            in_pieces(text, cx, |it| mode.encrypt(it))
        }
        (Chaining::Cfb128, false) => {
            let mut mode = cfb_mode::BufDecryptor::inner_iv_init(aes, vector);
            in_pieces(text, cx, |it| mode.decrypt(it))
        }
        (Chaining::Ofb, _) => {
            let mut mode = ofb::Ofb::from_core(ofb::OfbCore::inner_iv_init(aes, vector));
            in_pieces(text, cx, |it| mode.apply_keystream(it))
        }
    }
}

/// Keeps work on a long text stoppable. Every piece but the last is whole blocks.
fn in_pieces(text: &mut [u8], cx: &Context, mut change: impl FnMut(&mut [u8])) -> Result<()> {
    for piece in text.chunks_mut(STRIDE.next_multiple_of(BLOCK)) {
        cx.check()?;
        change(piece);
    }
    Ok(())
}

fn blocks(bytes: &mut [u8]) -> &mut [AesBlock] {
    AesBlock::slice_as_chunks_mut(bytes).0
}

/// `None` if the text is not something that was encrypted with this key.
fn without_padding(mut text: Vec<u8>) -> Option<Vec<u8>> {
    let padding = *text.last().filter(|count| (1..=BLOCK as u8).contains(count))?;
    let is_sound = text.drain(text.len() - usize::from(padding)..).all(|byte| byte == padding);
    is_sound.then_some(text)
}

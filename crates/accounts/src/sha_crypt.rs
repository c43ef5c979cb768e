//! Drepper's SHA-256 crypt. The crates that have it cut the salt to the 16 bytes of its
//! specification, and MySQL uses 20.

use aws_lc_rs::digest::{Context, SHA256};

pub(crate) const ALPHABET: &[u8; 64] =
    b"./0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";
pub(crate) const TEXT_BYTES: usize = 43;
/// The digest's bytes in the order that they are written, three to four characters.
const ORDER: [usize; 32] = [
    0, 10, 20, 21, 1, 11, 12, 22, 2, 3, 13, 23, 24, 4, 14, 15, 25, 5, 6, 16, 26, 27, 7, 17, 18, 28,
    8, 9, 19, 29, 31, 30,
];

pub(crate) fn sha_crypt(password: &[u8], salt: &[u8], rounds: u32) -> Vec<u8> {
    let stretch = |digest: [u8; 32], length| digest.into_iter().cycle().take(length).collect();
    let alternate = sha256([password, salt, password]);
    let filler: Vec<u8> = stretch(alternate, password.len());
    let length_bits = (0..usize::BITS - password.len().leading_zeros())
        .map(|bit| if password.len() >> bit & 1 == 1 { &alternate } else { password });
    let mut digest = sha256([password, salt, &filler].into_iter().chain(length_bits));

    let password: Vec<u8> = stretch(sha256(vec![password; password.len()]), password.len());
    let salt: Vec<u8> = stretch(sha256(vec![salt; 16 + usize::from(digest[0])]), salt.len());
    for round in 0..rounds {
        let (first, last): (&[u8], &[u8]) =
            if round % 2 == 1 { (&password, &digest) } else { (&digest, &password) };
        let salt: &[u8] = if round % 3 == 0 { &[] } else { &salt };
        let password: &[u8] = if round % 7 == 0 { &[] } else { &password };
        digest = sha256([first, salt, password, last]);
    }

    let characters = |group: &[usize]| {
        let bits = group.iter().fold(0, |bits, &at| bits << 8 | usize::from(digest[at]));
        (0..=group.len()).map(move |sixth| ALPHABET[bits >> (6 * sixth) & 63])
    };
    ORDER.chunks(3).flat_map(characters).collect()
}

pub(crate) fn sha256<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> [u8; 32] {
    let mut context = Context::new(&SHA256);
    parts.into_iter().for_each(|part| context.update(part));
    context.finish().as_ref().try_into().expect("a SHA-256 digest has 32 bytes")
}

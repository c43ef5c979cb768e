//! Hexadecimal, checksums and hashes.

use md5::Md5;
use reckon_error::Result;
use sha1::Sha1;
use sha2::{Digest, Sha224, Sha256, Sha384, Sha512};

use super::Registry;
use crate::function::Call;
use crate::{Function, errors};

pub(super) fn register(registry: &mut Registry) {
    registry.add(
        Function::strict("HEX", |number: u64| format!("{number:X}"))
            .when(|args| args[0].is_number())
            .returns(|site| site.text(16)),
    );
    registry.add(
        Function::strict("HEX", |call: &Call, bytes: &[u8]| {
            call.build_string(bytes.len() * 2, |out| out.extend(hex_digits(bytes, UPPER)))
        })
        .returns(|site| site.text(site.args[0].max_bytes() * 2)),
    );
    registry.add(
        Function::strict("UNHEX", unhex)
            .returns(|site| crate::build::binary_type(site.chars(0).div_ceil(2))),
    );

    registry.add(Function::strict("CRC32", |bytes: &[u8]| u64::from(crc32fast::hash(bytes))));
    registry.add(Function::strict("MD5", hash::<Md5>).returns(|site| site.text(32)));
    registry.add(Function::strict("SHA1", hash::<Sha1>).also(&["SHA"]).returns(|s| s.text(40)));
    registry.add(Function::strict("SHA2", sha2).returns(|site| site.text(128)));
}

const UPPER: &[u8; 16] = b"0123456789ABCDEF";
const LOWER: &[u8; 16] = b"0123456789abcdef";

fn hex_digits(bytes: &[u8], digits: &[u8; 16]) -> impl Iterator<Item = u8> {
    bytes.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|half| digits[usize::from(half)])
}

pub(crate) fn hex(bytes: &[u8]) -> String {
    hex_digits(bytes, UPPER).map(char::from).collect()
}

fn unhex(call: &Call, digits: &[u8]) -> Result<Option<Vec<u8>>> {
    let byte = |pair: &[u8]| {
        pair.iter()
            .try_fold(0, |byte, &half| Some(byte << 4 | char::from(half).to_digit(16)? as u8))
    };
    // An odd digit stands alone at the front.
    match digits.rchunks(2).rev().map(byte).collect() {
        Some(bytes) => Ok(Some(bytes)),
        None => {
            let quoted = format!("'{}'", errors::excerpt(digits));
            call.raise(errors::wrong_value_for_function("string", quoted, "unhex"))
        }
    }
}

fn hash<Algorithm: Digest>(bytes: &[u8]) -> Vec<u8> {
    hex_digits(&Algorithm::digest(bytes), LOWER).collect()
}

fn sha2(call: &Call, bytes: &[u8], bits: i64) -> Option<Vec<u8>> {
    match bits {
        224 => Some(hash::<Sha224>(bytes)),
        0 | 256 => Some(hash::<Sha256>(bytes)),
        384 => Some(hash::<Sha384>(bytes)),
        512 => Some(hash::<Sha512>(bytes)),
        _ => call.warn(errors::wrong_parameters("sha2")),
    }
}

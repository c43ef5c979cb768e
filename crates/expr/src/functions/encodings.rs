//! Bytes as hexadecimal or Base64, and compressed.

use base64::Engine;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use miniz_oxide::deflate::core::{
    CompressorOxide, TDEFLFlush, compress_to_output, create_comp_flags_from_zip_params,
};
use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush, MZStatus};
use reckon_error::Result;

use super::Registry;
use crate::build::binary_type;
use crate::function::{Call, Volatility};
use crate::pacing::STRIDE;
use crate::{Function, errors};

pub(super) fn register(registry: &mut Registry) {
    registry.add(
        Function::strict("HEX", |number: u64| format!("{number:X}"))
            .when(|args| args[0].is_number())
            .returns(|site| site.text(16)),
    );
    registry.add(
        Function::strict("HEX", |call: &Call, bytes: &[u8]| {
            call.build_string(bytes.len() * 2, |out| {
                call.cx
                    .pieces(bytes)
                    .for_each(|piece| out.extend(hex::encode_upper(piece).bytes()));
            })
        })
        .returns(|site| site.text(site.args[0].max_bytes() * 2)),
    );
    registry.add(Function::strict("UNHEX", unhex).returns(|s| binary_type(s.chars(0).div_ceil(2))));

    registry.add(
        Function::strict("TO_BASE64", to_base64)
            .returns(|site| site.text(base64_length(site.args[0].max_bytes()))),
    );
    registry.add(
        Function::strict("FROM_BASE64", from_base64)
            .returns(|site| binary_type(site.args[0].max_bytes() * 3 / 4)),
    );

    registry.add(
        Function::strict("COMPRESS", compress)
            .returns(|site| binary_type(site.args[0].max_bytes() * 6 / 5 + 17)),
    );
    registry.add(
        Function::strict("UNCOMPRESS", uncompress)
            .returns(|_| binary_type(u32::MAX.into()))
            .volatility(Volatility::Statement),
    );
    registry.add(Function::strict("UNCOMPRESSED_LENGTH", |call: &Call, packed: &[u8]| {
        stated_length(call, packed).map(|length| length.unwrap_or(0) as i64)
    }));
}

/// An odd digit stands alone at the front.
fn unhex(call: &Call, digits: &[u8]) -> Result<Option<Vec<u8>>> {
    let (odd, pairs) = digits.split_at(digits.len() % 2);
    let first = odd.first().map(|digit| [b'0', *digit]);
    let mut bytes = Vec::with_capacity(digits.len().div_ceil(2));
    for piece in first.iter().map(|pair| &pair[..]).chain(call.cx.pieces(pairs)) {
        let Ok(decoded) = hex::decode(piece) else { return call.raise(call.wrong_string(digits)) };
        bytes.extend(decoded);
    }
    Ok(Some(bytes))
}

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &base64::alphabet::STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);
/// What one line of 76 characters holds.
const LINE_BYTES: usize = 57;

fn base64_length(bytes: u64) -> u64 {
    bytes.div_ceil(3) * 4 + bytes.saturating_sub(1) / LINE_BYTES as u64
}

fn to_base64(call: &Call, bytes: &[u8]) -> Result<Option<Vec<u8>>> {
    call.build_string(base64_length(bytes.len() as u64) as usize, |out| {
        for line in call.cx.paced(bytes.chunks(LINE_BYTES)) {
            out.extend((!out.is_empty()).then_some(b'\n'));
            out.extend(BASE64.encode(line).bytes());
        }
    })
}

fn from_base64(call: &Call, text: &[u8]) -> Option<Vec<u8>> {
    let dense = call.cx.paced(text.iter().copied()).filter(|byte| !byte.is_ascii_whitespace());
    BASE64.decode(Vec::from_iter(dense)).ok()
}

/// The length in four bytes, and then a zlib stream.
fn compress(call: &Call, bytes: &[u8]) -> Vec<u8> {
    const ZLIB_DEFAULT_LEVEL: i32 = 6;
    if bytes.is_empty() {
        return Vec::new();
    }
    let mut packed = (bytes.len() as u32).to_le_bytes().to_vec();
    let flags = create_comp_flags_from_zip_params(ZLIB_DEFAULT_LEVEL, 1, 0);
    let mut compressor = CompressorOxide::new(flags);
    let pieces = call.cx.pieces(bytes).map(|piece| (piece, TDEFLFlush::None));
    for (piece, flush) in pieces.chain([(&[][..], TDEFLFlush::Finish)]) {
        compress_to_output(&mut compressor, piece, flush, |output| {
            packed.extend_from_slice(output);
            true
        });
    }
    // A CHAR column would lose a trailing space.
    packed.extend(packed.ends_with(b" ").then_some(b'.'));
    packed
}

fn stated_length(call: &Call, packed: &[u8]) -> Result<Option<usize>> {
    match packed.split_first_chunk() {
        Some((length, [_, ..])) => Ok(Some(u32::from_le_bytes(*length) as usize & 0x3FFF_FFFF)),
        _ if packed.is_empty() => Ok(Some(0)),
        _ => call.raise(errors::corrupt_compression()),
    }
}

fn uncompress(call: &Call, packed: &[u8]) -> Result<Option<Vec<u8>>> {
    let Some(length) = stated_length(call, packed)? else { return Ok(None) };
    let Some(mut stream) = packed.get(4..) else { return Ok(Some(Vec::new())) };
    if length > call.cx.max_string_bytes {
        return call.raise(errors::uncompressed_too_long(call.cx.max_string_bytes));
    }
    let mut state = InflateState::new_boxed(DataFormat::Zlib);
    let mut bytes = Vec::new();
    let mut piece = vec![0; STRIDE];
    loop {
        call.cx.reserve(bytes.len())?;
        let step = inflate(&mut state, stream, &mut piece, MZFlush::None);
        stream = &stream[step.bytes_consumed..];
        bytes.extend_from_slice(&piece[..step.bytes_written]);
        match step.status {
            _ if bytes.len() > length => return call.raise(errors::uncompressed_length_wrong()),
            Ok(MZStatus::StreamEnd) => return Ok(Some(bytes)),
            Ok(_) if step.bytes_consumed + step.bytes_written > 0 => {}
            _ => return call.raise(errors::corrupt_compression()),
        }
    }
}

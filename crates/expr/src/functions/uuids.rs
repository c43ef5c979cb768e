//! Identifiers that are unique without a table to count in.

use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

use jiff::Timestamp;
use reckon_collation::Collation;
use reckon_error::Result;

use super::Registry;
use crate::build::{binary_type, text_type};
use crate::function::{Omittable, Volatility};
use crate::{Function, errors};

pub(super) fn register(registry: &mut Registry) {
    registry.add(
        Function::strict("UUID", || spell(&next_uuid()))
            .returns(|_| text_type(36, Collation::Utf8mb3GeneralCi))
            .volatility(Volatility::Random),
    );
    registry.add(Function::strict("UUID_SHORT", next_short).volatility(Volatility::Random));
    registry.add(Function::strict("IS_UUID", |text: &[u8]| parse(text).is_some()));
    registry.add(Function::strict("UUID_TO_BIN", to_bytes).returns(|_| binary_type(16)));
    registry.add(Function::strict("BIN_TO_UUID", from_bytes).returns(|site| site.text(36)));
}

/// Version 1: a time in tenths of a microsecond, and a node that is drawn when the server starts.
fn next_uuid() -> [u8; 16] {
    const TICKS_FROM_1582_TO_1970: u64 = 0x01B2_1DD2_1381_4000;
    const VARIANT_AND_RANDOM_NODE: u64 = 1 << 63 | 1 << 40;
    static NODE: LazyLock<u64> = LazyLock::new(|| fastrand::u64(..) >> 2 | VARIANT_AND_RANDOM_NODE);
    static LAST: AtomicU64 = AtomicU64::new(0);

    let now = (Timestamp::now().as_nanosecond() / 100) as u64 + TICKS_FROM_1582_TO_1970;
    LAST.fetch_max(now, Ordering::Relaxed);
    let ticks = LAST.fetch_add(1, Ordering::Relaxed);
    let time = ticks << 32 | (ticks >> 32 & 0xFFFF) << 16 | 1 << 12 | ticks >> 48;
    (u128::from(time) << 64 | u128::from(*NODE)).to_be_bytes()
}

/// Counts on from the second of its first use.
fn next_short() -> u64 {
    static NEXT: LazyLock<AtomicU64> = LazyLock::new(|| {
        AtomicU64::new(1 << 56 | Timestamp::now().as_second().unsigned_abs() << 24)
    });
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn spell(bytes: &[u8]) -> Vec<u8> {
    [0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-").into_bytes()
}

/// Reads 32 digits, or the usual groups, which may stand in braces.
fn parse(text: &[u8]) -> Option<Vec<u8>> {
    let grouped = match text {
        _ if text.len() == 32 => return hex::decode(text).ok(),
        [b'{', inner @ .., b'}'] => inner,
        _ => text,
    };
    let groups = grouped.split(|byte| *byte == b'-');
    let is_sound = groups.clone().map(<[u8]>::len).eq([8, 4, 4, 4, 12]);
    is_sound.then(|| hex::decode(groups.collect::<Vec<_>>().concat()).ok())?
}

/// Swapping puts the slowest part of the time first, so that keys arrive in order.
fn to_bytes(text: &[u8], Omittable(swaps): Omittable<Option<bool>>) -> Result<Vec<u8>> {
    let bytes = parse(text).ok_or_else(|| wrong_uuid(text, "uuid_to_bin"))?;
    Ok(match swaps.flatten() {
        Some(true) => [&bytes[6..8], &bytes[4..6], &bytes[..4], &bytes[8..]].concat(),
        _ => bytes,
    })
}

fn from_bytes(bytes: &[u8], Omittable(swaps): Omittable<Option<bool>>) -> Result<Vec<u8>> {
    match (bytes.len(), swaps.flatten()) {
        (16, Some(true)) => {
            Ok(spell(&[&bytes[4..8], &bytes[2..4], &bytes[..2], &bytes[8..]].concat()))
        }
        (16, _) => Ok(spell(bytes)),
        _ => Err(wrong_uuid(bytes, "bin_to_uuid")),
    }
}

fn wrong_uuid(given: &[u8], function: &str) -> reckon_error::Error {
    errors::wrong_value_for_function("string", errors::excerpt(given), function)
}

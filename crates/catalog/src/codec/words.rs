//! Reads back the fixed-width values that [`reckon_types::key`] writes.

use reckon_error::{Result, corrupt};

/// Takes one integer or packed time off the front of `key`. `None` is NULL.
#[inline]
pub(super) fn read(key: &mut &[u8], descending: bool, signed: bool) -> Result<Option<i64>> {
    let flip = if descending { u64::MAX } else { 0 };
    let (marker, rest) = key.split_first().ok_or_else(|| corrupt("a key"))?;
    if *marker == flip as u8 {
        *key = rest;
        return Ok(None);
    }
    let (word, rest) = rest.split_first_chunk().ok_or_else(|| corrupt("a key"))?;
    *key = rest;
    Ok(Some((u64::from_be_bytes(*word) ^ flip ^ (u64::from(signed) << 63)) as i64))
}

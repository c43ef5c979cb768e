//! `JSON_STORAGE_SIZE`: the room that a document takes in MySQL's format, which is not ours.

use reckon_types::json::Json;

use super::find::Node;

pub(super) fn storage_size(root: Node) -> usize {
    1 + body_size(root)
}

fn body_size(node: Node) -> usize {
    let counted = |bytes: usize| bytes + bytes.max(1).ilog2() as usize / 7 + 1;
    let packed = |digits: u8| usize::from(digits / 9 * 4 + (digits % 9).div_ceil(2));
    match node.value {
        Json::Null | Json::Bool(_) => 1,
        Json::Int(number) if i16::try_from(number).is_ok() => 2,
        Json::UInt(number) if u16::try_from(number).is_ok() => 2,
        Json::Int(number) if i32::try_from(number).is_ok() => 4,
        Json::UInt(number) if u32::try_from(number).is_ok() => 4,
        Json::Int(_) | Json::UInt(_) | Json::Double(_) => 8,
        Json::String(text) => counted(text.len()),
        Json::Opaque(_, bytes) => 1 + counted(bytes.len()),
        Json::Decimal(number) => {
            4 + packed(number.integer_digits().max(1)) + packed(number.scale())
        }
        Json::Date(_) | Json::DateTime(_) | Json::Timestamp(_) | Json::Time(_) => 10,
        Json::Array(_) | Json::Object(_) => {
            // With offsets of two bytes, and of four.
            let mut sizes = [(2, 4), (4, 8)];
            for (key, child @ Node { value, .. }) in node.children() {
                let body = body_size(child);
                let is_word =
                    matches!(value, Json::Null | Json::Bool(_) | Json::Int(_) | Json::UInt(_));
                for (offset, size) in &mut sizes {
                    *size += key.map_or(0, |key| *offset + 2 + key.len()) + 1 + *offset;
                    *size += if is_word && body <= *offset { 0 } else { body };
                }
            }
            let [(_, small), (_, large)] = sizes;
            if small <= u16::MAX.into() { small } else { large }
        }
    }
}

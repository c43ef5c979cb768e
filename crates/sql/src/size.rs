//! Amounts of bytes, as hints and settings write them.

/// Each unit's letter, and the power of two that it stands for. The largest comes first.
pub const BYTE_UNITS: [(&str, u32); 4] = [("T", 40), ("G", 30), ("M", 20), ("K", 10)];

/// A whole number with an optional unit. As in MySQL, each unit is 1024 of the one before.
pub fn parse_bytes(text: &str) -> Option<u64> {
    let text = text.trim().to_ascii_uppercase();
    let (digits, unit) =
        text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
    let is_spelled =
        |letter: &str| matches!(unit.trim().strip_prefix(letter), Some("" | "B" | "IB"));
    let shift = match unit.trim() {
        "" | "B" => 0,
        _ => BYTE_UNITS.iter().find(|(letter, _)| is_spelled(letter))?.1,
    };
    digits.parse::<u64>().ok()?.checked_mul(1 << shift)
}

//! Literals, and the types of casts.

use crate::ast::{Literal, TemporalKind, TypeKind, TypeName};

pub(super) fn print(literal: &Literal) -> String {
    match literal {
        Literal::Null => "NULL".into(),
        Literal::Bool(truth) => truth.to_string(),
        Literal::Integer(number) => number.to_string(),
        Literal::Decimal(digits) if digits.starts_with('.') => format!("0{digits}"),
        Literal::Decimal(digits) => digits.clone(),
        Literal::Float(number) => format!("{number:e}"),
        Literal::String { bytes, introducer } => print_string(bytes, *introducer),
        Literal::Hex(bytes) | Literal::Bit(bytes) => hex(bytes),
        Literal::Temporal { kind, text } => {
            let word = match kind {
                TemporalKind::Date => "DATE",
                TemporalKind::Time => "TIME",
                TemporalKind::Timestamp => "TIMESTAMP",
            };
            format!("{word}{}", print_string(text.as_bytes(), None))
        }
    }
}

/// A string literal. It is in hexadecimal if its bytes are not UTF-8.
pub fn print_string(bytes: &[u8], introducer: Option<&str>) -> String {
    let Ok(text) = str::from_utf8(bytes) else {
        return format!("_{} {}", introducer.unwrap_or("binary"), hex(bytes));
    };
    let escapes = [
        ('\\', "\\\\"),
        ('\'', "\\'"),
        ('\0', "\\0"),
        ('\n', "\\n"),
        ('\r', "\\r"),
        ('\x1a', "\\Z"),
    ];
    let text = escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(*from, to));
    introducer.map_or_else(|| format!("'{text}'"), |charset| format!("_{charset}'{text}'"))
}

fn hex(bytes: &[u8]) -> String {
    if bytes.is_empty() {
        return "X''".into();
    }
    format!("0x{}", hex::encode(bytes))
}

pub(super) fn cast_target(target: &TypeName) -> String {
    let length = target.length.map(|length| format!("({length})")).unwrap_or_default();
    match &target.kind {
        TypeKind::BigInt => if target.unsigned { "unsigned" } else { "signed" }.into(),
        TypeKind::Decimal => {
            format!("decimal({},{})", target.length.unwrap_or(10), target.scale.unwrap_or(0))
        }
        TypeKind::Binary => format!("char{length} charset binary"),
        TypeKind::Char => {
            let charset = target.encoding.charset.as_deref().unwrap_or("utf8mb4");
            let binary = if target.binary_collation { " binary" } else { "" };
            format!("char{length} charset {charset}{binary}")
        }
        other => format!("{other:?}{length}").to_lowercase(),
    }
}

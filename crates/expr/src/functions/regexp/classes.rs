//! Sets of characters. Unicode's tables come from `regex-syntax`.

use std::sync::LazyLock;

use reckon_error::Result;
use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, HirKind};

use crate::errors;

/// A set that is ready to be matched.
#[derive(Clone)]
pub(super) struct Set {
    ascii: u128,
    all: ClassUnicode,
}

impl Set {
    pub(super) fn new(all: ClassUnicode) -> Self {
        let ranges = all.iter().take_while(|range| range.start().is_ascii());
        let codes =
            ranges.flat_map(|range| u32::from(range.start())..=u32::from(range.end()).min(127));
        Self { ascii: codes.fold(0, |bits, code| bits | 1 << code), all }
    }

    #[inline]
    pub(super) fn contains(&self, c: char) -> bool {
        if c.is_ascii() {
            return self.ascii >> u32::from(c) & 1 == 1;
        }
        let ranges = self.all.ranges();
        ranges.get(ranges.partition_point(|range| range.end() < c)).is_some_and(|r| r.start() <= c)
    }
}

pub(super) fn range(first: char, last: char) -> ClassUnicode {
    ClassUnicode::new([ClassUnicodeRange::new(first, last)])
}

pub(super) fn complement(mut class: ClassUnicode) -> ClassUnicode {
    class.negate();
    class
}

/// Reads a class in the syntax of the `regex` crate.
fn parse(class: &str) -> Result<ClassUnicode> {
    match regex_syntax::parse(class).map(|hir| hir.into_kind()) {
        Ok(HirKind::Class(Class::Unicode(class))) => Ok(class),
        _ => Err(errors::regexp_illegal_argument()),
    }
}

/// What `\p{name}` and `[:name:]` stand for.
pub(super) fn property(name: &str) -> Result<ClassUnicode> {
    match &*name.to_ascii_lowercase() {
        "alnum" => parse(r"[\p{Alphabetic}\d]"),
        "blank" => parse(r"[\p{Zs}\t]"),
        "graph" => parse(r"[^\s\p{Cc}\p{Cn}]"),
        "print" => parse(r"[\p{Zs}[^\s\p{Cc}\p{Cn}]]"),
        "word" => parse(r"\w"),
        "xdigit" => parse(r"[\d\p{Hex_Digit}]"),
        _ if name.contains(['}', '\\']) => Err(errors::regexp_illegal_argument()),
        _ => parse(&format!(r"\p{{{name}}}")),
    }
}

/// What `\d` and its like stand for.
pub(super) fn shorthand(letter: char) -> Option<ClassUnicode> {
    let class = match letter.to_ascii_lowercase() {
        'd' => parse(r"\d"),
        's' => parse(r"\s"),
        'w' => parse(r"\w"),
        'h' => property("blank"),
        'v' => Ok(line_breaks(false)),
        _ => return None,
    };
    class.ok().map(|class| if letter.is_ascii_uppercase() { complement(class) } else { class })
}

pub(super) fn line_breaks(unix_lines: bool) -> ClassUnicode {
    let ranges: &[_] = match unix_lines {
        true => &[('\n', '\n')],
        false => &[('\n', '\r'), ('\u{85}', '\u{85}'), ('\u{2028}', '\u{2029}')],
    };
    ClassUnicode::new(ranges.iter().map(|&(first, last)| ClassUnicodeRange::new(first, last)))
}

pub(super) fn is_word(c: char) -> bool {
    regex_syntax::is_word_character(c)
}

pub(super) fn is_line_break(c: char, unix_lines: bool) -> bool {
    static ALL: LazyLock<Set> = LazyLock::new(|| Set::new(line_breaks(false)));
    if unix_lines { c == '\n' } else { ALL.contains(c) }
}

//! Character sets: which characters a column may hold, and how a client's bytes spell them.

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};

use crate::utf8::{MALFORMED, code_points};
use crate::{Collation, latin1};

/// A character set. It is serialized as its name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Charset {
    Ascii,
    Binary,
    /// Windows-1252 rather than ISO 8859-1, as in MySQL.
    Latin1,
    /// UTF-8 up to U+FFFF.
    Utf8mb3,
    Utf8mb4,
}

/// The offset of the first byte that is not valid in a character set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidAt(pub usize);

impl Charset {
    pub const DEFAULT: Self = Self::Utf8mb4;

    /// Ordered by name.
    pub const ALL: &[Self] =
        &[Self::Ascii, Self::Binary, Self::Latin1, Self::Utf8mb3, Self::Utf8mb4];

    /// Ignores case. `utf8` means `utf8mb3`.
    pub fn from_name(name: &str) -> Option<Self> {
        if name.eq_ignore_ascii_case("utf8") {
            return Some(Self::Utf8mb3);
        }
        Self::ALL.iter().copied().find(|charset| charset.name().eq_ignore_ascii_case(name))
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Ascii => "ascii",
            Self::Binary => "binary",
            Self::Latin1 => "latin1",
            Self::Utf8mb3 => "utf8mb3",
            Self::Utf8mb4 => "utf8mb4",
        }
    }

    /// As `SHOW CHARACTER SET` gives it.
    pub const fn description(self) -> &'static str {
        match self {
            Self::Ascii => "US ASCII",
            Self::Binary => "Binary pseudo charset",
            Self::Latin1 => "cp1252 West European",
            Self::Utf8mb3 | Self::Utf8mb4 => "UTF-8 Unicode",
        }
    }

    pub const fn default_collation(self) -> Collation {
        match self {
            Self::Ascii => Collation::AsciiGeneralCi,
            Self::Binary => Collation::Binary,
            Self::Latin1 => Collation::Latin1SwedishCi,
            Self::Utf8mb3 => Collation::Utf8mb3GeneralCi,
            Self::Utf8mb4 => Collation::Utf8mb4_0900AiCi,
        }
    }

    /// The collation that a column's `BINARY` attribute selects.
    pub const fn binary_collation(self) -> Collation {
        match self {
            Self::Ascii => Collation::AsciiBin,
            Self::Binary => Collation::Binary,
            Self::Latin1 => Collation::Latin1Bin,
            Self::Utf8mb3 => Collation::Utf8mb3Bin,
            Self::Utf8mb4 => Collation::Utf8mb4Bin,
        }
    }

    /// The longest character in this set's own encoding.
    pub const fn max_bytes_per_char(self) -> u32 {
        match self {
            Self::Ascii | Self::Binary | Self::Latin1 => 1,
            Self::Utf8mb3 => 3,
            Self::Utf8mb4 => 4,
        }
    }

    /// Counts the characters of the server's text. A malformed byte counts as one.
    pub fn char_count(self, text: &[u8]) -> usize {
        if self == Self::Binary || text.is_ascii() { text.len() } else { code_points(text).count() }
    }

    /// The first `chars` characters of the server's text, or all of it if it is shorter.
    pub fn prefix(self, text: &[u8], chars: usize) -> &[u8] {
        if chars >= text.len() {
            return text;
        }
        if self == Self::Binary || text[..chars].is_ascii() {
            return &text[..chars];
        }
        let mut codes = code_points(text);
        codes.nth(chars - 1);
        &text[..text.len() - codes.rest.len()]
    }

    /// Checks bytes in this set's encoding and converts them to the server's text.
    pub fn decode(self, bytes: &[u8]) -> Result<Cow<'_, [u8]>, InvalidAt> {
        if self == Self::Latin1 && !bytes.is_ascii() {
            let text: String = bytes.iter().copied().map(latin1::to_char).collect();
            return Ok(Cow::Owned(text.into_bytes()));
        }
        self.first_unrepresentable(bytes).map_or(Ok(Cow::Borrowed(bytes)), |at| Err(InvalidAt(at)))
    }

    /// Converts the server's text to this set's encoding, with `?` for whatever the set lacks.
    pub fn encode(self, text: &[u8]) -> Cow<'_, [u8]> {
        if self == Self::Latin1 && !text.is_ascii() {
            return code_points(text).map(|code| latin1::to_byte(code).unwrap_or(b'?')).collect();
        }
        self.replace_unrepresentable(text)
    }

    /// Puts `?` for each character that this set lacks and each malformed byte, as
    /// `CONVERT(text USING charset)` does. The result is still the server's text.
    pub fn replace_unrepresentable(self, text: &[u8]) -> Cow<'_, [u8]> {
        if self.first_unrepresentable(text).is_none() {
            return Cow::Borrowed(text);
        }
        let replace = |code| char::from_u32(code).filter(|_| self.contains(code)).unwrap_or('?');
        Cow::Owned(code_points(text).map(replace).collect::<String>().into_bytes())
    }

    /// The offset in the server's text of the first malformed byte or character that this set lacks.
    pub fn first_unrepresentable(self, text: &[u8]) -> Option<usize> {
        if self == Self::Binary || text.is_ascii() {
            return None;
        }
        if self == Self::Utf8mb4 {
            return str::from_utf8(text).err().map(|error| error.valid_up_to());
        }
        let mut codes = code_points(text);
        loop {
            let offset = text.len() - codes.rest.len();
            if !self.contains(codes.next()?) {
                return Some(offset);
            }
        }
    }

    fn contains(self, code: u32) -> bool {
        match self {
            Self::Ascii => code < 0x80,
            Self::Binary => true,
            Self::Latin1 => latin1::to_byte(code).is_some(),
            Self::Utf8mb3 => code <= 0xFFFF,
            Self::Utf8mb4 => code < MALFORMED,
        }
    }
}

impl fmt::Display for Charset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

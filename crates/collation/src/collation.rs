//! The list of collations, with their names, numbers and properties.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::Charset;

macro_rules! collations {
    ($($variant:ident = $id:literal, $name:literal, $charset:ident;)*) => {
        /// The rules by which text compares. It is serialized as its name.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        pub enum Collation {
            $(#[serde(rename = $name)] $variant,)*
        }

        impl Collation {
            /// Ordered by name.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// MySQL's number, which the wire protocol carries.
            pub const fn id(self) -> u16 {
                match self { $(Self::$variant => $id,)* }
            }

            pub const fn name(self) -> &'static str {
                match self { $(Self::$variant => $name,)* }
            }

            pub const fn charset(self) -> Charset {
                match self { $(Self::$variant => Charset::$charset,)* }
            }
        }
    };
}

collations! {
    AsciiBin = 65, "ascii_bin", Ascii;
    AsciiGeneralCi = 11, "ascii_general_ci", Ascii;
    Binary = 63, "binary", Binary;
    Latin1Bin = 47, "latin1_bin", Latin1;
    Latin1SwedishCi = 8, "latin1_swedish_ci", Latin1;
    Utf8mb3Bin = 83, "utf8mb3_bin", Utf8mb3;
    Utf8mb3GeneralCi = 33, "utf8mb3_general_ci", Utf8mb3;
    Utf8mb3Unicode520Ci = 214, "utf8mb3_unicode_520_ci", Utf8mb3;
    Utf8mb3UnicodeCi = 192, "utf8mb3_unicode_ci", Utf8mb3;
    Utf8mb4_0900AiCi = 255, "utf8mb4_0900_ai_ci", Utf8mb4;
    Utf8mb4_0900AsCi = 305, "utf8mb4_0900_as_ci", Utf8mb4;
    Utf8mb4_0900AsCs = 278, "utf8mb4_0900_as_cs", Utf8mb4;
    Utf8mb4_0900Bin = 309, "utf8mb4_0900_bin", Utf8mb4;
    Utf8mb4Bin = 46, "utf8mb4_bin", Utf8mb4;
    Utf8mb4GeneralCi = 45, "utf8mb4_general_ci", Utf8mb4;
    Utf8mb4Unicode520Ci = 246, "utf8mb4_unicode_520_ci", Utf8mb4;
    Utf8mb4UnicodeCi = 224, "utf8mb4_unicode_ci", Utf8mb4;
}

impl Collation {
    pub const DEFAULT: Self = Self::Utf8mb4_0900AiCi;

    /// Ignores case. The prefix `utf8_` means `utf8mb3_`.
    pub fn from_name(name: &str) -> Option<Self> {
        let (charset, suffix) = name.split_at(name.find('_').unwrap_or(name.len()));
        let charset = Charset::from_name(charset)?;
        Self::ALL.iter().copied().find(|collation| {
            collation.charset() == charset
                && collation.name()[charset.name().len()..].eq_ignore_ascii_case(suffix)
        })
    }

    pub fn from_id(id: u16) -> Option<Self> {
        Self::ALL.iter().copied().find(|collation| collation.id() == id)
    }

    /// Whether the shorter of two texts compares as if padded with spaces (`PAD SPACE`).
    pub const fn pads(self) -> bool {
        use Collation::*;
        !matches!(
            self,
            Binary | Utf8mb4_0900AiCi | Utf8mb4_0900AsCi | Utf8mb4_0900AsCs | Utf8mb4_0900Bin
        )
    }

    /// Whether this is `binary` or a `_bin` collation, under which each character is distinct.
    pub const fn is_binary_sort(self) -> bool {
        use Collation::*;
        matches!(self, AsciiBin | Binary | Latin1Bin | Utf8mb3Bin | Utf8mb4_0900Bin | Utf8mb4Bin)
    }
}

impl fmt::Display for Collation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

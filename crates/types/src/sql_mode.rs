//! The `sql_mode` variable.

use std::fmt;
use std::ops::BitOr;

use reckon_error::Result;
use serde::{Deserialize, Serialize};

use crate::errors;

/// A set of modes, numbered as in MySQL.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct SqlMode(u64);

macro_rules! modes {
    ($($name:ident = $bit:literal,)*) => {
        impl SqlMode {
            $(pub const $name: Self = Self(1 << $bit);)*
            const NAMED: &[(&str, Self)] = &[$((stringify!($name), Self::$name)),*];
        }
    };
}

modes! {
    REAL_AS_FLOAT = 0,
    PIPES_AS_CONCAT = 1,
    ANSI_QUOTES = 2,
    IGNORE_SPACE = 3,
    ONLY_FULL_GROUP_BY = 5,
    NO_UNSIGNED_SUBTRACTION = 6,
    NO_DIR_IN_CREATE = 7,
    ANSI = 18,
    NO_AUTO_VALUE_ON_ZERO = 19,
    NO_BACKSLASH_ESCAPES = 20,
    STRICT_TRANS_TABLES = 21,
    STRICT_ALL_TABLES = 22,
    NO_ZERO_IN_DATE = 23,
    NO_ZERO_DATE = 24,
    ALLOW_INVALID_DATES = 25,
    ERROR_FOR_DIVISION_BY_ZERO = 26,
    TRADITIONAL = 27,
    HIGH_NOT_PRECEDENCE = 29,
    NO_ENGINE_SUBSTITUTION = 30,
    PAD_CHAR_TO_FULL_LENGTH = 31,
    TIME_TRUNCATE_FRACTIONAL = 32,
}

impl SqlMode {
    pub const EMPTY: Self = Self(0);
    pub const DEFAULT: Self = Self::CAREFUL.with(Self::ONLY_FULL_GROUP_BY);

    /// What the default and TRADITIONAL share.
    const CAREFUL: Self = Self::STRICT_TRANS_TABLES
        .with(Self::NO_ZERO_IN_DATE)
        .with(Self::NO_ZERO_DATE)
        .with(Self::ERROR_FOR_DIVISION_BY_ZERO)
        .with(Self::NO_ENGINE_SUBSTITUTION);

    /// Reads names between commas. ANSI and TRADITIONAL bring the modes that they stand for.
    pub fn parse(names: &str) -> Result<Self> {
        let mut modes = Self::EMPTY;
        for name in names.trim_end_matches(' ').split(',').filter(|name| !name.is_empty()) {
            let known = Self::NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
            modes = modes | known.ok_or_else(|| errors::unknown_sql_mode(name))?.1;
        }
        Ok(modes.expanded())
    }

    /// Reads the numeric form, as in `SET sql_mode = 0`.
    pub fn from_bits(bits: u64) -> Result<Self> {
        match Self::NAMED.iter().fold(Self(bits), |rest, (_, mode)| rest.without(*mode)) {
            Self::EMPTY => Ok(Self(bits).expanded()),
            _ => Err(errors::unknown_sql_mode(bits)),
        }
    }

    fn expanded(mut self) -> Self {
        if self.contains(Self::ANSI) {
            self = self | Self::REAL_AS_FLOAT | Self::PIPES_AS_CONCAT | Self::ANSI_QUOTES;
            self = self | Self::IGNORE_SPACE | Self::ONLY_FULL_GROUP_BY;
        }
        if self.contains(Self::TRADITIONAL) {
            self = self | Self::CAREFUL | Self::STRICT_ALL_TABLES;
        }
        self
    }

    pub const fn bits(self) -> u64 {
        self.0
    }

    pub const fn with(self, modes: Self) -> Self {
        Self(self.0 | modes.0)
    }

    pub const fn without(self, modes: Self) -> Self {
        Self(self.0 & !modes.0)
    }

    pub const fn contains(self, modes: Self) -> bool {
        self.0 & modes.0 == modes.0
    }

    /// Every table is transactional, so the two strict modes mean the same.
    pub const fn is_strict(self) -> bool {
        self.contains(Self::STRICT_TRANS_TABLES) || self.contains(Self::STRICT_ALL_TABLES)
    }
}

impl Default for SqlMode {
    fn default() -> Self {
        Self::DEFAULT
    }
}

impl BitOr for SqlMode {
    type Output = Self;

    fn bitor(self, modes: Self) -> Self {
        self.with(modes)
    }
}

impl fmt::Display for SqlMode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let set = Self::NAMED.iter().filter(|(_, mode)| self.contains(*mode));
        f.write_str(&set.map(|(name, _)| *name).collect::<Vec<_>>().join(","))
    }
}

//! Which collation applies when strings meet.

use reckon_collation::{Charset, Collation};
use reckon_error::{Error, Result};
use reckon_types::{Class, DataType, Value};
use serde::{Deserialize, Serialize};

use crate::{Expr, errors};

/// How readily a string gives up its collation, numbered as `COERCIBILITY()` does. The lower wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Coercibility {
    /// From `COLLATE`.
    Explicit,
    /// From two collations that tied. Such a string cannot be compared.
    Conflict,
    /// A column, a variable or a cast.
    Implicit,
    /// `USER()`, `VERSION()` and the like.
    System,
    /// A literal or a parameter.
    Literal,
    /// A number, date or time.
    Numeric,
    /// `NULL`.
    Ignorable,
}

impl Coercibility {
    pub(super) fn of(data_type: &DataType, if_string: Self) -> Self {
        match data_type.class() {
            _ if has_collation(data_type) => if_string,
            Class::Null => Self::Ignorable,
            _ => Self::Numeric,
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Explicit => "EXPLICIT",
            Self::Conflict => "NONE",
            Self::Implicit => "IMPLICIT",
            Self::System => "SYSCONST",
            Self::Literal => "COERCIBLE",
            Self::Numeric => "NUMERIC",
            Self::Ignorable => "IGNORABLE",
        }
    }
}

/// A collation, and how firmly it is held.
#[derive(Clone, Copy)]
pub(crate) struct Derivation {
    pub(crate) collation: Collation,
    pub(crate) coercibility: Coercibility,
}

impl Derivation {
    fn of(expr: &Expr) -> Self {
        let collation = match expr.data_type.class() {
            Class::Null => Collation::Binary,
            _ if has_collation(&expr.data_type) => expr.data_type.collation(),
            _ => Collation::Latin1SwedishCi,
        };
        Self { collation, coercibility: expr.coercibility }
    }

    /// For a string made from `args`. Numbers alone give one in the connection's collation.
    pub(crate) fn of_result(
        args: &[&Expr],
        operation: &str,
        connection: Collation,
    ) -> Result<Self> {
        let mut derivations = args.iter().map(|arg| Self::of(arg));
        let first = derivations.next();
        let agreed = first.and_then(|first| derivations.try_fold(first, Self::meet));
        let agreed = agreed.ok_or_else(|| illegal_mix(args, operation))?;
        if agreed.coercibility == Coercibility::Numeric {
            return Ok(Self { collation: connection, coercibility: Coercibility::Literal });
        }
        let charset = agreed.collation.charset();
        let is_lost = |arg: &&Expr| {
            let text = arg.as_constant().and_then(Value::as_bytes).unwrap_or_default();
            arg.data_type.collation() != Collation::Binary
                && !arg.is_json()
                && charset.first_unrepresentable(text).is_some()
        };
        if args.iter().any(is_lost) { Err(illegal_mix(args, operation)) } else { Ok(agreed) }
    }

    pub(crate) fn of_comparison(args: &[&Expr], operation: &str) -> Result<Collation> {
        match Self::of_result(args, operation, Collation::DEFAULT)? {
            Self { coercibility: Coercibility::Conflict, .. } => Err(illegal_mix(args, operation)),
            agreed => Ok(agreed.collation),
        }
    }

    fn meet(self, other: Self) -> Option<Self> {
        let (firm, weak) =
            if other.coercibility < self.coercibility { (other, self) } else { (self, other) };
        let is_tie = firm.coercibility == weak.coercibility;
        let (firm_set, weak_set) = (firm.collation.charset(), weak.collation.charset());
        if firm_set != weak_set {
            return match (firm_set, weak_set) {
                (Charset::Binary, _) => Some(firm),
                (_, Charset::Binary) => Some(if is_tie { weak } else { firm }),
                _ if is_tie && breadth(weak_set) > breadth(firm_set) => Some(weak),
                _ if breadth(firm_set) > breadth(weak_set) => Some(firm),
                (Charset::Utf8mb3, _) => Some(firm),
                _ => (weak.coercibility >= Coercibility::System).then_some(firm),
            };
        }
        if !is_tie || firm.collation == weak.collation {
            return Some(firm);
        }
        match (firm.collation.is_binary_sort(), weak.collation.is_binary_sort()) {
            _ if firm.coercibility == Coercibility::Explicit => None,
            (true, true) => None,
            (true, false) => Some(firm),
            (false, true) => Some(weak),
            (false, false) => Some(Self {
                collation: firm_set.binary_collation(),
                coercibility: Coercibility::Conflict,
            }),
        }
    }
}

/// Among strings, a BIT is a binary one.
fn has_collation(data_type: &DataType) -> bool {
    data_type.is_textual() || matches!(data_type, DataType::Bit { .. })
}

/// A broader character set holds every character of a narrower one.
fn breadth(charset: Charset) -> u8 {
    match charset {
        Charset::Ascii => 0,
        Charset::Latin1 => 1,
        Charset::Utf8mb3 => 2,
        Charset::Utf8mb4 | Charset::Binary => 3,
    }
}

fn illegal_mix(args: &[&Expr], operation: &str) -> Error {
    let shown = |arg| {
        let Derivation { collation, coercibility } = Derivation::of(arg);
        format!("({collation},{})", coercibility.name())
    };
    match *args {
        [a, b] => errors::mix_of_two_collations(shown(a), shown(b), operation),
        [a, b, c] => errors::mix_of_three_collations(shown(a), shown(b), shown(c), operation),
        _ => errors::mix_of_collations(operation),
    }
}

//! Numbers as people write them: `1,234.5`, `1.234,5`, `1 234,5`, `(12)`, `12-`, `1.2E+03`.

use std::fmt;

use crate::options::DecimalMark;

/// Spaces of several widths, and the Swiss apostrophes.
const GROUP_MARKS: [char; 6] = [' ', '\u{a0}', '\u{202f}', '\u{2009}', '\'', '’'];

/// Its value is `digits` times ten to the power of `exponent`.
#[derive(PartialEq)]
pub(crate) struct Number {
    is_negative: bool,
    digits: String,
    exponent: i32,
}

impl Number {
    pub(crate) fn read(text: &str, mark: DecimalMark) -> Option<Self> {
        let negated = (text.strip_prefix(['-', '−']))
            .or_else(|| text.strip_suffix('-'))
            .or_else(|| text.strip_prefix('(')?.strip_suffix(')'));
        let unsigned = negated.or(text.strip_prefix('+')).unwrap_or(text);
        let (mantissa, exponent) = unsigned.split_once(['e', 'E']).unwrap_or((unsigned, "0"));
        let (point, other) = if mark == DecimalMark::Point { ('.', ',') } else { (',', '.') };
        let (whole, fraction) = mantissa.split_once(point).unwrap_or((mantissa, ""));

        let mut groups = whole.split(|it| it == other || GROUP_MARKS.contains(&it));
        let mut digits = groups.next()?.to_owned();
        let may_group =
            (1..=3).contains(&digits.len()) && !digits.starts_with('0') && mantissa == unsigned;
        for group in groups {
            digits += Some(group).filter(|group| may_group && group.len() == 3)?;
        }
        digits += fraction;
        let exponent =
            i32::from(exponent.parse::<i16>().ok()?) - i32::try_from(fraction.len()).ok()?;
        is_digits(&digits).then_some(Self { is_negative: negated.is_some(), digits, exponent })
    }

    /// Not counting zeros at the end.
    pub(crate) fn decimals(&self) -> usize {
        let significant = self.digits.trim_end_matches('0').len();
        let places = usize::try_from(-self.exponent).unwrap_or(0);
        if significant == 0 { 0 } else { places.saturating_sub(self.digits.len() - significant) }
    }

    /// Spreadsheets write a number of 12 digits or more with its last digits left out.
    pub(crate) fn looks_shortened(&self) -> bool {
        self.exponent > 0 && self.digits.len() + self.exponent as usize >= 12
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { is_negative, digits, exponent } = self;
        f.write_str(if *is_negative { "-" } else { "" })?;
        match digits.len().checked_add_signed(*exponent as isize) {
            _ if *exponent == 0 => f.write_str(digits),
            Some(whole) if *exponent < 0 => write!(f, "{}.{}", &digits[..whole], &digits[whole..]),
            _ => write!(f, "{digits}e{exponent}"),
        }
    }
}

pub(crate) fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_has_its_readings() {
        for (text, with_point, with_comma) in [
            ("12", "12", "12"),
            ("1,234.5", "1234.5", ""),
            ("1.234,5", "", "1234.5"),
            ("1\u{a0}234,50", "", "1234.50"),
            ("1.234", "1.234", "1234"),
            ("0.234", "0.234", ""),
            ("1234,567", "", "1234.567"),
            ("1,23,456", "", ""),
            ("(0.75)", "-0.75", ""),
            ("5-", "-5", "-5"),
            ("−5", "-5", "-5"),
            ("--5", "", ""),
            ("1.234E+05", "1234e2", ""),
            ("15e-4", "15e-4", "15e-4"),
            ("NaN", "", ""),
            (".", "", ""),
            ("5%", "", ""),
        ] {
            let read = |mark| Number::read(text, mark).map(|it| it.to_string()).unwrap_or_default();
            assert_eq!(
                [DecimalMark::Point, DecimalMark::Comma].map(read),
                [with_point, with_comma]
            );
        }
    }

    #[test]
    fn zeros_at_the_end_are_no_decimals() {
        let decimals = |text| Number::read(text, DecimalMark::Point).unwrap().decimals();
        assert_eq!(["1.500", "100", "0.000", "150e-2", "1.25e1"].map(decimals), [1, 0, 0, 1, 1]);
    }
}

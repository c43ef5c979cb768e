//! Finds the number at the start of a string.

/// The parts of `-12.5e3`. White space may come before it and anything after it.
pub(crate) struct Numeral<'a> {
    pub(crate) negative: bool,
    pub(crate) whole: &'a [u8],
    pub(crate) fraction: &'a [u8],
    pub(crate) exponent: i64,
    /// From the sign to the last digit.
    text: &'a [u8],
    pub(crate) rest: &'a [u8],
}

/// Far beyond every type's range, and far from overflowing.
const MAX_EXPONENT: u64 = 1 << 40;

impl<'a> Numeral<'a> {
    pub(crate) fn scan(text: &'a [u8]) -> Self {
        let text = text.trim_ascii_start();
        let (negative, rest) = split_sign(text);
        let (whole, rest) = split_digits(rest);
        let (fraction, mut rest) = match rest {
            [b'.', rest @ ..] => split_digits(rest),
            _ => (&[][..], rest),
        };
        let mut exponent = 0;
        if whole.is_empty() && fraction.is_empty() {
            rest = text;
        } else if let [b'e' | b'E', tail @ ..] = rest
            && let (negative, tail) = split_sign(tail)
            && let (digits @ [_, ..], tail) = split_digits(tail)
        {
            exponent = parse_digits(digits).unwrap_or(u64::MAX).min(MAX_EXPONENT) as i64;
            exponent *= if negative { -1 } else { 1 };
            rest = tail;
        }
        Self { negative, whole, fraction, exponent, text: &text[..text.len() - rest.len()], rest }
    }

    pub(crate) fn is_missing(&self) -> bool {
        self.text.is_empty()
    }

    /// Whether anything but white space follows.
    pub(crate) fn has_garbage(&self) -> bool {
        !self.rest.trim_ascii().is_empty()
    }

    /// Whether the exponent moves it out of the 81 digits that MySQL reads a decimal into.
    pub(crate) fn exceeds_decimal(&self) -> bool {
        self.exponent.abs() > 81 && self.digits().any(|digit| digit != 0)
    }

    /// The value of each digit, on both sides of the point.
    pub(crate) fn digits(&self) -> impl Iterator<Item = u8> + Clone {
        self.whole.iter().chain(self.fraction).map(|digit| digit - b'0')
    }

    /// How many digits come before the point, once the exponent is applied.
    pub(crate) fn point(&self) -> i64 {
        self.whole.len() as i64 + self.exponent
    }

    /// Infinite if it is too large.
    pub(crate) fn to_f64(&self) -> f64 {
        str::from_utf8(self.text).ok().and_then(|text| text.parse().ok()).unwrap_or(0.0)
    }
}

pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

pub(crate) fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// `None` if it is too large.
pub(crate) fn parse_digits(digits: &[u8]) -> Option<u64> {
    digits
        .iter()
        .try_fold(0u64, |value, digit| value.checked_mul(10)?.checked_add((digit - b'0').into()))
}

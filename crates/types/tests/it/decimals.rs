use num_bigint::BigInt;
use reckon_types::{Decimal, Rounding};

use crate::random;

fn decimal(text: &str) -> Decimal {
    text.parse().unwrap()
}

/// In units of the hundredth digit after the point.
fn exact(value: Decimal) -> BigInt {
    value.mantissa().to_string().parse::<BigInt>().unwrap() * ten_to(100 - u32::from(value.scale()))
}

fn ten_to(power: u32) -> BigInt {
    BigInt::from(10).pow(power)
}

/// `result` is `expected` cut off at its own scale, or `None` for more than 65 digits.
#[track_caller]
fn assert_is(result: Option<Decimal>, expected: BigInt) {
    assert_eq!(result.is_none(), expected.magnitude() >= ten_to(165).magnitude());
    if let Some(result) = result {
        let unit = ten_to(100 - u32::from(result.scale()));
        assert_eq!(exact(result), expected / &unit * unit);
    }
}

#[test]
fn arithmetic_agrees_with_big_integers() {
    let mut rng = random::rng();
    for _ in 0..2000 {
        let (a, b) = (random::decimal(&mut rng), random::decimal(&mut rng));
        assert_eq!(decimal(&a.to_string()).mantissa(), a.mantissa());
        assert_eq!(a.to_f64(), a.to_string().parse::<f64>().unwrap());
        assert_eq!(a.cmp(&b), exact(a).cmp(&exact(b)));
        assert_is(a.checked_add(b), exact(a) + exact(b));
        assert_is(a.checked_sub(b), exact(a) - exact(b));
        assert_is(a.checked_mul(b), exact(a) * exact(b) / ten_to(100));
        if !b.is_zero() {
            assert_is(a.checked_div(b, 4), exact(a) * ten_to(100) / exact(b));
            assert_is(a.checked_div_whole(b), exact(a) / exact(b) * ten_to(100));
            assert_is(a.checked_rem(b), exact(a) % exact(b));
        }
    }
}

#[test]
fn overflow_and_a_zero_divisor_give_nothing() {
    let greatest = Decimal::max_value(65, 0);
    assert_eq!(greatest.to_string(), "9".repeat(65));
    assert_eq!(greatest.checked_add(Decimal::ONE), None);
    assert_eq!((-greatest).checked_mul(decimal("1.1")), None);
    assert_eq!(greatest.checked_div(decimal("0.5"), 4), None);
    assert_eq!(greatest.checked_div(Decimal::ONE, 30), Some(greatest));
    assert_eq!(greatest.rescale(30), None);
    assert_eq!(Decimal::ONE.checked_div(Decimal::ZERO, 4), None);
    assert_eq!(Decimal::ONE.checked_rem(decimal("0.0")), None);
    for text in ["1e65", "", "1x", "."] {
        assert_eq!(text.parse::<Decimal>().unwrap_err().code(), 1292);
    }
}

#[test]
fn rounding() {
    let ways = [Rounding::HalfUp, Rounding::TowardZero, Rounding::Floor, Rounding::Ceiling];
    for (text, places, expected) in [
        ("1.25", 1, ["1.3", "1.2", "1.2", "1.3"]),
        ("-1.25", 1, ["-1.3", "-1.2", "-1.3", "-1.2"]),
        ("-0.04", 1, ["0.0", "0.0", "-0.1", "0.0"]),
        ("2.00", 0, ["2"; 4]),
        ("1.5", 9, ["1.5"; 4]),
        ("950.1", -2, ["1000", "900", "900", "1000"]),
    ] {
        assert_eq!(ways.map(|way| decimal(text).round(places, way).to_string()), expected);
    }
    assert_eq!(decimal("9.9").round(i32::MIN, Rounding::HalfUp), Decimal::ZERO);
}

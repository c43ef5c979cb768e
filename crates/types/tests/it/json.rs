//! The stored form of JSON documents, their order, and input that is no document.

use reckon_types::json::{Builder, Invalid, Json, parse};
use reckon_types::{DateTime, Time};

#[test]
fn documents_keep_their_stored_form() {
    let parsed = |text: &str| hex::encode(parse(text.as_bytes()).unwrap());
    assert_eq!(parsed(r#"{"a": [1]}"#), "080a02060161070401030102");
    assert_eq!(
        parsed("[null, false, true, -1, 4294967296, 1.5]"),
        "0715010000010002000301010405000000000105023ff8"
    );
    assert_eq!(parsed(r#"{"aa": 0, "b": 1, "b": 0}"#), "080c010601620300060261610300");

    let day = DateTime::from_date(1, 1, 1).unwrap();
    let scalars = [
        (Json::Decimal("-1.50".parse().unwrap()), "09052d312e3530"),
        (Json::Date(day), "0a06000000004088"),
        (Json::DateTime(day), "0b06000000004088"),
        (Json::Timestamp(day), "0c06000000004088"),
        (Json::Time(Time::clamped(-1)), "0d0101"),
        (Json::Opaque(15, b"A"), "0e020f41"),
    ];
    for (scalar, stored) in scalars {
        let document = scalar.to_document().unwrap();
        assert_eq!(hex::encode(&document), stored);
        assert_eq!(Json::read(&document).to_text(), scalar.to_text());
    }
}

#[test]
fn keys_are_in_mysqls_order() {
    let ascending = r#"[null, -1e300, -10, -9.5, -1e-300, 0, 0.01, 1, 1.5, 9223372036854775807,
        9.223372036854776e18, 1e300, "", "A", "a", "a\u0000", "ab", {}, {"b": 1}, {"a": 1, "b": 1},
        [], [null], [1], [1, 0], [2], false, true]"#;
    let document = parse(ascending.as_bytes()).unwrap();
    let Json::Array(values) = Json::read(&document) else { panic!("it is an array") };
    assert_eq!(values.count(), 27);
    for (lower, higher) in values.zip(values.skip(1)) {
        assert!(lower.key() < higher.key(), "{lower:?} {higher:?}");
    }
    assert_eq!(Json::Double(100.0), Json::Decimal("100.00".parse().unwrap()));
    assert_eq!(Json::Double(-0.0), Json::UInt(0));
}

#[test]
fn nesting_is_bounded() {
    let nested = |depth| parse(("[".repeat(depth) + &"]".repeat(depth)).as_bytes());
    assert_eq!(nested(1_000_000), Err(Invalid::TooDeep));
    let deepest = nested(100).unwrap();
    let deeper = Builder::from_iter([Json::read(&deepest)]).array().to_document();
    assert_eq!(deeper.unwrap_err().code(), 3157);
}

#[test]
fn damaged_text_is_refused_or_prints_as_it_parses() {
    let seed = fastrand::u64(..);
    println!("seed {seed}");
    let mut random = fastrand::Rng::with_seed(seed);
    let sound =
        r#"{"a": [1, -2.5e3, true, null], "é\n": {"b": "\ud83d\ude00", "": 1e15}}"#.as_bytes();
    let mut damage = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        let at = random.usize(..bytes.len());
        bytes[at] = if random.bool() { random.u8(..) } else { sound[random.usize(..sound.len())] };
        bytes.truncate(random.usize(..8 * bytes.len()));
        bytes
    };
    let stored = parse(sound).unwrap();
    let mut parsed = 0;
    for _ in 0..5000 {
        if let Ok(document) = parse(&damage(sound)) {
            let again = parse(&Json::read(&document).to_text()).unwrap();
            assert_eq!(Json::read(&again), Json::read(&document));
            parsed += 1;
        }
        assert!(!Json::read(&damage(&stored)).key().is_empty());
    }
    assert!(parsed > 100);
}

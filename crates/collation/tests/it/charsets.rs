use reckon_collation::Charset::{Ascii, Binary, Latin1, Utf8mb3, Utf8mb4};
use reckon_collation::InvalidAt;

#[test]
fn every_latin1_byte_survives_the_round_trip() {
    let bytes: Vec<u8> = (0..=255).collect();
    assert_eq!(Latin1.encode(&Latin1.decode(&bytes).unwrap()), bytes);
    assert_eq!(Latin1.decode(b"\x80\x81\x9F\xE9").unwrap(), "€\u{81}Ÿé".as_bytes());
}

#[test]
fn decoding_names_the_first_bad_byte() {
    assert_eq!(Ascii.decode("abé".as_bytes()), Err(InvalidAt(2)));
    assert_eq!(Utf8mb3.decode("é😀".as_bytes()), Err(InvalidAt(2)));
    assert_eq!(Utf8mb4.decode("é😀".as_bytes()).unwrap(), "é😀".as_bytes());
    assert_eq!(Binary.decode(b"\xFF").unwrap(), &b"\xFF"[..]);
    // Cut short, stray, overlong, a surrogate, and beyond U+10FFFF.
    for bad in [&b"a\xE2\x82"[..], b"a\x80", b"a\xC0\x80", b"a\xED\xA0\x80", b"a\xF4\x90\x80\x80"] {
        assert_eq!(Utf8mb3.decode(bad), Err(InvalidAt(1)));
        assert_eq!(Utf8mb4.decode(bad), Err(InvalidAt(1)));
    }
}

#[test]
fn missing_characters_become_question_marks() {
    let text = "aé€я😀".as_bytes();
    assert_eq!(Ascii.encode(text), &b"a????"[..]);
    assert_eq!(Latin1.encode(text), &b"a\xE9\x80??"[..]);
    assert_eq!(Latin1.replace_unrepresentable(text), "aé€??".as_bytes());
    assert_eq!(Utf8mb3.encode(text), "aé€я?".as_bytes());
    assert_eq!(Utf8mb4.encode(b"a\xFFb"), &b"a?b"[..]);
    assert_eq!(Binary.encode(b"a\xFFb"), &b"a\xFFb"[..]);
    let first = [Ascii, Latin1, Utf8mb3, Utf8mb4].map(|set| set.first_unrepresentable(text));
    assert_eq!(first, [Some(1), Some(6), Some(8), None]);
}

#[test]
fn lengths_are_in_characters_except_under_binary() {
    let text = "aé😀".as_bytes();
    assert_eq!((Utf8mb4.char_count(text), Binary.char_count(text)), (3, 7));
    assert_eq!([0, 1, 2, 3, 4, 99].map(|n| Utf8mb4.prefix(text, n).len()), [0, 1, 3, 7, 7, 7]);
    assert_eq!(Binary.prefix(text, 2), b"a\xC3");
    assert_eq!(Utf8mb4.char_count(b"\xE2\x82a"), 3);
}

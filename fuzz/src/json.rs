//! The JSON parser, and the reader of stored documents.

use reckon_types::json::{Json, parse};

pub fn seeds() -> Vec<Vec<u8>> {
    let texts = [
        r#"{"a": [1, -2, 3.5e-7, 18446744073709551615], "": {"b": null, "b": true}}"#,
        r#"["\u00e9\ud83d\ude00\n\"\\", "é€", false, -0.0, 1E+308, [[], {}]]"#,
    ];
    texts.into_iter().flat_map(|text| [text.into(), parse(text.as_bytes()).unwrap()]).collect()
}

pub fn run(bytes: &[u8]) -> bool {
    let stored = Json::read(bytes);
    let _ = (stored.to_text(), stored.key(), stored.to_document());

    let Ok(document) = parse(bytes) else { return false };
    let value = Json::read(&document);
    for text in [value.to_text(), value.to_text_while(true, &|_| true)] {
        let again = parse(&text).expect("what is printed parses");
        assert_eq!(Json::read(&again).key(), value.key(), "printing changed the value");
    }
    true
}

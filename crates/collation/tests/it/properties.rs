use fastrand::Rng;
use reckon_collation::Collation;

use crate::key;

const PIECES: &[&str] = &[
    " ",
    " ",
    "  ",
    "\t",
    "\0",
    "\u{1}",
    "\u{2}",
    "!",
    "a",
    "A",
    "á",
    "\u{301}",
    "\u{A0}",
    "ß",
    "ss",
    "€",
    "각",
    "\u{1100}",
    "一",
    "😀",
    "😁",
    "\u{FFFF}",
    "\u{FDFA}",
    "longer than a word",
];
const MALFORMED: &[&[u8]] = &[b"\x80", b"\xC3", b"\xA1", b"\xE2\x82", b"\xED\xA0\x80", b"\xFF"];

/// Set `SEED` to repeat a run.
fn rng() -> Rng {
    let seed = std::env::var("SEED").map_or(fastrand::u64(..), |seed| seed.parse().unwrap());
    println!("SEED={seed}");
    Rng::with_seed(seed)
}

fn text(rng: &mut Rng) -> Vec<u8> {
    let mut text = Vec::new();
    for _ in 0..rng.usize(..4) {
        text.extend(match rng.u8(..6) {
            0 => MALFORMED[rng.usize(..MALFORMED.len())],
            _ => PIECES[rng.usize(..PIECES.len())].as_bytes(),
        });
    }
    text
}

#[test]
fn keys_are_prefix_free_and_order_as_compare_does() {
    let mut rng = rng();
    for &collation in Collation::ALL {
        for _ in 0..10_000 {
            let shared = text(&mut rng);
            let [left, right] = [(); 2].map(|()| [&shared[..], &text(&mut rng)].concat());
            let (left_key, right_key) = (key(collation, &left), key(collation, &right));
            let order = collation.compare(&left, &right);
            assert_eq!(left_key.cmp(&right_key), order, "{collation} {left:x?} {right:x?}");
            assert_eq!(left_key.starts_with(&right_key), order.is_eq(), "{collation} {left:x?}");
        }
    }
}

#[test]
fn malformed_text_is_like_itself_and_found_in_itself() {
    let mut rng = rng();
    for &collation in Collation::ALL {
        for _ in 0..1000 {
            let (part, tail) = (text(&mut rng), text(&mut rng));
            let whole = [&b"x"[..], &part, b"x", &tail].concat();
            let pattern = [&b"%x"[..], &part, b"x%"].concat();
            assert!(collation.like(&whole, &pattern, '\\'), "{collation} {whole:x?}");
            assert_eq!(collation.find(&whole, &whole[..part.len() + 2]), Some(0));
            assert!(collation.find(&part, &tail).is_none_or(|at| at <= part.len()));
        }
    }
}

fn like_by_definition(text: &[u8], pattern: &[u8]) -> bool {
    match (pattern, text) {
        ([], _) => text.is_empty(),
        ([b'%', rest @ ..], _) => (0..=text.len()).any(|at| like_by_definition(&text[at..], rest)),
        (_, []) => false,
        ([b'_', rest @ ..], [_, text @ ..]) => like_by_definition(text, rest),
        ([b'|', wanted, rest @ ..] | [wanted, rest @ ..], [found, text @ ..]) => {
            wanted == found && like_by_definition(text, rest)
        }
    }
}

#[test]
fn like_agrees_with_its_recursive_definition() {
    let mut rng = rng();
    for _ in 0..50_000 {
        let [text, pattern] = [b"aaaabb%|", b"aab%%%_|"]
            .map(|from| (0..rng.usize(..8)).map(|_| from[rng.usize(..8)]).collect::<Vec<_>>());
        let found = Collation::DEFAULT.like(&text, &pattern, '|');
        assert_eq!(found, like_by_definition(&text, &pattern), "{text:?} {pattern:?}");
    }
}

#[test]
fn many_wildcards_need_neither_stack_nor_exponential_time() {
    let (text, pattern) = ("a".repeat(200_000), "%a".repeat(100_000));
    assert!(Collation::DEFAULT.like(text.as_bytes(), pattern.as_bytes(), '\\'));
    assert!(!Collation::DEFAULT.like(text.as_bytes(), (pattern + "b").as_bytes(), '\\'));
}

//! Checks every character's weights, then order, `LIKE` and `LOCATE` on random texts, against a
//! MySQL 8.4 server. Exits with an error if any answer differs.
//!
//! Usage: `cargo run -p reckon-collation --example check_against_mysql -- PORT [SEED]`

mod server;

use std::collections::BTreeMap;

use fastrand::Rng;
use mysql::Conn;
use mysql::prelude::Queryable;
use reckon_collation::{Charset, Collation};
use server::Result;

const PAIRS: usize = 5000;

/// Each group holds texts that are equal, or nearly so, under some collation.
const GROUPS: &[&[&str]] = &[
    &["a", "A", "á", "Å", "ä", "a\u{301}", "ª", "ａ"],
    &["e", "E", "é", "É", "€", "æ", "ae"],
    &["ß", "ss", "s", "S", "š", "ſ"],
    &["y", "ü", "Ü", "ÿ", "u", "Ÿ"],
    &[" ", "  ", "\t", "\n", "\u{A0}", "\u{3000}", "", "!"],
    &["\0", "\u{1}", "\u{AD}", "\u{301}", "\u{200B}", ""],
    &["й", "и", "и\u{306}", "Й", "l·", "ŀ"],
    &["가", "각", "\u{1100}\u{1161}", "㉮", "あ", "ア", "ｱ"],
    &["一", "⼀", "㊀", "豈", "\u{F900}", "\u{3400}", "\u{20000}"],
    &["😀", "😁", "\u{FFFD}", "\u{10FFFF}", "𝐚", "\u{FDFA}"],
    &["%", "_", "\\", "\\%", "\\_"],
];

fn main() -> Result<()> {
    let mut server = server::connect()?;
    let seed = std::env::args().nth(2).map_or(Ok(fastrand::u64(..)), |seed| seed.parse())?;
    println!("seed {seed}");
    let mut rng = Rng::with_seed(seed);
    let mut differences = 0;
    for &collation in Collation::ALL {
        differences += check_weights(&mut server, collation)?;
        differences += check_equal_characters(&mut server, collation)?;
        differences += check_pairs(&mut server, collation, &mut rng)?;
    }
    if differences == 0 { Ok(()) } else { Err(format!("{differences} answers differ").into()) }
}

/// SQL for a parameter that holds UTF-8, or raw bytes under `binary`.
fn parameter(collation: Collation) -> String {
    format!("CONVERT(CONVERT(? USING utf8mb4) USING {}) COLLATE `{collation}`", collation.charset())
}

fn key(collation: Collation, text: &str) -> Vec<u8> {
    let mut key = Vec::new();
    collation.write_key(text.as_bytes(), &mut key);
    key
}

fn characters(collation: Collation) -> impl Iterator<Item = String> {
    let held = move |c: &String| collation.charset().first_unrepresentable(c.as_bytes()).is_none();
    ('\0'..=char::MAX).map(String::from).filter(held)
}

fn check_weights(server: &mut Conn, collation: Collation) -> Result<usize> {
    // MySQL spells the weights of these as code points, where keys keep the UTF-8.
    if collation.is_binary_sort() && collation != Collation::Latin1Bin {
        return Ok(0);
    }
    let key = |text: &str| key(collation, text);
    let (space, end) = match collation.pads() {
        true => (key(""), key("").len()),
        false => (Vec::new(), 2),
    };
    // A padded key marks its spaces, which `check_pairs` covers.
    let has_space = |text: &str| {
        let (key, width) = (key(text), space.len() - 1);
        key == space || key[..key.len() - end].chunks(width).any(|weight| weight == &space[..width])
    };
    let characters: Vec<String> =
        characters(collation).filter(|c| !(collation.pads() && has_space(c))).collect();
    let mut differences = 0;
    for chunk in characters.chunks(256) {
        let text = chunk.concat();
        let query = format!("SELECT WEIGHT_STRING({})", parameter(collation));
        let theirs: Option<Vec<u8>> = server.exec_first(query, (&text,))?;
        let ours = key(&text);
        if theirs.as_deref() != Some(&ours[..ours.len() - end]) {
            println!("{collation}: weights differ in the 256 characters from {:?}", chunk[0]);
            differences += 1;
        }
    }
    println!("{collation}: weights of {} characters checked", characters.len());
    Ok(differences)
}

/// Equal characters are not always `LIKE` each other.
fn check_equal_characters(server: &mut Conn, collation: Collation) -> Result<usize> {
    if collation.is_binary_sort() {
        return Ok(0);
    }
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for character in characters(collation) {
        classes.entry(key(collation, &character)).or_default().push(character);
    }
    let query = format!("SELECT {0} LIKE {0}", parameter(collation));
    let mut differences = 0;
    for pair in classes.values().flat_map(|class| class.windows(2).take(PAIRS)) {
        let ours = collation.like(pair[0].as_bytes(), pair[1].as_bytes(), '\\');
        if server.exec_first(&query, (&pair[0], &pair[1]))? != Some(ours) {
            println!("{collation}: {pair:?} give {ours} for LIKE, unlike in MySQL");
            differences += 1;
        }
    }
    Ok(differences)
}

fn check_pairs(server: &mut Conn, collation: Collation, rng: &mut Rng) -> Result<usize> {
    let text = parameter(collation);
    let query = format!("SELECT STRCMP({text}, {text}), {text} LIKE {text}, INSTR({text}, {text})");
    let charset = collation.charset();
    let (mut differences, mut equal, mut alike, mut found) = (0, 0, 0, 0);
    for _ in 0..PAIRS {
        let (left, right) = random_pair(charset, rng);
        let theirs = server.exec_first(&query, (&left, &right, &left, &right, &left, &right))?;
        let position = collation.find(&left, &right).map(|at| charset.char_count(&left[..at]) + 1);
        let ours = (
            collation.compare(&left, &right) as i8,
            collation.like(&left, &right, '\\'),
            position.unwrap_or(0),
        );
        let mut theirs: (i8, bool, usize) = theirs.ok_or("the server returned no row")?;
        // MySQL may find a needle that weighs nothing in the middle of a character.
        if position.is_none() && !right.is_empty() && collation.compare(&right, b"").is_eq() {
            theirs.2 = 0;
        }
        if theirs != ours {
            let (left, right) = (String::from_utf8_lossy(&left), String::from_utf8_lossy(&right));
            println!("{collation}: {left:?} and {right:?} give {ours:?}, in MySQL {theirs:?}");
            differences += 1;
        }
        equal += usize::from(ours.0 == 0);
        alike += usize::from(ours.1);
        found += usize::from(ours.2 > 0);
    }
    println!("{collation}: {PAIRS} pairs checked, {equal} equal, {alike} alike, {found} found");
    Ok(differences)
}

fn random_pair(charset: Charset, rng: &mut Rng) -> (Vec<u8>, Vec<u8>) {
    let (mut left, mut right) = (String::new(), String::new());
    for _ in 0..rng.usize(1..5) {
        let group = GROUPS[rng.usize(..GROUPS.len())];
        let piece = group[rng.usize(..group.len())];
        left += piece;
        right += match rng.u8(..10) {
            0 => "%",
            1 => "_",
            2 => "",
            3..6 => piece,
            _ => group[rng.usize(..group.len())],
        };
    }
    let convert = |text: String| charset.replace_unrepresentable(text.as_bytes()).into_owned();
    (convert(left), convert(right))
}

//! Runs the bodies of the fuzz targets on randomly damaged copies of their seeds.

use fastrand::Rng;

use crate::transactions::seed;

#[path = "../../../../fuzz/src"]
#[allow(unreachable_pub)]
mod targets {
    pub mod json;
    pub mod packets;
    pub mod rows;
    pub mod sql;
}

const ROUNDS: usize = 20_000;

fn mangle(bytes: &mut Vec<u8>, donor: &[u8], random: &mut Rng) {
    let (at, from) = (random.usize(..=bytes.len()), random.usize(..donor.len()));
    let end = bytes.len().min(at + random.usize(..3));
    let inserted = match random.u8(..4) {
        0 => Vec::new(),
        1 => vec![random.u8(..)],
        2 => vec![0xFF; random.usize(1..10)],
        _ => donor[from..donor.len().min(from + random.usize(1..12))].to_vec(),
    };
    bytes.splice(at..end, inserted);
}

fn survives(seeds: Vec<Vec<u8>>, run: fn(&[u8]) -> bool) {
    let (mut random, mut accepted) = (Rng::with_seed(seed()), 0);
    for _ in 0..ROUNDS {
        let mut input = random.choice(&seeds).unwrap().clone();
        for _ in 0..random.u8(1..4) {
            mangle(&mut input, random.choice(&seeds).unwrap(), &mut random);
        }
        let outcome = std::panic::catch_unwind(|| run(&input));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("on {}", input.escape_ascii())));
    }
    assert!((ROUNDS / 100..ROUNDS).contains(&accepted), "{accepted} were accepted");
}

#[test]
fn the_sql_parser_survives() {
    survives(targets::sql::seeds(), targets::sql::run);
}

#[test]
fn the_json_parser_survives() {
    survives(targets::json::seeds(), targets::json::run);
}

/// The listener catches its own panics, which `reckon-wire` looks for. This keeps the target alive.
#[test]
fn every_seed_of_packets_logs_in_and_is_answered() {
    for seed in targets::packets::seeds() {
        assert!(targets::packets::run(&seed), "{}", seed.escape_ascii());
    }
}

#[test]
fn the_row_decoder_survives() {
    survives(targets::rows::seeds(), targets::rows::run);
}

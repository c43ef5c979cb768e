//! ANALYZE against a store that does everything that the protocol allows, and some things it does not.

use std::collections::BTreeSet;
use std::sync::Arc;

use parking_lot::Mutex;
use reckon_copr::{BatchShape, Entry, Outcome, Page, Reply, Request};
use reckon_expr::Context;
use reckon_meter::{Details, Ledger, Usage};

use crate::fixture::{Fixture, with_seeds};

const ROWS: i64 = 400;

type Change = fn(&mut Page);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    FlagIgnored,
    PartlyMerged,
    ChildUnanswered,
    ChildEmpty,
    ChildStale,
    MainStale,
    MergeFailed,
    Paused,
}

/// What the store did, kept apart from the ledger.
#[derive(Default)]
struct Record {
    faults: BTreeSet<Fault>,
    replied: Details,
}

/// Changes a reply whose children are separate, and returns the rows that this took out of it.
fn disturb(
    page: &mut Page,
    rows: u64,
    rng: &mut fastrand::Rng,
    faults: &mut BTreeSet<Fault>,
) -> u64 {
    if page.collector.is_some() && rng.u8(..8) == 0 {
        faults.insert(Fault::MergeFailed);
        *page = Page::default();
        return rows;
    }
    let mut lost_rows = 0;
    page.entries.retain_mut(|entry| {
        let (Some(child), Some(main)) = (&mut entry.child, &mut page.collector) else {
            return true;
        };
        let choices =
            [Fault::FlagIgnored, Fault::PartlyMerged, Fault::ChildUnanswered, Fault::ChildEmpty];
        let fault = rng.choice(choices).unwrap();
        match fault {
            Fault::FlagIgnored => assert!(child.data.is_some() && !child.data_merged_into_response),
            Fault::PartlyMerged => {
                main.merge(child.data.take().unwrap(), &Context::new(Ledger::server().clone()))
                    .unwrap();
                child.data_merged_into_response = true;
            }
            _ => {
                child.data = None;
                lost_rows += child.details.counts.processed_keys;
            }
        }
        faults.insert(fault);
        fault != Fault::ChildUnanswered
    });
    rng.shuffle(&mut page.entries);
    lost_rows
}

fn note_outcomes(page: &Page, faults: &mut BTreeSet<Fault>) {
    faults.extend(page.entries.iter().filter_map(|entry| match entry.outcome {
        Outcome::StaleEpoch if entry.task == 0 => {
            assert!(page.collector.is_none() && page.entries.len() == 1);
            Some(Fault::MainStale)
        }
        Outcome::StaleEpoch => Some(Fault::ChildStale),
        Outcome::Paused(_) => Some(Fault::Paused),
        _ => None,
    }));
}

/// Runs once under random faults. Returns those that occurred, or what went wrong.
fn run(rng: &mut fastrand::Rng, charge_children_too: bool) -> Result<BTreeSet<Fault>, String> {
    let fixture = Arc::new(Fixture::new(0..ROWS, 4));
    let expected = fixture.plain_stats();
    fixture.split((0..20).map(|_| rng.i64(0..ROWS)));
    let shape = BatchShape::new(rng.usize(2..=16), rng.usize(1..=8));
    let record = Arc::new(Mutex::new(Record::default()));

    let (rng, table, log) = (Mutex::new(rng.fork()), fixture.clone(), record.clone());
    let coprocessor = fixture.behind(move |store, mut request, reply_to| {
        let (mut rng, log, ledger) =
            (rng.lock().fork(), log.clone(), request.scope.cx.ledger.clone());
        if rng.u8(..5) == 0 {
            table.split([rng.i64(0..ROWS)]);
        }
        let honest = rng.u8(..3) == 0;
        request.allow_analyze_batch_task_data_merge &= honest;
        request.page_keys = rng.usize(1..40);
        let filter = move |mut reply: Reply| {
            let (page, mut log) = (reply.page.as_mut().unwrap(), log.lock());
            note_outcomes(page, &mut log.faults);
            if !honest {
                // A store does not count the keys of rows that it fails to deliver.
                let mut counts = reply.usage.details().counts;
                counts.processed_keys -=
                    disturb(page, counts.processed_keys, &mut rng, &mut log.faults);
                reply.usage = Usage::new(counts);
            }
            log.replied += reply.usage.details();
            for child in page.entries.iter().filter_map(|entry| entry.child.as_ref()) {
                if charge_children_too {
                    // A ledger does not accept details, so the mistake has to be forged.
                    ledger.charge(Usage::new(child.details.counts));
                }
            }
            reply
        };
        store.send(request, reply_to.through(filter));
    });

    let scope = Arc::new(fixture.scope());
    let (stats, figures) = fixture.analyze(coprocessor, &scope, shape);
    assert!(stats.unwrap() == expected, "a row was lost or repeated");
    let scans = (shape.width * shape.outer) as u64;
    assert!(figures.peak_scans <= scans && figures.peak_collectors <= 2 * scans + 1, "{figures:?}");

    let (totals, record) = (scope.cx.ledger.totals(), record.lock());
    let charged = (totals.processed_keys, totals.read_bytes, totals.cpu_ns);
    let owed = (ROWS as u64, record.replied.counts.read_bytes, record.replied.cpu_ns);
    if charged != owed {
        return Err(format!("charged {charged:?} for {owed:?}"));
    }
    Ok(record.faults.clone())
}

#[test]
fn every_row_arrives_once_and_every_reply_is_charged_once() {
    let mut faults = BTreeSet::new();
    with_seeds(60, |rng| faults.extend(run(rng, false).unwrap()));
    assert_eq!(faults.len(), 8, "only {faults:?} occurred");
}

#[test]
fn the_check_fails_when_a_childs_details_are_charged_too() {
    with_seeds(3, |rng| assert!(run(rng, true).unwrap_err().starts_with("charged")));
}

/// The error, and the bytes read, of a run whose requests and pages are changed on their way.
fn failure(request: fn(&mut Request), page: Change) -> (String, u64) {
    let fixture = Fixture::new(0..ROWS, 2);
    fixture.split([100, 200, 300]);
    let coprocessor = fixture.behind(move |store, mut sent, reply_to| {
        request(&mut sent);
        let filter = move |mut reply: Reply| {
            reply.page.iter_mut().for_each(page);
            reply
        };
        store.send(sent, reply_to.through(filter));
    });
    let scope = Arc::new(fixture.scope());
    let error = fixture.analyze(coprocessor, &scope, BatchShape::new(4, 4)).0.unwrap_err();
    let read_bytes = scope.cx.ledger.totals().read_bytes;
    (error.message().to_owned(), read_bytes)
}

#[test]
fn replies_that_could_lose_or_repeat_rows_are_errors() {
    let cases: [(Change, &str); 6] = [
        (|page| page.entries.push(Entry::new(4, Outcome::Done)), "unknown or repeated"),
        (|page| page.entries.push(Entry::new(1, Outcome::Done)), "unknown or repeated"),
        (|page| page.collector = None, "not where its entry says"),
        (|page| page.entries[1].outcome = Outcome::StaleEpoch, "was not read"),
        (|page| drop(page.entries.remove(0)), "was not read"),
        (|page| *page = Page::default(), "unavailable after 64 attempts"),
    ];
    for (change, expected) in cases {
        let (message, read_bytes) = failure(|_| (), change);
        assert!(message.contains(expected), "{message}");
        assert!(read_bytes > 0, "the failed attempt is paid for");
    }
}

#[test]
fn a_store_refuses_to_merge_five_children_before_it_scans() {
    let widen = |request: &mut Request| request.tasks = vec![request.tasks[0].clone(); 6].into();
    let (message, read_bytes) = failure(widen, |_| ());
    assert!(message.contains("has 5 children, and the most is 4"), "{message}");
    assert_eq!(read_bytes, 0);
}

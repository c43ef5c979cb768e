use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::channel;
use std::thread;

use reckon_meter::{NextRound, Worker};

#[test]
fn a_wake_up_during_a_round_brings_one_more_and_a_stop_none() {
    let (began, rounds) = channel();
    let (finish, finishes) = channel();
    let worker = Worker::new("counted", "tests");
    let round = move || {
        began.send(()).unwrap();
        finishes.recv().unwrap()
    };
    worker.start(NextRound::Now, round).unwrap();
    rounds.recv().unwrap();
    worker.wake();
    worker.wake();
    finish.send(NextRound::WhenWoken).unwrap();
    rounds.recv().unwrap();
    finish.send(NextRound::WhenWoken).unwrap();
    drop(worker);
    assert_eq!(rounds.iter().count(), 0);
}

#[test]
fn a_panic_costs_one_round() {
    let (began, rounds) = channel();
    let worker = Worker::new("unlucky", "tests");
    let mut number = 0;
    let round = move || {
        number += 1;
        began.send(number).unwrap();
        assert!(number > 1, "the first round panics");
        NextRound::Never
    };
    worker.start(NextRound::Now, round).unwrap();
    assert_eq!(rounds.iter().collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_round_may_hold_the_last_reference_to_its_worker() {
    let (began, rounds) = channel();
    let (finish, finishes) = channel();
    let worker = Arc::new(Worker::new("orphan", "tests"));
    let round = move |_: &Arc<Worker>| {
        began.send(()).unwrap();
        finishes.recv().unwrap()
    };
    worker.start_on(&worker, NextRound::Now, round).unwrap();
    rounds.recv().unwrap();
    drop(worker);
    finish.send(NextRound::Now).unwrap();
    assert_eq!(rounds.iter().count(), 0);
}

#[test]
fn a_long_round_is_interrupted_until_it_ends() {
    let (began, rounds) = channel();
    let is_interrupted = Arc::new(AtomicBool::new(false));
    let worker = Worker::self_metered("endless");
    let round = move |is_interrupted: &Arc<AtomicBool>| {
        began.send(()).unwrap();
        while !is_interrupted.load(SeqCst) {
            thread::yield_now();
        }
        NextRound::Now
    };
    worker.start_on(&is_interrupted, NextRound::Now, round).unwrap();
    rounds.recv().unwrap();
    worker.stop_by(|| is_interrupted.store(true, SeqCst));
    assert_eq!(rounds.iter().count(), 0);
}

#[test]
#[cfg(target_os = "linux")]
fn the_list_of_threads_has_a_workers_name_and_account() {
    let (began, rounds) = channel();
    let worker = Worker::new("listed", "chores");
    let round = move || {
        began.send(()).unwrap();
        NextRound::WhenWoken
    };
    worker.start(NextRound::Now, round).unwrap();
    rounds.recv().unwrap();
    let listed = reckon_meter::threads().into_iter().filter(|it| it.account == Some("chores"));
    assert_eq!(listed.map(|it| it.name).collect::<Vec<_>>(), ["listed"]);
}

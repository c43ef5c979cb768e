use std::thread;

use reckon_meter::{Counts, Job, Ledger, Totals, Usage, attach, take_thread_cpu_ns, thread_cpu_ns};

use crate::ledger;

const MS: u64 = 1_000_000;

fn burn(cpu_ns: u64) {
    let end = thread_cpu_ns() + cpu_ns;
    while thread_cpu_ns() < end {}
}

#[test]
fn every_nanosecond_of_a_thread_has_one_owner() {
    let (session, other) = (ledger(), ledger());
    let (outer, inner) = (Ledger::child_of(&session), Ledger::child_of(&session));
    burn(MS);
    let mut unowned_ns = take_thread_cpu_ns();

    let running = attach(&outer);
    burn(2 * MS);
    assert_eq!(take_thread_cpu_ns(), 0);
    let nested = attach(&inner);
    burn(3 * MS);
    let inner_ns = nested.finish().cpu_ns;
    let job = Job::start(&other);
    burn(4 * MS);
    let usage = job.finish();
    assert_eq!(other.cpu_ns(), 0);
    other.charge(usage);
    burn(MS);
    let outer_ns = running.finish().cpu_ns;

    let before_ns = thread_cpu_ns();
    unowned_ns += take_thread_cpu_ns();
    let booked_ns = unowned_ns + session.cpu_ns() + other.cpu_ns();
    assert!((before_ns..=thread_cpu_ns()).contains(&booked_ns));
    assert!(unowned_ns >= MS && outer_ns >= 3 * MS && inner_ns >= 3 * MS);
    assert!(other.cpu_ns() >= 4 * MS);
    assert_eq!(session.cpu_ns(), outer_ns + inner_ns);
}

#[test]
fn watchers_see_cpu_rise_to_exactly_what_the_threads_spent() {
    let session = ledger();
    let statement = Ledger::child_of(&session);
    let mut seen_ns = 0;
    for _ in 0..20 {
        thread::scope(|threads| {
            let work = || (0..500).for_each(|_| drop(attach(&statement)));
            let workers = [threads.spawn(work), threads.spawn(work)];
            while !workers.iter().all(|worker| worker.is_finished()) {
                let now_ns = statement.totals().cpu_ns;
                assert!(now_ns >= seen_ns);
                seen_ns = now_ns;
            }
        });
    }
    // The parent gets only the threads' own readings, so a watcher's overshoot would show here.
    assert_eq!(statement.cpu_ns(), session.cpu_ns());
    assert!(seen_ns > 0 && seen_ns <= statement.cpu_ns());
}

#[cfg(target_os = "linux")]
#[test]
fn a_watcher_sees_a_running_job_and_no_more_than_it_is_charged() {
    let (statement, other) = (ledger(), ledger());
    let job = Job::start(&statement);
    burn(5 * MS);
    let watch = || [&statement, &other].map(|ledger| ledger.totals_with_running_jobs().cpu_ns);
    let [seen_ns, others_ns] = thread::scope(|scope| scope.spawn(watch).join().unwrap());
    assert_eq!((statement.cpu_ns(), others_ns), (0, 0));
    statement.charge(job.finish());
    assert!((5 * MS..=statement.cpu_ns()).contains(&seen_ns));
    assert_eq!(watch(), [statement.cpu_ns(), 0]);
}

#[test]
fn a_panic_or_a_leak_loses_no_cpu() {
    let ledgers = [ledger(), ledger(), ledger()];
    let [attached, job, leaked] = ledgers.clone();
    let workers = [
        thread::spawn(move || {
            let _running = attach(&attached);
            burn(MS);
            panic!("attached");
        }),
        thread::spawn(move || {
            let _job = Job::start(&job);
            burn(MS);
            panic!("in a job");
        }),
        thread::spawn(move || {
            std::mem::forget(attach(&leaked));
            burn(MS);
        }),
    ];
    assert_eq!(workers.map(|worker| worker.join().is_ok()), [false, false, true]);
    assert!(ledgers.iter().all(|ledger| ledger.cpu_ns() >= MS));
}

#[test]
fn counts_reach_every_ancestor_and_are_priced() {
    let session = ledger();
    let statement = Ledger::child_of(&session);
    let mut usage = Usage::new(Counts { storage_requests: 2, ..Counts::default() });
    usage.add(Counts { read_bytes: 3 << 16, ..Counts::default() });
    usage.absorb(Usage::new(Counts { commits: 1, written_bytes: 4096, ..Counts::default() }));
    statement.charge(usage);
    statement.add_runtime_stats_bytes(7);
    [100, -60, 30].into_iter().for_each(|bytes| statement.add_disk_bytes(bytes));

    let totals = statement.totals();
    assert_eq!(totals, session.totals());
    assert_eq!((totals.runtime_stats_bytes, totals.disk_peak_bytes), (7, 100));
    let price = Totals { cpu_ns: 15 * MS, ..totals }.request_units();
    assert!((price - (0.95 + 3.0 + 1.7 + 4.0 + 5.0)).abs() < 1e-9);
}

#[test]
#[cfg(target_os = "linux")]
fn a_running_thread_is_seen_from_outside() {
    let statement = ledger();
    let (burnt, wait_for_burn) = std::sync::mpsc::channel();
    let worker = thread::Builder::new().name("burner".into()).spawn({
        let statement = statement.clone();
        move || {
            let running = attach(&statement);
            burn(5 * MS);
            burnt.send(reckon_meter::current_thread_id()).unwrap();
            statement.sleep(std::time::Duration::MAX).unwrap_err();
            running.finish().cpu_ns
        }
    });
    let id = wait_for_burn.recv().unwrap().unwrap();
    let live_ns = statement.totals().cpu_ns;
    let listed = reckon_meter::threads().into_iter().find(|thread| thread.id == id).unwrap();
    assert!(reckon_meter::threads_where(|other| other != id).iter().all(|other| other.id != id));
    statement.cancel(reckon_meter::Interrupt::Killed);
    let final_ns = worker.unwrap().join().unwrap();

    assert_eq!(listed.name, "burner");
    assert!([5 * MS, live_ns, listed.cpu_ns, final_ns, reckon_meter::process_cpu_ns()].is_sorted());
}

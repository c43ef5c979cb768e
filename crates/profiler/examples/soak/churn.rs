//! All that is hard on a signal handler at once: threads that start and exit, the allocator, and
//! the unwinding of panics, while subscriptions come and go and the timers stop and start.

use std::hint::black_box;
use std::panic::{catch_unwind, resume_unwind};
use std::thread;

use reckon_profiler::{Options, Profile, Profiler, defer_label, set_label};

pub(crate) const PANICS_PER_THREAD: u64 = 200;
const THREADS_PER_ROUND: u64 = 4;

pub(crate) struct Outcome {
    pub(crate) threads: u64,
    pub(crate) panics: u64,
    pub(crate) profile: Profile,
}

pub(crate) fn run(rounds: u64) -> Outcome {
    let profiler = Profiler::start(Options { frequency_hz: 10_000, ..Options::default() }).unwrap();
    profiler.set_resolver(|label| Some(vec![("id", (label % 8).to_string())]));
    let whole_run = profiler.subscribe();
    let mut panics = 0;
    for round in 0..rounds {
        let subscription = profiler.subscribe();
        thread::scope(|threads| {
            let workers: [_; THREADS_PER_ROUND as usize] = std::array::from_fn(|worker| {
                let profiler = &profiler;
                threads.spawn(move || {
                    let _sampled = (worker > 0).then(|| profiler.register_thread());
                    (0..PANICS_PER_THREAD).filter(|&request| fails(request)).count() as u64
                })
            });
            profiler.set_paused(round % 10 == 9);
            panics += workers.map(|worker| worker.join().unwrap()).iter().sum::<u64>();
        });
        black_box(subscription.finish());
    }
    Outcome { threads: rounds * THREADS_PER_ROUND, panics, profile: whole_run.finish() }
}

fn fails(request: u64) -> bool {
    defer_label();
    let outcome = catch_unwind(|| allocate_then_panic(request % 16));
    set_label(request);
    outcome.is_err()
}

#[inline(never)]
fn allocate_then_panic(depth: u64) {
    let _freed_while_unwinding = black_box(vec![1u8; 8 << depth]);
    if black_box(depth) == 0 {
        resume_unwind(Box::new("a panic that prints nothing"));
    }
    allocate_then_panic(depth - 1);
}

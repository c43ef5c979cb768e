use reckon_profiler::{Options, Profiler, Unavailable, set_label};

use crate::{burn, samples_labelled, start, take_turn};

#[test]
fn pausing_stops_the_samples_of_old_and_new_threads() {
    let _turn = take_turn();
    let profiler = start(false);
    let _sampled = profiler.register_thread();
    let samples_of = |label: u64| {
        let work = || {
            let _also_sampled = profiler.register_thread();
            set_label(label);
            burn(100);
        };
        std::thread::scope(|threads| drop(threads.spawn(work)));
        work();
        samples_labelled(&profiler.recent(), Some(&label.to_string()))
    };
    profiler.set_paused(true);
    assert!(profiler.is_paused());
    assert_eq!(samples_of(1), 0);
    profiler.set_paused(false);
    assert!(samples_of(2) > 125);
}

#[test]
fn a_thread_is_sampled_until_its_last_guard_is_dropped() {
    let _turn = take_turn();
    let profiler = start(false);
    let guards = [profiler.register_thread(), profiler.register_thread()];
    let was_sampled = guards.map(|guard| {
        drop(guard);
        let subscription = profiler.subscribe();
        burn(100);
        !subscription.finish().is_empty()
    });
    assert_eq!(was_sampled, [true, false]);
}

#[test]
fn one_profiler_runs_at_a_time_and_leaves_nothing_to_the_next() {
    let _turn = take_turn();
    let first = start(false);
    let _outlives_it = first.register_thread();
    assert!(matches!(Profiler::start(Options::default()), Err(Unavailable::AlreadyRunning)));
    burn(50);
    drop(first);
    let second = start(false);
    burn(50);
    assert!(second.recent().is_empty());
}

#[test]
fn a_frequency_out_of_range_is_refused() {
    for frequency_hz in [0, 10_001] {
        let error = Profiler::start(Options { frequency_hz, ..Options::default() }).err().unwrap();
        assert!(error.to_string().ends_with(&format!("{frequency_hz} Hz is not from 1 to 10000")));
    }
}

#[test]
#[allow(unsafe_code)]
fn anothers_signal_handler_is_left_alone() {
    extern "C" fn other(_signal: libc::c_int) {}
    let _turn = take_turn();
    let other = other as *const () as libc::sighandler_t;
    // SAFETY: the handler does nothing.
    unsafe { libc::signal(libc::SIGPROF, other) };
    let outcome = Profiler::start(Options::default());
    // SAFETY: ignoring a signal runs no code.
    assert_eq!(unsafe { libc::signal(libc::SIGPROF, libc::SIG_IGN) }, other);
    assert!(matches!(outcome, Err(Unavailable::SignalInUse)));
}

use std::hint::black_box;
use std::sync::mpsc;
use std::thread;

use reckon_profiler::{Profile, Stack, defer_label, set_label};

use crate::{burn, calls, samples_labelled, start, take_turn};

macro_rules! named_work {
    ($($name:ident),*) => {$(
        #[inline(never)]
        fn $name(milliseconds: u64) {
            burn(milliseconds);
            black_box(stringify!($name));
        }
    )*};
}
named_work!(parse, execute, tidy);

/// The stacks that pass through `function`, of which there must be some.
fn through(profile: &Profile, function: &str) -> Vec<Stack> {
    let stacks: Vec<_> = profile.stacks().into_iter().filter(|it| calls(it, function)).collect();
    assert!(!stacks.is_empty(), "no {function} in {profile:#?}");
    stacks
}

fn assert_labelled(profile: &Profile, function: &str, id: Option<&str>) {
    for stack in through(profile, function) {
        assert_eq!(stack.labels.get("id"), id, "{stack:#?}");
    }
}

fn assert_whole(profile: &Profile) {
    for stack in through(profile, "::burn") {
        let start = stack.functions.iter().position(|name| name.ends_with("thread_start"));
        assert!(start.is_some_and(|at| at > 0) && !calls(&stack, "[truncated]"), "{stack:#?}");
    }
}

#[test]
fn labels_land_on_their_own_threads_whole_stacks() {
    let _turn = take_turn();
    let profiler = start(false);
    let subscription = profiler.subscribe();
    thread::scope(|threads| {
        for (label, work) in [(1, parse as fn(u64)), (2, execute)] {
            let profiler = &profiler;
            threads.spawn(move || {
                let _sampled = profiler.register_thread();
                set_label(label);
                work(150);
                set_label(0);
                tidy(100);
            });
        }
    });
    for profile in [subscription.finish(), profiler.recent(), profiler.latest()] {
        assert_labelled(&profile, "::parse", Some("1"));
        assert_labelled(&profile, "::execute", Some("2"));
        assert_labelled(&profile, "::tidy", None);
        assert_whole(&profile);
    }
}

#[test]
fn deferred_samples_get_the_next_label() {
    let _turn = take_turn();
    let profiler = start(false);
    let _sampled = profiler.register_thread();
    let subscription = profiler.subscribe();
    for (label, work) in [(1, parse as fn(u64)), (2, execute)] {
        defer_label();
        work(100);
        // Collects the samples while their label is still unknown.
        let late = profiler.subscribe();
        set_label(label);
        assert!(!late.finish().stacks().iter().any(|stack| calls(stack, "::burn")));
    }
    defer_label();
    tidy(100);
    let profile = subscription.finish();
    assert_labelled(&profile, "::parse", Some("1"));
    assert_labelled(&profile, "::execute", Some("2"));
    assert_labelled(&profile, "::tidy", None);
    set_label(3);
    assert_labelled(&profiler.recent(), "::tidy", Some("3"));
}

#[test]
fn overlapping_subscriptions_each_get_their_own_span() {
    let _turn = take_turn();
    let profiler = start(false);
    let _sampled = profiler.register_thread();
    let phase = |label| {
        set_label(label);
        burn(300);
        set_label(0);
    };
    let first = profiler.subscribe();
    let abandoned = profiler.subscribe();
    phase(1);
    let second = profiler.subscribe();
    drop(abandoned);
    phase(2);
    let first = first.finish();
    phase(3);
    let counts = |profile| ["1", "2", "3"].map(|id| samples_labelled(&profile, Some(id)));
    let [one, two, three] = counts(profiler.recent());
    assert_eq!(counts(first), [one, two, 0]);
    assert_eq!(counts(second.finish()), [0, two, three]);
    // One for each millisecond of CPU, however slow the kernel's tick.
    assert!(
        [one, two, three].iter().all(|count| (200..400).contains(count)),
        "{one} {two} {three}"
    );
}

#[test]
fn unregistered_threads_are_sampled_only_when_asked_for() {
    let _turn = take_turn();
    for is_asked_for in [true, false] {
        let (go, wait) = mpsc::channel();
        let stranger = thread::spawn(move || {
            wait.recv().unwrap();
            defer_label();
            parse(100);
            set_label(5);
        });
        let profiler = start(is_asked_for);
        go.send(()).unwrap();
        stranger.join().unwrap();
        let profile = profiler.recent();
        assert_eq!(profile.is_empty(), !is_asked_for);
        if is_asked_for {
            assert_labelled(&profile, "::parse", Some("5"));
            assert_whole(&profile);
        }
    }
}

#[test]
fn a_thread_that_starts_later_is_found() {
    let _turn = take_turn();
    let profiler = start(true);
    let is_seen = || {
        set_label(6);
        burn(20);
        samples_labelled(&profiler.recent(), Some("6")) > 0
    };
    assert!(thread::scope(|threads| threads
        .spawn(|| (0..2000).any(|_| is_seen()))
        .join()
        .unwrap()));
}

#[test]
fn deep_stacks_are_cut_and_small_ones_do_not_overflow() {
    #[inline(never)]
    fn descend(depth: u32) {
        if depth == 0 {
            parse(100)
        } else {
            descend(depth - 1)
        }
        black_box(depth);
    }
    let _turn = take_turn();
    let profiler = start(false);
    for (stack_bytes, work) in [(1 << 20, (|| descend(1000)) as fn()), (24 << 10, || execute(100))]
    {
        let profiler = profiler.clone();
        let thread = thread::Builder::new().stack_size(stack_bytes).spawn(move || {
            let _sampled = profiler.register_thread();
            work();
        });
        thread.unwrap().join().unwrap();
    }
    let profile = profiler.recent();
    for stack in through(&profile, "::parse") {
        assert_eq!((&*stack.functions[0], stack.functions.len()), ("[truncated]", 256));
    }
    assert!(through(&profile, "::execute").iter().all(|stack| calls(stack, "thread_start")));
}

#[test]
fn a_resolver_that_fails_costs_only_the_labels() {
    let _turn = take_turn();
    let profiler = start(false);
    profiler.set_resolver(|label| match label {
        1 => None,
        2 => panic!("no such label"),
        _ => Some(vec![("id", thread::current().name()?.into())]),
    });
    let _sampled = profiler.register_thread();
    for (label, work) in [(1, parse as fn(u64)), (2, execute), (3, tidy)] {
        set_label(label);
        work(100);
    }
    let profile = profiler.recent();
    assert_labelled(&profile, "::parse", None);
    assert_labelled(&profile, "::execute", None);
    assert_labelled(&profile, "::tidy", Some("profiler"));
}

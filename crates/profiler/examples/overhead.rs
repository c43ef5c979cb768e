//! Prints what the profiler costs a busy process and an idle one, in the process's CPU time.

use std::hint::black_box;
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use reckon_profiler::{Options, Profiler, Unavailable, defer_label, set_label};

const IDLE_THREADS: usize = 2000;

#[allow(unsafe_code)]
fn cpu_seconds_of(work: impl FnOnce()) -> f64 {
    let now = || {
        let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: `time` is valid for writing.
        unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
        time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
    };
    let start = now();
    work();
    now() - start
}

#[inline(never)]
fn work_at_depth(depth: u32) {
    if depth > 0 {
        work_at_depth(depth - 1);
    } else {
        (0..50_000_000).fold(1u64, |state, _| black_box(state.wrapping_mul(state | 3)));
    }
    black_box(depth);
}

fn main() -> Result<(), Unavailable> {
    let profiler = Profiler::start(Options::default())?;
    profiler.set_resolver(|label| Some(vec![("id", label.to_string())]));

    let seconds = cpu_seconds_of(|| {
        for label in 0..10_000_000 {
            defer_label();
            set_label(black_box(label));
        }
    });
    println!("defer_label and set_label: {:.1} ns", seconds * 100.0);

    let _sampled = profiler.register_thread();
    let mut ratios = [(); 51].map(|()| {
        let [paused, running] = [true, false].map(|paused| {
            profiler.set_paused(paused);
            cpu_seconds_of(|| work_at_depth(40))
        });
        running / paused
    });
    ratios.sort_by(f64::total_cmp);
    let [low, median, high] = [12, 25, 38].map(|rank| (ratios[rank] - 1.0) * 100.0);
    println!("busy, 40 frames deep: {median:+.2}% (quartiles {low:+.2}% and {high:+.2}%)");

    let barrier = Barrier::new(IDLE_THREADS + 1);
    thread::scope(|threads| {
        for _ in 0..IDLE_THREADS {
            threads.spawn(|| {
                let _sampled = profiler.register_thread();
                barrier.wait();
                barrier.wait();
            });
        }
        barrier.wait();
        thread::sleep(Duration::from_secs(2));
        let seconds = cpu_seconds_of(|| thread::sleep(Duration::from_secs(30)));
        println!("{IDLE_THREADS} idle threads: {:.3}% of a core", seconds / 30.0 * 100.0);
        barrier.wait();
    });
    Ok(())
}

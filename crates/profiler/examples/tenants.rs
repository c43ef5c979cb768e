//! Profiles two tenants' work, and writes `cpu.pb.gz` and `cpu.svg` to the given folder.

use std::error::Error;
use std::hint::black_box;
use std::path::PathBuf;
use std::{env, fs, thread};

use reckon_profiler::{Options, Profiler, set_label};

const TENANTS: [(&str, fn()); 2] = [("sorter", sort_numbers), ("printer", print_numbers)];

#[inline(never)]
fn sort_numbers() {
    let mut numbers: Vec<u32> = (0..500_000u32).map(|n| n.wrapping_mul(2_654_435_761)).collect();
    numbers.sort_unstable();
    black_box(numbers);
}

#[inline(never)]
fn print_numbers() {
    black_box((0..100_000).map(|n| format!("{:e}", f64::from(n))).collect::<Vec<_>>());
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = PathBuf::from(env::args_os().nth(1).ok_or("usage: tenants FOLDER")?);
    let profiler = Profiler::start(Options::default())?;
    profiler
        .set_resolver(|label| Some(vec![("tenant", TENANTS.get(label as usize - 1)?.0.into())]));

    let subscription = profiler.subscribe();
    thread::scope(|threads| {
        for _ in 0..2 {
            threads.spawn(|| {
                let _sampled = profiler.register_thread();
                for (label, (_, work)) in (1..).zip(TENANTS).cycle().take(100) {
                    set_label(label);
                    work();
                }
            });
        }
    });
    let profile = subscription.finish();

    fs::write(folder.join("cpu.pb.gz"), profile.to_pprof())?;
    fs::write(folder.join("cpu.svg"), profile.to_flamegraph("All tenants"))?;
    for (tenant, _) in TENANTS {
        let mut own = profile.clone();
        own.retain(|labels| labels.get("tenant") == Some(tenant));
        println!("{tenant}: {:.2?}", own.cpu_time());
    }
    Ok(())
}

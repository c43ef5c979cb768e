//! A long, mixed load whose live data stays the same. Whatever grows under it is a leak.

mod loads;
mod trend;

use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use self::loads::{LOADS, Run};
use self::trend::{FIGURES, SAMPLES_PER_MINUTE, Sample};
use crate::bench::{mib, print_header, print_row};
use crate::server::{self, Server};

const LIMIT_BYTES: u64 = 256 << 20;

#[derive(clap::Args)]
pub(crate) struct Options {
    #[arg(long, default_value_t = 30, value_parser = clap::value_parser!(u32).range(1..))]
    minutes: u32,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let binary = server::binary()?;
    let mut server = Server::start_binary(binary.clone(), &[])?;
    server.restart_with_memory_limit(LIMIT_BYTES)?;
    loads::create_tables(&mut server.connect()?)?;

    let run = &Run::new(server.port);
    let (samples, failures) = thread::scope(|scope| {
        let each_client = LOADS.iter().enumerate().flat_map(|(at, load)| vec![at; load.clients]);
        let clients = Vec::from_iter(each_client.map(|at| scope.spawn(move || run.repeat(at))));
        let samples = watch(&server, run, options.minutes);
        run.end();
        let outcomes = clients.into_iter().map(|client| client.join().expect("a client panicked"));
        let failures = outcomes.filter_map(Result::err).map(|error| format!("{error:#}"));
        (samples, Vec::from_iter(failures))
    });
    ensure!(failures.is_empty(), "failed: {}", failures.join("; "));
    let mut misses = trend::judge(&samples?);

    let peak_bytes = server.peak_resident_bytes()?;
    println!(
        "\nResident memory peaked at {}, under a limit of {}.",
        mib(peak_bytes),
        mib(LIMIT_BYTES)
    );
    misses.extend((peak_bytes > LIMIT_BYTES).then_some("the limit on memory"));
    loads::check_sum(&mut server.connect()?)?;
    println!("The sum of the accounts holds.");
    print!("{}", server.stop_and_check(&binary)?);
    ensure!(misses.is_empty(), "missed: {}", misses.join("; "));
    Ok(())
}

/// Takes a sample each second and prints a row each minute, until the time is up or a load fails.
fn watch(server: &Server, run: &Run, minutes: u32) -> Result<Vec<Sample>> {
    let figures = FIGURES.iter().map(|figure| figure.name);
    let loads = LOADS.iter().map(|load| load.name);
    print_header(&Vec::from_iter(
        ["Minute"].into_iter().chain(figures).chain(["CPU"]).chain(loads),
    ));
    let started = Instant::now();
    let mut samples = Vec::new();
    for minute in 1..=minutes {
        let cpu_before = server.cpu_seconds()?;
        for _ in 0..SAMPLES_PER_MINUTE {
            if !run.rest_until(started + Duration::from_secs(samples.len() as u64 + 1)) {
                return Ok(samples);
            }
            samples.push(Sample {
                resident_bytes: server.resident_bytes()?,
                disk_bytes: server.disk_bytes()?,
                descriptors: server.descriptors()?,
                transfers_ms: run.take_transfer_times(),
            });
        }
        let latest = &samples[samples.len() - SAMPLES_PER_MINUTE..];
        let mut row = vec![minute.to_string()];
        row.extend(FIGURES.iter().map(|figure| figure.describe(latest)));
        row.push(format!("{:.2} cores", (server.cpu_seconds()? - cpu_before) / 60.0));
        row.extend(run.rounds.iter().map(|rounds| rounds.swap(0, Relaxed).to_string()));
        print_row(&row);
    }
    Ok(samples)
}

//! Watches a runaway request from another thread, and stops it once it has used 300 ms of CPU.

use std::thread;
use std::time::Duration;

use reckon_meter::{CountingAllocator, Interrupt, Ledger, attach};

#[global_allocator]
static ALLOCATOR: CountingAllocator = CountingAllocator;

fn collect_primes(ledger: &Ledger) -> Result<Vec<u64>, Interrupt> {
    let mut primes = Vec::new();
    for candidate in 2..u64::MAX {
        ledger.check()?;
        if (2..=candidate.isqrt()).all(|divisor| candidate % divisor != 0) {
            primes.push(candidate);
        }
    }
    Ok(primes)
}

fn main() {
    let request = Ledger::child_of(Ledger::server());
    request.set_deadline(std::time::Instant::now() + Duration::from_secs(10));
    thread::scope(|threads| {
        threads.spawn(|| {
            let running = attach(&request);
            let outcome = collect_primes(&request);
            println!("{outcome:?} after {:.1} request units", running.finish().request_units());
        });
        while request.sleep(Duration::from_millis(50)).is_ok() {
            let totals = request.totals();
            println!("{:>4} ms of CPU, {:>8} bytes", totals.cpu_ns / 1_000_000, totals.mem_bytes);
            if totals.cpu_ns > 300_000_000 {
                request.cancel(Interrupt::Killed);
            }
        }
    });
}

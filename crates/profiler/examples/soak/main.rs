//! Runs the given number of rounds of [`churn`] at the highest sampling rate.

mod churn;

fn main() {
    let rounds = std::env::args().nth(1).map_or(1000, |rounds| rounds.parse().expect("a number"));
    let churn::Outcome { threads, panics, profile } = churn::run(rounds);
    assert_eq!(panics, threads * churn::PANICS_PER_THREAD);
    println!("{threads} threads, {panics} panics, {:.1?} of CPU sampled", profile.cpu_time());
    let stacks = profile.stacks();
    for root in ["[truncated]", "[lost samples]", "[other stacks]"] {
        let under_root = stacks.iter().filter(|stack| &*stack.functions[0] == root);
        let samples: u64 = under_root.map(|stack| stack.samples).sum();
        println!("{:6.2}% {root}", 100.0 * samples as f64 / profile.samples() as f64);
    }
}

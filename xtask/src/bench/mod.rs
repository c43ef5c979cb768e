//! Benchmarks. Each prints a Markdown table, and fails if the server gives a wrong answer.

pub(crate) mod analyze;
pub(crate) mod cluster;
pub(crate) mod dashboard;
pub(crate) mod groups;
pub(crate) mod large_writes;
pub(crate) mod many_regions;
pub(crate) mod memory;
pub(crate) mod online_ddl;
pub(crate) mod overhead;
pub(crate) mod queue;
pub(crate) mod store;
mod table;
pub(crate) mod versus;

pub(crate) fn mib(bytes: u64) -> String {
    format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20))
}

pub(crate) fn print_header(cells: &[&str]) {
    println!("\n| {} |\n|{}", cells.join(" | "), "---|".repeat(cells.len()));
}

pub(crate) fn print_row(cells: &[String]) {
    println!("| {} |", cells.join(" | "));
}

/// The value that `fraction` of `values` do not exceed.
pub(crate) fn quantile(values: &[f64], fraction: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
}

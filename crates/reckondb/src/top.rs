//! `reckondb top`

use std::io::{IsTerminal, Write, stdout};
use std::time::Duration;

use anyhow::{Context, Result};
use mysql::OptsBuilder;
use reckon_top::Snapshot;

use crate::connect::{ConnectOptions, client_error};

/// A server that has stopped answering must not hold the terminal for good.
const ANSWER_TIME: Duration = Duration::from_secs(10);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Seconds between refreshes
    #[arg(long, value_name = "SECONDS", default_value_t = 2, value_parser = clap::value_parser!(u64).range(1..=3600))]
    interval: u64,
    /// Print one reading as plain text, which is also what a pipe gets
    #[arg(long)]
    once: bool,
    #[command(flatten)]
    target: ConnectOptions,
}

pub(crate) fn top(Options { interval, once, target }: Options) -> Result<()> {
    let connect = || target.connect_with(OptsBuilder::new().read_timeout(Some(ANSWER_TIME)));
    let mut connection = connect()?;
    let snapshot = Snapshot::read(&mut connection).map_err(client_error).with_context(|| {
        format!("cannot read Top SQL from {}; is it ReckonDB?", target.address())
    })?;
    if once || !stdout().is_terminal() {
        return Ok(write!(stdout(), "{snapshot}")?);
    }
    let interval = Duration::from_secs(interval);
    Ok(reckon_top::run(target.address(), connection, &|| connect().ok(), interval)?)
}

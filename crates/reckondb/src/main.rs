//! The `reckondb` command.

mod backend;
mod check;
mod config;
#[allow(dead_code)]
mod connect;
mod hang_ups;
mod keys;
mod root_password;
mod serve;
mod storage;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

#[global_allocator]
static ALLOCATOR: reckon_meter::CountingAllocator = reckon_meter::CountingAllocator;

#[derive(Parser)]
#[command(version, about)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Serve a data folder over the MySQL protocol, until SIGTERM or Ctrl-C
    Serve(Box<config::Options>),
    /// Verify a stopped data folder or a backup, without changing it: checksums, and every index
    Check {
        #[arg(
            long,
            env = "RECKONDB_DATA_DIR",
            value_name = "DIR",
            default_value = "reckondb-data"
        )]
        data_dir: PathBuf,
    },
    /// Set root's password in a stopped data folder, from RECKONDB_ROOT_PASSWORD or standard input
    ResetPassword {
        #[arg(
            long,
            env = "RECKONDB_DATA_DIR",
            value_name = "DIR",
            default_value = "reckondb-data"
        )]
        data_dir: PathBuf,
    },
}

fn main() -> ExitCode {
    let outcome = match Arguments::parse().command {
        Command::Serve(options) => options.resolve().and_then(serve::serve),
        Command::Check { data_dir } => check::check(&data_dir),
        Command::ResetPassword { data_dir } => root_password::reset(&data_dir),
    };
    match outcome {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

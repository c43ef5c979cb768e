//! `cargo xtask cluster up`

mod mongo;

use std::ffi::OsString;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use anyhow::{Result, ensure};
pub(crate) use mongo::Mongo;
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::programs::outside_cargo;
use crate::server::Server;

pub(crate) const DATABASE: &str = "reckon";
/// How long a process that has died stays down, at most.
const RESTART_EVERY: Duration = Duration::from_secs(1);

#[derive(clap::Subcommand)]
pub(crate) enum Action {
    /// Start MongoDB and two nodes on loopback, until Ctrl-C. Their data goes with them
    Up {
        /// Stop once this command has ended. It finds the cluster in RECKON_MONGODB (an admin's
        /// URL), RECKON_MONGODB_FOLDER, RECKON_MONGODB_SPARE and RECKON_NODE_PORTS
        #[arg(last = true)]
        command: Vec<OsString>,
    },
}

pub(crate) fn start_node(mongo: &Mongo) -> Result<Server> {
    Server::start_with(&["--store", &mongo.node_url(), "--peer-port=0"])
}

pub(crate) fn run(Action::Up { command }: &Action) -> Result<()> {
    let is_stopped = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, is_stopped.clone())?;
    }
    let mut mongo = Mongo::start()?;
    let spare = if command.is_empty() { String::new() } else { mongo.start_spare()? };
    let nodes = [start_node(&mongo)?, start_node(&mongo)?];
    println!(
        "The store is {}, with its logs in {}",
        mongo.node_url(),
        mongo.folder.path().display()
    );
    nodes.iter().for_each(|node| println!("  connect: mysql -h127.0.0.1 -P{} -uroot", node.port));
    let start = |(program, arguments): (&OsString, &[OsString])| {
        let mut command = outside_cargo(program);
        command
            .env("RECKON_MONGODB", mongo.admin_url())
            .env("RECKON_MONGODB_SPARE", &spare)
            .env("RECKON_MONGODB_FOLDER", mongo.folder.path());
        command.env("RECKON_NODE_PORTS", format!("{},{}", nodes[0].port, nodes[1].port));
        command.args(arguments).spawn()
    };
    let mut child = command.split_first().map(start).transpose()?;
    while !is_stopped.load(Relaxed) {
        if let Some(status) = child.as_mut().map(|child| child.try_wait()).transpose()?.flatten() {
            ensure!(status.success(), "the command ended with {status}");
            return Ok(());
        }
        mongo.restart_dead()?;
        std::thread::sleep(RESTART_EVERY);
    }
    child.iter_mut().try_for_each(|child| child.kill())?;
    ensure!(child.is_none(), "the command was interrupted");
    Ok(())
}

//! `reckondb demo`: a small shop, in which a migration drops an index that one query needs.
//!
//! The server is a process of its own, so that Top SQL shows none of the clients' CPU time.

mod server;
mod shop;
mod traffic;

use std::io::{Write, stdout};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow};
use mysql::prelude::Queryable;
use reckon_top::Snapshot;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};

use self::server::DemoServer;
use crate::connect::client_error;

/// When the index is dropped, and how much later Top SQL is printed.
const MIGRATION: Duration = Duration::from_secs(1);
const REPORT: Duration = Duration::from_secs(4);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Stop after the shop has been open for this long [default: at Ctrl-C]
    #[arg(long, value_name = "N")]
    seconds: Option<u32>,
    /// The port of the MySQL protocol. 0 picks a free one
    #[arg(long, env = "RECKONDB_PORT", default_value_t = 4000)]
    port: u16,
    /// The port of the dashboard. 0 picks a free one
    #[arg(long, env = "RECKONDB_STATUS_PORT", value_name = "PORT", default_value_t = 10080)]
    status_port: u16,
}

/// Tells every thread when the demo is over.
#[derive(Default)]
struct Shutdown(Arc<AtomicBool>);

impl Shutdown {
    fn begin(&self) {
        self.0.store(true, Relaxed);
    }

    fn has_begun(&self) -> bool {
        self.0.load(Relaxed)
    }

    /// Returns whether the shop is still open after it. A signal handler can only set a flag, so
    /// this looks at it now and then.
    fn wait(&self, duration: Duration) -> bool {
        let start = Instant::now();
        while !self.has_begun() && start.elapsed() < duration {
            thread::sleep(duration.saturating_sub(start.elapsed()).min(Duration::from_millis(100)));
        }
        !self.has_begun()
    }
}

pub(crate) fn demo(options: Options) -> Result<()> {
    let shutdown = Shutdown::default();
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        signal_hook::flag::register(signal, shutdown.0.clone())?;
    }
    let server = DemoServer::start(options.port, options.status_port)?;
    let length = options.seconds.map_or(Duration::MAX, |it| Duration::from_secs(it.into()));
    let outcome = thread::scope(|scope| {
        let outcome = open_shop(scope, &server, &shutdown, length);
        // Ctrl-C reaches the server too, so what fails after it is no fault.
        let outcome = if shutdown.has_begun() { Ok(()) } else { outcome };
        shutdown.begin();
        server.kill();
        outcome
    });
    outcome.map_err(|error| error.downcast().map_or_else(|other| other, client_error))
}

fn open_shop<'scope>(
    scope: &'scope thread::Scope<'scope, '_>,
    server: &DemoServer,
    shutdown: &'scope Shutdown,
    length: Duration,
) -> Result<()> {
    say("Stocking a small shop in a temporary folder…");
    let mut root = server.connect("root")?;
    shop::stock(&mut root, shutdown)?;
    for workload in &traffic::WORKLOADS {
        let connection = server.connect(workload.user)?;
        scope.spawn(move || workload.run(connection, shutdown));
    }
    let opened = Instant::now();
    let wait_until =
        |time: Duration| shutdown.wait(time.min(length).saturating_sub(opened.elapsed()));
    wait_until(MIGRATION);
    root.query_drop(shop::MIGRATION)?;
    say(&format!("The shop is open, and someone has just run\n  {}", shop::MIGRATION));
    wait_until(opened.elapsed() + REPORT);
    let top_sql = Snapshot::read(&mut root)?;
    let port = server.port;
    say(&format!(
        "\n{top_sql}\nFind the query that needed the index, see its plans, and stop it:\n  \
         dashboard: {}\n  terminal:  reckondb top --port {port}\n  \
         SQL:       mysql -h127.0.0.1 -P{port} -uroot shop\nCtrl-C ends the demo and deletes its data.",
        server.dashboard
    ));
    while wait_until(opened.elapsed() + Duration::from_secs(1)) && opened.elapsed() < length {
        if server.has_stopped() && shutdown.wait(Duration::from_millis(100)) {
            return Err(anyhow!("the server has stopped"));
        }
    }
    Ok(())
}

/// A closed standard output is no reason to stop.
fn say(text: &str) {
    let _ = writeln!(stdout(), "{text}");
}

//! Starts the parts of the server in order, and stops them in reverse.

use std::fs::DirBuilder;
use std::io::Write;
use std::net::{Ipv4Addr, SocketAddr};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use reckon_profiler::Profiler;
use reckon_session::{Server, ServerOptions, VERSION};
use reckon_status::StatusServer;
use reckon_wire::Listener;
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::backend::Backend;
use crate::config::Config;
use crate::hang_ups::{Sockets, Watcher};
use crate::storage;

/// How long running statements may go on after a request to stop.
const GRACE: Duration = Duration::from_secs(10);

pub(crate) fn serve(config: Config) -> Result<()> {
    let Config { data_dir, backup_dir, host, port, status_port, cache_bytes, temp_dir, log_level } =
        config;
    tracing_subscriber::fmt().with_max_level(log_level).with_writer(std::io::stderr).init();
    reckon_wire::raise_open_file_limit();
    let mut stop_requests = Signals::new([SIGTERM, SIGINT])?;

    let (store, column_cache_bytes) =
        storage::open_store(&data_dir, cache_bytes).map_err(plainly)?;
    let temp_dir = temp_dir.unwrap_or_else(|| data_dir.clone());
    storage::prepare_temp_dir(&temp_dir)?;
    let listener = Listener::bind((host.as_str(), port)).with_context(|| {
        format!("cannot listen on {host}:{port}; choose another address with --host or --port")
    })?;
    let status = StatusServer::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, status_port)))
        .map_err(|error| anyhow!("{error}; choose another with --status-port"))?;
    let (address, status_address) = (listener.local_addr(), status.local_addr());

    reckon_meter::start_housekeeper();
    let profiler = Profiler::start(reckon_profiler::Options::default());
    let profiler =
        profiler.inspect_err(|reason| tracing::warn!(%reason, "profiles are unavailable")).ok();
    let options = ServerOptions {
        store,
        profiler: profiler.clone(),
        pool_threads: std::thread::available_parallelism().map_or(1, usize::from),
        slow_log: data_dir.join("slow.log"),
        column_cache_bytes,
        temp_dir,
        backup_dir: backup_dir.as_deref().map(make_backup_dir).transpose()?,
        port: address.port(),
    };
    let server = Server::open(options).map_err(plainly)?;
    let status = status.serve(server.insight().clone(), profiler, VERSION);
    let sockets = Sockets::default();
    let hang_ups = Watcher::start(server.clone(), sockets.clone())?;
    let connections = listener.serve(Arc::new(Backend(server.clone(), sockets)));

    let local =
        if address.ip().is_unspecified() { Ipv4Addr::LOCALHOST.into() } else { address.ip() };
    // A closed standard output is no reason to stop serving.
    let _ = write!(
        std::io::stdout(),
        "ReckonDB {} is serving {}\n  connect: mysql -h{local} -P{} -uroot\n  status:  http://{status_address}\n",
        env!("CARGO_PKG_VERSION"),
        data_dir.display(),
        address.port(),
    );

    stop_requests.forever().next();
    tracing::info!("stopping");
    hang_ups.stop();
    connections.shut_down(GRACE);
    status.stop();
    server.stop().map_err(plainly)
}

fn make_backup_dir(path: &Path) -> Result<PathBuf> {
    let made = DirBuilder::new().recursive(true).mode(0o700).create(path);
    made.and_then(|()| path.canonicalize())
        .with_context(|| format!("cannot use {} for --backup-dir", path.display()))
}

/// An operator has no use for the number that a client would get.
pub(crate) fn plainly(error: reckon_error::Error) -> anyhow::Error {
    anyhow!("{}", error.message())
}

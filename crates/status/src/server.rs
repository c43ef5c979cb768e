//! The listening socket and its thread.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use reckon_accounts::Accounts;
use reckon_insight::Insight;
use reckon_profiler::Profiler;
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::oneshot;
use tokio_rustls::rustls::ServerConfig;

use crate::connections::{Connections, Peer};
use crate::database::Database;
use crate::places::Places;
use crate::routes;
use crate::state::PortState;

/// Top SQL's `status` row is the CPU time of the threads with this name.
const THREAD_NAME: &str = "status";
/// Further profiles and views wait their turn to be rendered, and further passwords to be hashed.
const RENDERING_THREADS: usize = 2;
/// The default port is on the Fetch standard's list of bad ports, so browsers need a second one.
const PORT_THAT_BROWSERS_REFUSE: u16 = 10080;

pub struct StatusOptions {
    pub insight: Arc<Insight>,
    pub database: Arc<dyn Database>,
    /// Without one, the routes for profiles answer 503.
    pub profiler: Option<Arc<Profiler>>,
    pub version: String,
    pub accounts: Arc<Accounts>,
    pub tls: Option<Arc<ServerConfig>>,
    /// A name that a request's `Host` may give.
    pub advertised_host: Option<String>,
    /// Beyond this many, the oldest connection is closed.
    pub most_connections: usize,
}

/// A bound port that answers nothing yet. Binding comes first, so that start-up fails early.
#[derive(Debug)]
pub struct StatusServer {
    listeners: Vec<TcpListener>,
    address: SocketAddr,
    browser_address: SocketAddr,
    runtime: Runtime,
}

impl StatusServer {
    /// Each error's message names the address.
    pub fn bind(address: SocketAddr) -> io::Result<StatusServer> {
        Self::open(address).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open the status port {address}: {error}"))
        })
    }

    fn open(address: SocketAddr) -> io::Result<StatusServer> {
        let bind = |port| std::net::TcpListener::bind((address.ip(), port));
        let mut listeners = vec![std::net::TcpListener::bind(address)?];
        if address.port() == PORT_THAT_BROWSERS_REFUSE {
            listeners.push(bind(address.port() + 1).or_else(|_| bind(0))?);
        }
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name(THREAD_NAME)
            .max_blocking_threads(RENDERING_THREADS)
            .build()?;
        let address = listeners[0].local_addr()?;
        let browser_address = listeners[listeners.len() - 1].local_addr()?;
        let adopt = |listener: std::net::TcpListener| {
            let _context = runtime.enter();
            listener.set_nonblocking(true).and_then(|()| TcpListener::from_std(listener))
        };
        let listeners = listeners.into_iter().map(adopt).collect::<io::Result<_>>()?;
        Ok(StatusServer { listeners, address, browser_address, runtime })
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Where a browser reaches the same routes.
    pub fn browser_addr(&self) -> SocketAddr {
        self.browser_address
    }

    /// Starts answering.
    ///
    /// # Panics
    /// If the system refuses a thread.
    pub fn serve(self, options: StatusOptions) -> Serving {
        let StatusServer { listeners, address, runtime, .. } = self;
        let StatusOptions {
            insight,
            database,
            profiler,
            version,
            accounts,
            tls,
            advertised_host,
            most_connections,
        } = options;
        let places = Arc::new(Places::new(most_connections));
        let is_loopback = address.ip().to_canonical().is_loopback();
        let server = PortState {
            insight,
            database,
            profiler,
            version,
            accounts,
            is_loopback,
            advertised_host,
        };
        let service = routes::router(server).into_make_service_with_connect_info::<Peer>();
        let (keep_going, until_stopped) = oneshot::channel();
        let thread = thread::Builder::new().name(THREAD_NAME.into()).spawn(move || {
            for listener in listeners {
                let tls = tls.clone();
                let places = places.clone();
                let service = service.clone();
                runtime.spawn(async {
                    axum::serve(Connections::new(listener, tls, places), service).await
                });
            }
            // Dropping the runtime then drops every request, so no profile holds up the stop.
            let _ = runtime.block_on(until_stopped);
        });
        Serving(Some((keep_going, thread.expect("the status port's thread starts"))))
    }
}

/// A status port that is answering. Dropping it stops it.
#[must_use = "the port closes when this is dropped"]
pub struct Serving(Option<(oneshot::Sender<()>, JoinHandle<()>)>);

impl Serving {
    /// Closes the port and its connections.
    pub fn stop(self) {}
}

impl Drop for Serving {
    fn drop(&mut self) {
        let Some((keep_going, thread)) = self.0.take() else { return };
        drop(keep_going);
        if thread.join().is_err() {
            tracing::error!("the status port's thread had panicked");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn browsers_get_a_second_port_beside_the_one_that_they_refuse() {
        let browser_port = |address: &str| {
            let server = StatusServer::bind(address.parse().unwrap()).unwrap();
            (server.local_addr().port(), server.browser_addr().port())
        };
        assert_eq!(browser_port("127.0.0.77:10080"), (10080, 10081));
        let _taken = std::net::TcpListener::bind("127.0.0.78:10081").unwrap();
        assert!(![0, 10080, 10081].contains(&browser_port("127.0.0.78:10080").1));
        let (own, for_browsers) = browser_port("127.0.0.1:0");
        assert_eq!(own, for_browsers);
    }
}

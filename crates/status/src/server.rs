//! The listening socket and its thread.

use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::thread::{self, JoinHandle};

use reckon_insight::Insight;
use reckon_profiler::Profiler;
use tokio::net::TcpListener;
use tokio::runtime::{self, Runtime};
use tokio::sync::oneshot;

use crate::routes::{self, Server};

/// Top SQL's `status` row is the CPU time of the threads with this name.
const THREAD_NAME: &str = "status";
/// Further profiles wait their turn to be rendered.
const RENDERING_THREADS: usize = 2;

/// A bound port that answers nothing yet. Binding comes first, so that start-up fails early.
#[derive(Debug)]
pub struct StatusServer {
    listener: TcpListener,
    address: SocketAddr,
    runtime: Runtime,
}

impl StatusServer {
    /// Refuses an address that is not loopback. Each error's message names the address.
    pub fn bind(address: SocketAddr) -> io::Result<StatusServer> {
        Self::bind_loopback(address).map_err(|error| {
            io::Error::new(error.kind(), format!("cannot open the status port {address}: {error}"))
        })
    }

    fn bind_loopback(address: SocketAddr) -> io::Result<StatusServer> {
        if !address.ip().to_canonical().is_loopback() {
            let reason = "it asks for no login, so its address must be loopback, such as 127.0.0.1";
            return Err(io::Error::new(ErrorKind::InvalidInput, reason));
        }
        let listener = std::net::TcpListener::bind(address)?;
        listener.set_nonblocking(true)?;
        let runtime = runtime::Builder::new_current_thread()
            .enable_all()
            .thread_name(THREAD_NAME)
            .max_blocking_threads(RENDERING_THREADS)
            .build()?;
        let address = listener.local_addr()?;
        let listener = {
            let _context = runtime.enter();
            TcpListener::from_std(listener)?
        };
        Ok(StatusServer { listener, address, runtime })
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Starts answering. Without a profiler, the routes for profiles answer 503.
    ///
    /// # Panics
    /// If the system refuses a thread.
    pub fn serve(
        self,
        insight: Arc<Insight>,
        profiler: Option<Arc<Profiler>>,
        version: &str,
    ) -> Serving {
        let StatusServer { listener, runtime, .. } = self;
        let router = routes::router(Server { insight, profiler, version: version.to_owned() });
        let (keep_going, until_stopped) = oneshot::channel();
        let thread = thread::Builder::new().name(THREAD_NAME.into()).spawn(move || {
            runtime.spawn(axum::serve(listener, router).into_future());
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

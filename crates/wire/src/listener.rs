//! Accepts connections, gives each a thread, and drains them at shutdown.

use std::collections::HashMap;
use std::fmt::Display;
use std::io;
use std::net::{Shutdown, SocketAddr, TcpListener, ToSocketAddrs};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use reckon_error::Error;
use socket2::{Socket, Type};

use crate::backend::{Backend, Closer, Peer};
use crate::errors::{cannot_create_thread, too_many_connections};
use crate::outbox::Outbox;
use crate::threads::Threads;
use crate::transport::Transport;
use crate::unix_socket::SocketFile;
use crate::{connection, handshake};

/// Room for a connection pool that opens all at once. The kernel may allow less.
const BACKLOG: i32 = 4096;
/// Keeps a lasting failure, such as having no file descriptors left, from spinning a core.
const ACCEPT_RETRY_DELAY: Duration = Duration::from_millis(50);
/// A lasting failure must not fill the log either.
const WARNING_INTERVAL: Duration = Duration::from_secs(60);
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(100);

/// A bound port that is not being served yet.
pub struct Listener {
    /// The port, then the Unix socket if there is one.
    sockets: Vec<Socket>,
    socket_file: Option<SocketFile>,
    address: SocketAddr,
    threads: Arc<Threads>,
    most_connections: usize,
}

impl Listener {
    pub fn bind(address: impl ToSocketAddrs) -> io::Result<Self> {
        let socket = TcpListener::bind(address)?;
        let address = socket.local_addr()?;
        let socket = Socket::from(socket);
        socket.listen(BACKLOG)?;
        Ok(Self {
            address,
            sockets: vec![socket],
            socket_file: None,
            threads: Arc::default(),
            most_connections: usize::MAX,
        })
    }

    pub fn with_unix_socket(mut self, path: &Path) -> io::Result<Self> {
        let (file, socket) = SocketFile::bind(path)?;
        self.sockets.push(socket);
        self.socket_file = Some(file);
        Ok(self)
    }

    /// Bounds the descriptors that clients hold, logged in or not. Further ones get error 1040.
    pub fn with_most_connections(self, most_connections: usize) -> Self {
        Self { most_connections, ..self }
    }

    pub fn local_addr(&self) -> SocketAddr {
        self.address
    }

    /// Accepts connections on a thread for each socket.
    ///
    /// # Panics
    /// If such a thread cannot be started.
    pub fn serve(self, backend: Arc<dyn Backend>) -> Running {
        let listener = Arc::new(self);
        let connections = Arc::<Connections>::default();
        let start = |at| {
            let listener = listener.clone();
            let backend = backend.clone();
            let connections = connections.clone();
            let accept = move || listener.accept_all(at, &backend, &connections);
            let thread = thread::Builder::new().name("listener".into()).spawn(accept);
            thread.expect("cannot start the listener's thread")
        };
        let acceptors = (0..listener.sockets.len()).map(start).collect();
        Running { listener, backend, connections, acceptors }
    }

    fn accept_all(&self, at: usize, backend: &Arc<dyn Backend>, connections: &Arc<Connections>) {
        let mut warned: Option<Instant> = None;
        let mut warn = |error: &dyn Display| {
            if warned.is_none_or(|at| at.elapsed() >= WARNING_INTERVAL) {
                warned = Some(Instant::now());
                tracing::warn!(%error, "cannot take a connection");
            }
        };
        loop {
            let accepted = self.sockets[at].accept();
            if connections.draining.load(Ordering::Acquire) {
                return;
            }
            let started = accepted.and_then(|(socket, address)| {
                if connections.sockets.lock().len() >= self.most_connections {
                    let error = too_many_connections(self.most_connections);
                    warn(&error);
                    refuse(&socket, &error);
                    return Ok(());
                }
                let open = OpenConnection::register(connections, socket);
                self.start(open, address.as_socket(), backend.clone())
            });
            if let Err(error) = started {
                warn(&error);
                thread::sleep(ACCEPT_RETRY_DELAY);
            }
        }
    }

    fn start(
        &self,
        open: OpenConnection,
        address: Option<SocketAddr>,
        backend: Arc<dyn Backend>,
    ) -> io::Result<()> {
        let socket = open.socket.clone();
        let started = self.threads.run(move || {
            // Declared first, so dropped last: a shutdown then also waits for this hold on the
            // backend to end.
            let open = open;
            let backend = backend;
            let peer = Peer { address, closer: Closer(Arc::downgrade(&open.socket)) };
            connection::serve(&open.socket, peer, &*backend, &open.all.draining);
        });
        started.inspect_err(|error| refuse(&socket, &cannot_create_thread(error)))
    }
}

/// It does not wait for the client: a new socket has room for one packet.
fn refuse(socket: &Socket, error: &Error) {
    handshake::refuse(&mut Outbox::new(&Transport::new(socket)), error);
}

/// A listener that is serving. Dropping it shuts it down with no grace.
#[must_use = "dropping it stops the server"]
pub struct Running {
    listener: Arc<Listener>,
    backend: Arc<dyn Backend>,
    connections: Arc<Connections>,
    acceptors: Vec<JoinHandle<()>>,
}

impl Running {
    /// Stops accepting, closes idle connections at once, and gives running statements `grace` to
    /// finish before it interrupts them. Returns when every session has been dropped.
    pub fn shut_down(mut self, grace: Duration) {
        self.drain(grace);
    }

    fn drain(&mut self, grace: Duration) {
        self.connections.draining.store(true, Ordering::Release);
        for (socket, acceptor) in self.listener.sockets.iter().zip(self.acceptors.drain(..)) {
            // Linux wakes `accept` when its socket is shut down. Elsewhere it takes a connection.
            let _ = socket.shutdown(Shutdown::Both).or_else(|_| {
                let address = socket.local_addr()?;
                Socket::new(address.domain(), Type::STREAM, None)?.connect(&address)
            });
            if acceptor.join().is_err() {
                tracing::error!("the listener's thread panicked");
            }
        }

        // This wakes exactly the idle threads. The busy ones can still write their answers.
        self.connections.shut_down_sockets(Shutdown::Read);
        let mut drained = self.connections.wait_until_none(grace);
        // Repeated, because a command that has just been read may not have a statement to cancel.
        while !drained {
            self.backend.interrupt_all();
            drained = self.connections.wait_until_none(INTERRUPT_INTERVAL);
            self.connections.shut_down_sockets(Shutdown::Both);
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.drain(Duration::ZERO);
    }
}

#[derive(Default)]
struct Connections {
    sockets: Mutex<HashMap<u64, Arc<Socket>>>,
    last_key: AtomicU64,
    one_ended: Condvar,
    draining: AtomicBool,
}

impl Connections {
    fn shut_down_sockets(&self, direction: Shutdown) {
        for socket in self.sockets.lock().values() {
            // The only failure is a connection that has already ended.
            let _ = socket.shutdown(direction);
        }
    }

    fn wait_until_none(&self, timeout: Duration) -> bool {
        let mut sockets = self.sockets.lock();
        self.one_ended.wait_while_for(&mut sockets, |sockets| !sockets.is_empty(), timeout);
        sockets.is_empty()
    }
}

/// A place among the [`Connections`], given up however the connection ends.
struct OpenConnection {
    all: Arc<Connections>,
    key: u64,
    socket: Arc<Socket>,
}

impl OpenConnection {
    fn register(all: &Arc<Connections>, socket: Socket) -> Self {
        let key = all.last_key.fetch_add(1, Ordering::Relaxed);
        let socket = Arc::new(socket);
        all.sockets.lock().insert(key, socket.clone());
        Self { all: all.clone(), key, socket }
    }
}

impl Drop for OpenConnection {
    fn drop(&mut self) {
        self.all.sockets.lock().remove(&self.key);
        self.all.one_ended.notify_all();
    }
}

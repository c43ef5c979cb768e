//! Accepts connections, with TLS or without: a client's first byte tells which it speaks.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::connect_info::Connected;
use axum::serve::{IncomingStream, Listener};
use reckon_accounts::{Origin, socket_owner};
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::ServerConfig;

use crate::places::{Placed, Places};

const TLS_HANDSHAKE_RECORD: u8 = 22;
const HANDSHAKE_TIME: Duration = Duration::from_secs(10);

pub(crate) trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}

impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Clone, Debug)]
pub(crate) struct Peer {
    pub(crate) origin: Origin,
    /// The user of this machine who owns the client's socket, if that is known.
    pub(crate) uid: Option<u32>,
}

/// Each handshake is a task of its own, so a silent client holds up no other.
pub(crate) struct Connections(mpsc::Receiver<(Box<dyn Stream>, Peer)>);

impl Connections {
    /// Call it inside the runtime.
    pub(crate) fn new(
        mut listener: TcpListener,
        tls: Option<Arc<ServerConfig>>,
        places: Arc<Places>,
    ) -> Self {
        let (ready, connections) = mpsc::channel(1);
        tokio::spawn(async move {
            loop {
                let (socket, address) = Listener::accept(&mut listener).await;
                let uid = socket_owner(&socket).ok();
                let ready = ready.clone();
                let opening = open(places.admit(socket).await, tls.clone());
                tokio::spawn(async move {
                    if let Ok(Ok((stream, has_tls))) =
                        tokio::time::timeout(HANDSHAKE_TIME, opening).await
                    {
                        let origin = Origin { address: Some(address.ip()), has_tls };
                        // It fails only as the port closes.
                        let _ = ready.send((stream, Peer { origin, uid })).await;
                    }
                });
            }
        });
        Self(connections)
    }
}

async fn open(
    mut socket: Placed,
    tls: Option<Arc<ServerConfig>>,
) -> io::Result<(Box<dyn Stream>, bool)> {
    let first = socket.first_byte().await?;
    Ok(match tls.filter(|_| first == TLS_HANDSHAKE_RECORD) {
        Some(config) => (Box::new(TlsAcceptor::from(config).accept(socket).await?), true),
        None => (Box::new(socket), false),
    })
}

impl Listener for Connections {
    type Io = Box<dyn Stream>;
    type Addr = Peer;

    async fn accept(&mut self) -> (Self::Io, Peer) {
        match self.0.recv().await {
            Some(connection) => connection,
            None => std::future::pending().await,
        }
    }

    fn local_addr(&self) -> io::Result<Peer> {
        Err(io::ErrorKind::Unsupported.into())
    }
}

impl Connected<IncomingStream<'_, Connections>> for Peer {
    fn connect_info(stream: IncomingStream<'_, Connections>) -> Self {
        stream.remote_addr().clone()
    }
}

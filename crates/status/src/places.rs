//! Bounds the port's connections. When all places are taken, the oldest connection makes way.
//!
//! Refusing the newest instead would let idle connections keep a health check out for good.

use std::collections::VecDeque;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::{Mutex, OwnedSemaphorePermit, Semaphore, oneshot};

/// A connection closes when it next reads or writes. If it has not by then, the next one is told to.
const CLOSING_TIME: Duration = Duration::from_millis(100);

pub(crate) struct Places {
    free: Arc<Semaphore>,
    /// Oldest first. Dropping one ends its connection.
    leases: Mutex<VecDeque<oneshot::Sender<()>>>,
}

/// A socket that fails once it has lost its place.
pub(crate) struct Placed {
    socket: TcpStream,
    lease: Option<oneshot::Receiver<()>>,
    _place: OwnedSemaphorePermit,
}

impl Places {
    pub(crate) fn new(count: usize) -> Self {
        Self { free: Arc::new(Semaphore::new(count)), leases: Mutex::default() }
    }

    pub(crate) async fn admit(&self, socket: TcpStream) -> Placed {
        let mut leases = self.leases.lock().await;
        leases.retain(|lease| !lease.is_closed());
        loop {
            if self.free.available_permits() == 0 {
                leases.pop_front();
            }
            let freed = tokio::time::timeout(CLOSING_TIME, self.free.clone().acquire_owned());
            if let Ok(Ok(place)) = freed.await {
                let (ours, theirs) = oneshot::channel();
                leases.push_back(ours);
                return Placed { socket, lease: Some(theirs), _place: place };
            }
        }
    }
}

impl Placed {
    /// Leaves the byte to be read. Gives 0 if the client has sent nothing and gone.
    pub(crate) async fn first_byte(&mut self) -> io::Result<u8> {
        let mut first = [0];
        poll_fn(|cx| self.socket(cx)?.poll_peek(cx, &mut ReadBuf::new(&mut first))).await?;
        Ok(first[0])
    }

    /// Also has the task woken when the place is lost.
    fn socket(&mut self, cx: &mut Context) -> io::Result<Pin<&mut TcpStream>> {
        self.lease.take_if(|lease| Pin::new(lease).poll(cx).is_ready());
        match self.lease {
            Some(_) => Ok(Pin::new(&mut self.socket)),
            None => Err(io::ErrorKind::ConnectionAborted.into()),
        }
    }
}

impl AsyncRead for Placed {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        out: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.get_mut().socket(cx)?.poll_read(cx, out)
    }
}

impl AsyncWrite for Placed {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.get_mut().socket(cx)?.poll_write(cx, bytes)
    }

    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().socket(cx)?.poll_flush(cx)
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.get_mut().socket(cx)?.poll_shutdown(cx)
    }
}

//! Reads packets, joining the frames that carry them.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::Arc;
use std::time::{Duration, Instant};

use reckon_error::{Error, Result};
use reckon_meter::{Ledger, Reservation};
use rustls::ServerConfig;

use crate::errors::{packet_too_large, packets_out_of_order, read_failed, read_timed_out};
use crate::outbox::Outbox;
use crate::protocol::MAX_FRAME_BYTES;
use crate::timed_socket::{ReadTimeout, is_timeout};
use crate::transport::Transport;

/// What a connection keeps for reading while it waits for the client.
const BUFFER_BYTES: usize = 16 << 10;
/// A packet is read in steps that double up to this size, so a header alone takes no memory.
const LONGEST_STEP_BYTES: usize = 1 << 20;
/// How long input that has been refused is still read, only to be thrown away.
const DISCARD_TIME: Duration = Duration::from_secs(2);

/// Why no packet began.
pub(crate) enum Silence {
    Closed,
    TimedOut,
}

pub(crate) struct Inbox<'s> {
    source: BufReader<&'s Transport<'s>>,
    payload: Vec<u8>,
}

impl<'s> Inbox<'s> {
    pub(crate) fn new(transport: &'s Transport<'s>) -> Self {
        Self { source: BufReader::with_capacity(BUFFER_BYTES, transport), payload: Vec::new() }
    }

    pub(crate) fn set_timeout(&self, timeout: ReadTimeout) {
        self.source.get_ref().set_read_timeout(timeout);
    }

    /// What has been read ahead goes to TLS, so nothing sent in the clear can pass for encrypted.
    pub(crate) fn start_tls(&mut self, config: Arc<ServerConfig>) -> io::Result<()> {
        let early = self.source.buffer();
        let started = self.source.get_ref().start_tls(config, early);
        self.source.consume(early.len());
        started
    }

    /// Gives up the last packet's memory, then blocks until the next packet begins.
    pub(crate) fn wait(&mut self) -> Result<(), Silence> {
        self.payload.clear();
        self.payload.shrink_to(BUFFER_BYTES);
        match self.source.fill_buf() {
            Ok([_, ..]) => Ok(()),
            Err(error) if is_timeout(&error) => Err(Silence::TimedOut),
            _ => Err(Silence::Closed),
        }
    }

    /// [`read`](Self::read), for a packet that no statement answers for yet. What has come of it
    /// counts as the connection's, and the rest waits while the server is full.
    pub(crate) fn read_command(
        &mut self,
        max_bytes: usize,
        outbox: &mut Outbox,
        connection: &Arc<Ledger>,
    ) -> Result<()> {
        let mut memory = None;
        let outcome = self.read_in_steps(max_bytes, outbox, |held_bytes, step_bytes| {
            let memory = memory.get_or_insert_with(|| Reservation::empty(connection));
            memory.resize((held_bytes + step_bytes) as u64);
            Ok(connection.reserve(step_bytes as u64)?)
        });
        outcome.inspect_err(|_| self.payload = Vec::new())
    }

    /// Both directions share one run of sequence numbers, which `outbox` keeps. After an error
    /// the framing is lost, so the connection must end.
    pub(crate) fn read(&mut self, max_bytes: usize, outbox: &mut Outbox) -> Result<&[u8]> {
        self.read_in_steps(max_bytes, outbox, |_, _| Ok(()))?;
        Ok(&self.payload)
    }

    /// Before it takes more than the usual buffer, it tells `admit` what it holds and what it wants.
    fn read_in_steps(
        &mut self,
        max_bytes: usize,
        outbox: &mut Outbox,
        mut admit: impl FnMut(usize, usize) -> Result<()>,
    ) -> Result<()> {
        self.payload.clear();
        loop {
            let length = self.read_header(outbox)?;
            if self.payload.len() + length > max_bytes {
                // The refusal matters more than whatever goes wrong while skipping.
                let _ = self.skip_to_last_frame(length, outbox);
                return Err(packet_too_large());
            }
            let end = self.payload.len() + length;
            while self.payload.len() < end {
                let held = self.payload.len();
                let step = held.clamp(BUFFER_BYTES, LONGEST_STEP_BYTES).min(end - held);
                if held + step > BUFFER_BYTES {
                    admit(held, step)?;
                }
                self.payload.reserve_exact(step);
                let mut part = self.source.by_ref().take(step as u64);
                if part.read_to_end(&mut self.payload).map_err(read_error)? < step {
                    return Err(read_failed());
                }
            }
            if length < MAX_FRAME_BYTES {
                outbox.follow_compression();
                return Ok(());
            }
        }
    }

    /// Lends out the last packet, so that others can be read while it is in use.
    pub(crate) fn with_packet<T>(&mut self, work: impl FnOnce(&mut Self, &[u8]) -> T) -> T {
        let packet = std::mem::take(&mut self.payload);
        let outcome = work(self, &packet);
        self.payload = packet;
        outcome
    }

    /// Closing a socket with input unread resets it, and the client would lose our last error.
    pub(crate) fn discard_rest(mut self) {
        self.set_timeout(ReadTimeout::Deadline(Instant::now() + DISCARD_TIME));
        let _ = io::copy(&mut self.source, &mut io::sink());
    }

    fn read_header(&mut self, outbox: &mut Outbox) -> Result<usize> {
        let mut header = [0; 4];
        self.source.read_exact(&mut header).map_err(read_error)?;
        // Even a stray frame is answered with the number after its own, which its sender expects.
        if !outbox.follow(header[3]) {
            return Err(packets_out_of_order());
        }
        Ok(u32::from_le_bytes(header) as usize & MAX_FRAME_BYTES)
    }

    /// A client only understands an answer that is numbered after its packet's last frame.
    fn skip_to_last_frame(&mut self, mut length: usize, outbox: &mut Outbox) -> Result<()> {
        self.set_timeout(ReadTimeout::Deadline(Instant::now() + DISCARD_TIME));
        while length == MAX_FRAME_BYTES {
            let mut frame = self.source.by_ref().take(length as u64);
            io::copy(&mut frame, &mut io::sink()).map_err(read_error)?;
            length = self.read_header(outbox)?;
        }
        Ok(())
    }
}

fn read_error(error: io::Error) -> Error {
    if is_timeout(&error) { read_timed_out() } else { read_failed() }
}

#[cfg(test)]
mod tests {
    use std::io::Write;
    use std::net::{TcpListener, TcpStream};
    use std::thread;

    use super::*;

    /// Reads one packet from a client that sends `bytes` and leaves.
    fn receive(bytes: Vec<u8>, check: impl FnOnce(Result<usize>, Inbox)) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let sender = thread::spawn(move || client.write_all(&bytes).unwrap());
        let socket = listener.accept().unwrap().0.into();
        let transport = Transport::new(&socket);
        let mut inbox = Inbox::new(&transport);
        let length = inbox.read(usize::MAX, &mut Outbox::new(&transport)).map(<[u8]>::len);
        sender.join().unwrap();
        check(length, inbox);
    }

    #[test]
    fn a_header_alone_takes_no_memory() {
        receive(vec![0xFF, 0xFF, 0xFF, 0, 3], |length, inbox| {
            assert_eq!(length.unwrap_err().code(), 1158);
            assert!(inbox.payload.capacity() <= BUFFER_BYTES);
        });
    }

    #[test]
    fn a_large_packet_is_given_up_before_the_next_wait() {
        receive([&[0, 0, 0x10, 0][..], &vec![7; 1 << 20]].concat(), |length, mut inbox| {
            assert_eq!(length.unwrap(), 1 << 20);
            assert!(matches!(inbox.wait(), Err(Silence::Closed)));
            assert!(inbox.payload.capacity() <= BUFFER_BYTES);
        });
    }
}

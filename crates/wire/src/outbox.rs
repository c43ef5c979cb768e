//! Frames packets and writes them through a small buffer.

use std::mem;

use reckon_error::{Error, Result};

use crate::errors::{write_failed, write_timed_out};
use crate::protocol::MAX_FRAME_BYTES;
use crate::timed_socket::is_timeout;
use crate::transport::Transport;

const HEADER_BYTES: usize = 4;
const FLUSH_BYTES: usize = 16 << 10;
/// Leaves room for the packet that crosses [`FLUSH_BYTES`], so ordinary rows never reallocate.
const BUFFER_BYTES: usize = 2 * FLUSH_BYTES;

pub(crate) struct Outbox<'s> {
    transport: &'s Transport<'s>,
    buffer: Vec<u8>,
    /// The number of the next frame, in either direction.
    sequence: u8,
    /// A failed write may have stopped in mid-frame, so nothing can follow it.
    failure: Option<Error>,
}

impl<'s> Outbox<'s> {
    pub(crate) fn new(transport: &'s Transport<'s>) -> Self {
        Self { transport, buffer: Vec::with_capacity(BUFFER_BYTES), sequence: 0, failure: None }
    }

    /// Every command numbers its frames from zero.
    pub(crate) fn restart_sequence(&mut self) {
        self.sequence = 0;
    }

    /// Continues after the client's frame `sequence`, and returns whether it was the one due.
    pub(crate) fn follow(&mut self, sequence: u8) -> bool {
        let is_due = mem::replace(&mut self.sequence, sequence.wrapping_add(1)) == sequence;
        self.follow_compression() || is_due
    }

    /// Under compression, frames take up the outer numbering whenever one side stops sending.
    /// Clients differ in when they do that, so their own numbers go unchecked.
    pub(crate) fn follow_compression(&mut self) -> bool {
        self.transport.compressed_sequence().inspect(|outer| self.sequence = *outer).is_some()
    }

    /// Queues the packet that `build` appends to the buffer, and sends the buffer if it is full.
    pub(crate) fn packet(&mut self, build: impl FnOnce(&mut Vec<u8>)) -> Result<()> {
        let mut unfinished =
            PacketInProgress { start: self.buffer.len(), buffer: &mut self.buffer };
        let start = unfinished.start;
        unfinished.buffer.extend_from_slice(&[0; HEADER_BYTES]);
        build(unfinished.buffer);
        unfinished.start = unfinished.buffer.len();
        drop(unfinished);
        self.frame(start)
    }

    /// Sends what is queued. Once it has failed, it always fails.
    pub(crate) fn flush(&mut self) -> Result<()> {
        let flushed = self.flush_from(0);
        self.follow_compression();
        flushed
    }

    /// Frames the payload that follows the blank header at `start`.
    fn frame(&mut self, mut start: usize) -> Result<()> {
        let mut sent = 0;
        loop {
            let length = (self.buffer.len() - start - HEADER_BYTES).min(MAX_FRAME_BYTES);
            let header = length as u32 | u32::from(self.sequence) << 24;
            self.buffer[start..][..HEADER_BYTES].copy_from_slice(&header.to_le_bytes());
            self.sequence = self.sequence.wrapping_add(1);
            if length < MAX_FRAME_BYTES {
                break;
            }
            // The next header overwrites the end of this frame once that is sent, so a huge
            // packet is split without being moved.
            let end = start + HEADER_BYTES + length;
            self.write(sent, end);
            start = end - HEADER_BYTES;
            sent = start;
        }
        if self.buffer.len() >= FLUSH_BYTES { self.flush_from(sent) } else { Ok(()) }
    }

    /// Nothing more is sent: the connection is out of step.
    pub(crate) fn give_up(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }

    fn flush_from(&mut self, start: usize) -> Result<()> {
        self.write(start, self.buffer.len());
        self.buffer.clear();
        self.buffer.shrink_to(BUFFER_BYTES);
        self.failure.clone().map_or(Ok(()), Err)
    }

    fn write(&mut self, start: usize, end: usize) {
        if self.failure.is_none()
            && let Err(error) = self.transport.send(&self.buffer[start..end])
        {
            let timed_out = is_timeout(&error);
            self.failure = Some(if timed_out { write_timed_out() } else { write_failed() });
        }
    }
}

/// Takes back half a packet when its builder panics: a session that survives the panic goes on to
/// report it through the same buffer.
struct PacketInProgress<'b> {
    buffer: &'b mut Vec<u8>,
    start: usize,
}

impl Drop for PacketInProgress<'_> {
    fn drop(&mut self) {
        self.buffer.truncate(self.start);
    }
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::panic::{AssertUnwindSafe, catch_unwind};
    use std::{io, thread};

    use super::*;

    /// Returns how many bytes reach the client.
    fn send(write: impl FnOnce(&mut Outbox)) -> u64 {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mut client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let reader = thread::spawn(move || io::copy(&mut client, &mut io::sink()).unwrap());
        let socket = listener.accept().unwrap().0.into();
        write(&mut Outbox::new(&Transport::new(&socket)));
        drop(socket);
        reader.join().unwrap()
    }

    #[test]
    fn the_buffer_stays_small_through_many_packets_and_after_a_large_one() {
        let received = send(|outbox| {
            for length in [100; 5000].into_iter().chain([1 << 20]) {
                outbox.packet(|out| out.resize(out.len() + length, 1)).unwrap();
                assert_eq!(outbox.buffer.capacity(), BUFFER_BYTES);
            }
        });
        assert_eq!(received, 5000 * 104 + 4 + (1 << 20));
    }

    #[test]
    fn a_packet_whose_builder_panics_is_not_sent() {
        let received = send(|outbox| {
            outbox.packet(|out| out.push(1)).unwrap();
            catch_unwind(AssertUnwindSafe(|| outbox.packet(|_| panic!("on purpose")))).unwrap_err();
            outbox.flush().unwrap();
        });
        assert_eq!(received, 5);
    }
}

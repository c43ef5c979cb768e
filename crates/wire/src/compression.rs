//! The zlib layer, which carries the stream of ordinary frames in frames of its own.

use std::io::{self, Cursor, ErrorKind, Read, Write};

use flate2::Compression as Effort;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;

use crate::protocol::MAX_FRAME_BYTES;

const HEADER_BYTES: usize = 7;
/// Setting zlib up for less would cost more than the bytes that it saves.
const LEAST_COMPRESSED_BYTES: usize = 256;

#[derive(Default)]
pub(crate) struct Compression {
    /// The number of the next frame, in either direction.
    pub(crate) sequence: u8,
    unread: Cursor<Vec<u8>>,
}

impl Compression {
    pub(crate) fn read(&mut self, mut source: impl Read, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            let count = self.unread.read(buffer)?;
            if self.unread.position() == self.unread.get_ref().len() as u64 {
                self.unread = Cursor::default();
            }
            if count > 0 || buffer.is_empty() {
                return Ok(count);
            }
            self.unread = Cursor::new(self.read_frame(&mut source)?);
        }
    }

    /// At most [`MAX_FRAME_BYTES`].
    pub(crate) fn frame(&mut self, bytes: &[u8]) -> io::Result<Vec<u8>> {
        debug_assert!(bytes.len() <= MAX_FRAME_BYTES);
        let mut frame = vec![0; HEADER_BYTES];
        if bytes.len() >= LEAST_COMPRESSED_BYTES {
            let mut encoder = ZlibEncoder::new(&mut frame, Effort::fast());
            encoder.write_all(bytes)?;
            encoder.finish()?;
        }
        if (1..bytes.len()).contains(&(frame.len() - HEADER_BYTES)) {
            frame[4..HEADER_BYTES].copy_from_slice(&bytes.len().to_le_bytes()[..3]);
        } else {
            frame.truncate(HEADER_BYTES);
            frame.extend_from_slice(bytes);
        }
        let header = (frame.len() - HEADER_BYTES) as u32 | u32::from(self.sequence) << 24;
        frame[..4].copy_from_slice(&header.to_le_bytes());
        self.sequence = self.sequence.wrapping_add(1);
        Ok(frame)
    }

    fn read_frame(&mut self, mut source: impl Read) -> io::Result<Vec<u8>> {
        let mut header = [0; HEADER_BYTES];
        source.read_exact(&mut header)?;
        let length =
            |at: usize| u32::from_le_bytes([header[at], header[at + 1], header[at + 2], 0]);
        self.sequence = header[3].wrapping_add(1);
        let body = read_exactly(source, length(0))?;
        match length(4) {
            0 => Ok(body),
            inflated => read_exactly(ZlibDecoder::new(&body[..]), inflated),
        }
    }
}

/// Takes memory only for the bytes that come.
fn read_exactly(source: impl Read, length: u32) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let count = source.take(length.into()).read_to_end(&mut bytes)?;
    if count == length as usize { Ok(bytes) } else { Err(ErrorKind::UnexpectedEof.into()) }
}

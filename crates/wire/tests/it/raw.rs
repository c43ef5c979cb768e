//! A client that sends exactly the bytes it is told to.

use std::io::{ErrorKind, Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use mysql::consts::{CapabilityFlags, Command};

use crate::mock::Server;

pub(crate) const MAX_FRAME: usize = 0xFF_FFFF;
pub(crate) const SHA2: &str = "caching_sha2_password";
/// What every client asks for. Without `CLIENT_DEPRECATE_EOF`, results end with EOF packets.
pub(crate) const BASIC: CapabilityFlags = CapabilityFlags::CLIENT_PROTOCOL_41
    .union(CapabilityFlags::CLIENT_SECURE_CONNECTION)
    .union(CapabilityFlags::CLIENT_PLUGIN_AUTH);
pub(crate) const OK: &[u8] = b"\0\0\0\x02\0\0\0";
pub(crate) const EOF: &[u8] = b"\xfe\0\0\x02\0";

pub(crate) struct Raw {
    pub(crate) socket: TcpStream,
    pub(crate) sequence: u8,
}

pub(crate) fn login_packet(
    flags: CapabilityFlags,
    user: &str,
    proof: &[u8],
    plugin: &str,
) -> Vec<u8> {
    let fixed = [&flags.bits().to_le_bytes()[..], &[0, 0, 0, 1, 255], &[0; 23]].concat();
    [&fixed, user.as_bytes(), &[0, proof.len() as u8], proof, plugin.as_bytes(), &[0]].concat()
}

pub(crate) fn frame(sequence: u8, payload: &[u8]) -> Vec<u8> {
    [&payload.len().to_le_bytes()[..3], &[sequence], payload].concat()
}

impl Raw {
    pub(crate) fn open(server: &Server) -> Self {
        let socket = TcpStream::connect(server.address).unwrap();
        socket.set_nodelay(true).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        Self { socket, sequence: 0 }
    }

    pub(crate) fn greeted(server: &Server) -> Self {
        let mut raw = Self::open(server);
        assert_eq!(raw.receive()[0], 10);
        raw
    }

    pub(crate) fn logged_in(server: &Server) -> Self {
        Self::logged_in_with(server, BASIC)
    }

    pub(crate) fn logged_in_with(server: &Server, flags: CapabilityFlags) -> Self {
        let mut raw = Self::greeted(server);
        assert_eq!(raw.send(&login_packet(flags, "root", b"", SHA2)).receive(), OK);
        raw
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> &mut Self {
        self.socket.write_all(bytes).unwrap();
        self
    }

    pub(crate) fn send(&mut self, payload: &[u8]) -> &mut Self {
        for start in (0..=payload.len()).step_by(MAX_FRAME) {
            let end = payload.len().min(start + MAX_FRAME);
            self.write(&frame(self.sequence, &payload[start..end]));
            self.sequence += 1;
        }
        self
    }

    pub(crate) fn command(&mut self, command: Command, body: &[u8]) -> &mut Self {
        self.sequence = 0;
        self.send(&[&[command as u8], body].concat())
    }

    pub(crate) fn query(&mut self, sql: &str) -> &mut Self {
        self.command(Command::COM_QUERY, sql.as_bytes())
    }

    /// One frame, whose sequence number is checked.
    pub(crate) fn receive(&mut self) -> Vec<u8> {
        let mut header = [0; 4];
        self.socket.read_exact(&mut header).unwrap();
        assert_eq!(header[3], self.sequence);
        self.sequence = self.sequence.wrapping_add(1);
        let mut payload = vec![0; u32::from_le_bytes(header) as usize & MAX_FRAME];
        self.socket.read_exact(&mut payload).unwrap();
        payload
    }

    pub(crate) fn until_eof(&mut self) -> Vec<Vec<u8>> {
        let next = || Some(self.receive()).filter(|packet| packet != EOF);
        std::iter::from_fn(next).inspect(|packet| assert!(!packet.starts_with(&[0xFF]))).collect()
    }

    /// The rows of a result set.
    pub(crate) fn rows(&mut self) -> Vec<Vec<u8>> {
        self.until_eof();
        self.until_eof()
    }

    /// The number of the error that comes next.
    pub(crate) fn error(&mut self) -> u16 {
        match self.receive()[..] {
            [0xFF, low, high, ..] => u16::from_le_bytes([low, high]),
            ref other => panic!("not an error: {}", other.escape_ascii()),
        }
    }

    pub(crate) fn assert_usable(&mut self) {
        assert_eq!(self.command(Command::COM_PING, b"").receive(), OK);
    }

    pub(crate) fn assert_closed(&mut self) {
        let outcome = self.socket.read(&mut [0]).map_err(|error| error.kind());
        assert!(matches!(outcome, Ok(0) | Err(ErrorKind::ConnectionReset)), "{outcome:?}");
    }
}

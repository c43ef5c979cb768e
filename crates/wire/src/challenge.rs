//! The packets in which a client proves its password. The session decides what to ask for.

use std::os::fd::BorrowedFd;

use reckon_error::{Result, internal};

use crate::backend::Backend;
use crate::codec::Put;
use crate::errors::client_too_old;
use crate::inbox::Inbox;
use crate::outbox::Outbox;
use crate::protocol::marker;

/// A stranger gets little of the server's memory.
pub(crate) const MAX_LOGIN_PACKET_BYTES: usize = 8 << 10;
const PUBLIC_KEY_REQUEST: u8 = 2;
const FAST_AUTH_SUCCESS: u8 = 3;
const FULL_AUTH_NEEDED: u8 = 4;

pub(crate) type Nonce = [u8; 20];

/// Printable, because some clients handle it as a C string.
pub(crate) fn new_nonce() -> Result<Nonce> {
    let mut nonce = Nonce::default();
    getrandom::fill(&mut nonce).map_err(internal)?;
    Ok(nonce.map(|byte| b'0' + byte % 64))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Method {
    CachingSha2,
    Native,
}

impl Method {
    pub(crate) fn name(self) -> &'static [u8] {
        match self {
            Self::CachingSha2 => b"caching_sha2_password",
            Self::Native => b"mysql_native_password",
        }
    }
}

/// What a client has proved before it is asked.
pub(crate) enum FirstProof {
    Nothing,
    CachingSha2(Vec<u8>),
    /// From a client that predates plugins, and so cannot be asked again.
    OnlyNative(Vec<u8>),
}

pub struct Challenge<'a, 's> {
    pub(crate) socket: BorrowedFd<'s>,
    pub(crate) inbox: &'a mut Inbox<'s>,
    pub(crate) outbox: &'a mut Outbox<'s>,
    pub(crate) backend: &'a dyn Backend,
    pub(crate) nonce: &'a mut Nonce,
    pub(crate) offer: FirstProof,
    /// TLS or the Unix socket.
    pub(crate) is_private: bool,
    /// The client waits to hear whether its scramble was enough.
    pub(crate) awaits_verdict: bool,
}

impl Challenge<'_, '_> {
    /// The connection's socket, for asking the system who is at its other end.
    pub fn socket(&self) -> BorrowedFd<'_> {
        self.socket
    }

    /// The nonce, and the client's answer to it. That is empty if it has no password.
    pub fn scramble(&mut self, method: Method) -> Result<(Vec<u8>, Vec<u8>)> {
        // Without a password, some plugins send nothing and others a lone NUL.
        let is_blank = |proof: &[u8]| matches!(proof, [] | [0]);
        let mut proof = match (std::mem::replace(&mut self.offer, FirstProof::Nothing), method) {
            (FirstProof::CachingSha2(proof), Method::CachingSha2) => proof,
            (FirstProof::OnlyNative(proof), _) if method == Method::Native || is_blank(&proof) => {
                proof
            }
            (FirstProof::OnlyNative(_), _) => return Err(client_too_old()),
            _ => {
                let nonce = new_nonce()?;
                *self.nonce = nonce;
                self.ask(|out| {
                    out.push(marker::AUTH_SWITCH);
                    out.put_terminated(method.name());
                    out.put_terminated(&nonce);
                })?
            }
        };
        if is_blank(&proof) {
            proof.clear();
        }
        self.awaits_verdict = method == Method::CachingSha2 && !proof.is_empty();
        Ok((self.nonce.to_vec(), proof))
    }

    /// The password itself, after a scramble of `caching_sha2_password`. Where others might listen
    /// it comes encrypted with the server's RSA key, and is empty if it does not decrypt.
    pub fn password(&mut self) -> Result<Vec<u8>> {
        self.awaits_verdict = false;
        let mut answer = self.ask(|out| out.extend([marker::AUTH_MORE_DATA, FULL_AUTH_NEEDED]))?;
        let wants_key = answer == [PUBLIC_KEY_REQUEST];
        if wants_key {
            let key = self.backend.public_key()?;
            answer =
                self.ask(|out| out.extend([marker::AUTH_MORE_DATA].iter().chain(key.as_bytes())))?;
        }
        if wants_key || !self.is_private {
            let masked = self.backend.decrypt(&answer)?.unwrap_or_default();
            answer = masked.iter().zip(self.nonce.iter().cycle()).map(|(a, b)| a ^ b).collect();
        }
        answer.pop_if(|last| *last == 0);
        Ok(answer)
    }

    /// Follows a login that has succeeded. The final OK is the caller's to send.
    pub(crate) fn accept(self) -> Result<()> {
        if !self.awaits_verdict {
            return Ok(());
        }
        self.outbox.packet(|out| out.extend([marker::AUTH_MORE_DATA, FAST_AUTH_SUCCESS]))
    }

    fn ask(&mut self, question: impl FnOnce(&mut Vec<u8>)) -> Result<Vec<u8>> {
        self.outbox.packet(question)?;
        self.outbox.flush()?;
        Ok(self.inbox.read(MAX_LOGIN_PACKET_BYTES, self.outbox)?.to_vec())
    }
}

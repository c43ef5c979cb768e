//! From the greeting to the session's verdict on the login.

use reckon_error::{Error, Result, internal};
use reckon_types::Collation;

use crate::backend::{Login, Session};
use crate::codec::{Fields, Put, decode_name};
use crate::errors::{bad_handshake, client_too_old};
use crate::inbox::Inbox;
use crate::outbox::Outbox;
use crate::protocol::{capability, marker};
use crate::reply::status_flags;

const PROTOCOL_VERSION: u8 = 10;
/// A stranger gets little of the server's memory.
const MAX_LOGIN_PACKET_BYTES: usize = 8 << 10;
const CACHING_SHA2: &[u8] = b"caching_sha2_password";
const NATIVE: &[u8] = b"mysql_native_password";
const FAST_AUTH_SUCCESS: u8 = 3;

type Nonce = [u8; 20];

/// Returns the capabilities that both sides have. The final OK or error is the caller's to send.
pub(crate) fn log_in(
    inbox: &mut Inbox,
    outbox: &mut Outbox,
    server_version: &str,
    session: &mut dyn Session,
) -> Result<u32> {
    let nonce = new_nonce()?;
    outbox.packet(|out| put_greeting(out, server_version, session, &nonce))?;
    outbox.flush()?;
    let Response { capabilities, mut login, plugin } =
        Response::parse(inbox.read(MAX_LOGIN_PACKET_BYTES, outbox)?)?;

    // MySQL's client library sends an empty proof, password or not, when the greeting names
    // another plugin than its own. Only asking again tells the two apart.
    let chosen =
        if plugin.as_deref().is_none_or(|own| own == NATIVE) { NATIVE } else { CACHING_SHA2 };
    if plugin.is_some_and(|own| own != CACHING_SHA2) {
        outbox.packet(|out| {
            out.push(marker::AUTH_SWITCH);
            out.put_terminated(chosen);
            out.put_terminated(&nonce);
        })?;
        outbox.flush()?;
        login.has_password = proves_password(inbox.read(MAX_LOGIN_PACKET_BYTES, outbox)?);
    }

    let awaits_verdict = login.has_password && chosen == CACHING_SHA2;
    session.login(login)?;
    if awaits_verdict {
        outbox.packet(|out| out.extend([marker::AUTH_MORE_DATA, FAST_AUTH_SUCCESS]))?;
    }
    Ok(capabilities)
}

/// Sends `error` in place of a greeting. It has no SQL state, since the client has not yet said
/// that it understands one.
pub(crate) fn refuse(outbox: &mut Outbox, error: &Error) {
    // The connection ends whether or not the client hears why.
    let _ = outbox.packet(|out| {
        out.push(marker::ERROR);
        out.put_u16(error.code());
        out.extend_from_slice(error.message().as_bytes());
    });
    let _ = outbox.flush();
}

/// Printable, because some clients handle it as a C string.
fn new_nonce() -> Result<Nonce> {
    let mut nonce = Nonce::default();
    getrandom::fill(&mut nonce).map_err(internal)?;
    Ok(nonce.map(|byte| b'0' + byte % 64))
}

fn put_greeting(out: &mut Vec<u8>, server_version: &str, session: &dyn Session, nonce: &Nonce) {
    out.push(PROTOCOL_VERSION);
    out.put_terminated(server_version.as_bytes());
    out.put_u32(session.id());
    out.put_terminated(&nonce[..8]);
    out.put_u16(capability::ADVERTISED as u16);
    out.push(Collation::DEFAULT.id() as u8);
    out.put_u16(status_flags(session.status()));
    out.put_u16((capability::ADVERTISED >> 16) as u16);
    out.push(nonce.len() as u8 + 1);
    out.extend([0; 10]);
    out.put_terminated(&nonce[8..]);
    out.put_terminated(CACHING_SHA2);
}

/// Without a password, some plugins send nothing and others a lone NUL.
fn proves_password(proof: &[u8]) -> bool {
    !matches!(proof, [] | [0])
}

/// The client's answer to the greeting.
struct Response {
    capabilities: u32,
    login: Login,
    /// None from a client that predates plugins.
    plugin: Option<Vec<u8>>,
}

impl Response {
    fn parse(payload: &[u8]) -> Result<Self> {
        let oldest_flags = Fields::new(payload).u16().map_err(|_| bad_handshake())?;
        if u32::from(oldest_flags) & capability::PROTOCOL_41 == 0 {
            return Err(client_too_old());
        }
        Self::parse_fields(Fields::new(payload)).map_err(|_| bad_handshake())
    }

    fn parse_fields(mut fields: Fields) -> Result<Self> {
        let capabilities = fields.u32()? & capability::ADVERTISED;
        let has = |capability| capabilities & capability != 0;
        let _max_packet_bytes = fields.u32()?;
        let collation_id = fields.u8()?.into();
        let _reserved = fields.bytes(23)?;
        let charset = Collation::from_id(collation_id).unwrap_or(Collation::DEFAULT).charset();

        let user = decode_name(fields.terminated()?, charset)?;
        let proof = if has(capability::PLUGIN_AUTH_LENENC_DATA) {
            fields.counted()?
        } else if has(capability::SECURE_CONNECTION) {
            fields.short_counted()?
        } else {
            fields.terminated()?
        };
        // Clients leave out trailing fields that their flags promise.
        let mut optional = |capability| {
            let name = (has(capability) && !fields.is_empty()).then(|| fields.terminated());
            Ok::<_, Error>(name.transpose()?.filter(|name| !name.is_empty()))
        };
        let database = optional(capability::CONNECT_WITH_DB)?;
        let plugin = optional(capability::PLUGIN_AUTH)?.map(<[u8]>::to_vec);

        let login = Login {
            user,
            has_password: proves_password(proof),
            database: database.map(|name| decode_name(name, charset)).transpose()?,
            collation_id,
            found_rows: has(capability::FOUND_ROWS),
            multi_statements: has(capability::MULTI_STATEMENTS),
            interactive: has(capability::INTERACTIVE),
            ignore_space: has(capability::IGNORE_SPACE),
        };
        Ok(Self { capabilities, login, plugin })
    }
}

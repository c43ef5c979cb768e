//! One call, and one listener, over gRPC with TLS in both directions.

use std::convert::Infallible;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use reckon_error::{Error, Result, internal};
use reckon_peers::{Done, decode, encode};
use serde::Deserialize;
use tokio::sync::oneshot;
use tokio::task::AbortHandle;
use tonic::body::Body;
use tonic::codegen::http;
use tonic::transport::server::TcpIncoming;
use tonic::transport::{Certificate, Channel, ClientTlsConfig, Identity, Server, ServerTlsConfig};
use tonic::{Code, Request, Response, Status};
use tower::service_fn;

use super::codec::Plain;
use crate::engine::RUNTIME;
use crate::errors;

const SERVICE: &str = "/reckondb.Peer/";
/// The name in the certificate. Nodes know each other by the key, and not by their hosts.
const PEER_NAME: &str = "peer.reckondb.invalid";
const PING_EVERY: Duration = Duration::from_secs(1);
/// For a connection, a handshake, or the answer to a ping.
const TIMEOUT: Duration = Duration::from_secs(3);

/// The cluster's secret. Every node shows this certificate, and accepts no other.
#[derive(Deserialize)]
pub(crate) struct Credentials {
    pub(crate) certificate: String,
    pub(crate) key: String,
}

/// Starts on a request to the named method.
pub(super) type Dispatch = Arc<dyn Fn(&str, Vec<u8>, Done) + Send + Sync>;

impl Credentials {
    pub(crate) fn new() -> Result<Self> {
        let made = rcgen::generate_simple_self_signed([PEER_NAME.into()]).map_err(internal)?;
        Ok(Self { certificate: made.cert.pem(), key: made.signing_key.serialize_pem() })
    }

    pub(super) fn for_client(&self) -> ClientTlsConfig {
        let config = ClientTlsConfig::new().domain_name(PEER_NAME).timeout(TIMEOUT);
        config.ca_certificate(Certificate::from_pem(&self.certificate)).identity(self.identity())
    }

    fn for_server(&self) -> ServerTlsConfig {
        let config = ServerTlsConfig::new().timeout(TIMEOUT);
        config.client_ca_root(Certificate::from_pem(&self.certificate)).identity(self.identity())
    }

    fn identity(&self) -> Identity {
        Identity::from_pem(&self.certificate, &self.key)
    }
}

/// It connects when it is first used, and again after a failure.
pub(super) fn channel(address: &str, tls: ClientTlsConfig) -> Result<Channel> {
    let _context = RUNTIME.enter();
    let endpoint = Channel::from_shared(format!("https://{address}"));
    let endpoint = endpoint.map_err(|error| errors::peer_unreachable(address, error))?;
    let endpoint = endpoint.tls_config(tls).map_err(internal)?.connect_timeout(TIMEOUT);
    Ok(endpoint.http2_keep_alive_interval(PING_EVERY).keep_alive_timeout(TIMEOUT).connect_lazy())
}

pub(super) async fn call(
    channel: Channel,
    address: &str,
    method: &str,
    request: Vec<u8>,
) -> Result<Vec<u8>> {
    let path = format!("{SERVICE}{method}").parse().map_err(internal)?;
    let mut client = tonic::client::Grpc::new(channel).max_decoding_message_size(usize::MAX);
    client.ready().await.map_err(|error| errors::peer_unreachable(address, error))?;
    match client.unary(Request::new(request), path, Plain).await {
        Ok(response) => Ok(response.into_inner()),
        Err(status) if status.code() == Code::Aborted => Err(decode::<Error>(status.details())?),
        Err(status) => Err(errors::peer_unreachable(address, status.message())),
    }
}

pub(super) fn listen(
    listener: TcpListener,
    credentials: &Credentials,
    dispatch: Dispatch,
) -> Result<AbortHandle> {
    let _context = RUNTIME.enter();
    let listener = listener.set_nonblocking(true).and_then(|()| listener.try_into());
    let listener: tokio::net::TcpListener = listener.map_err(internal)?;
    let incoming = TcpIncoming::from(listener).with_nodelay(Some(true));
    let server = Server::builder().tls_config(credentials.for_server()).map_err(internal)?;
    let server = server.http2_keepalive_interval(Some(10 * PING_EVERY));
    // Any number of a node's statements may be waiting for locks.
    let server = server.max_concurrent_streams(u32::MAX);
    let service = service_fn(move |request| answer(dispatch.clone(), request));
    Ok(RUNTIME.spawn(server.serve_with_incoming(service, incoming)).abort_handle())
}

async fn answer(
    dispatch: Dispatch,
    request: http::Request<Body>,
) -> Result<http::Response<Body>, Infallible> {
    let method = request.uri().path().trim_start_matches(SERVICE).to_owned();
    let unary = service_fn(move |request: Request<Vec<u8>>| {
        let (sender, receiver) = oneshot::channel();
        dispatch(&method, request.into_inner(), Box::new(|answer| drop(sender.send(answer))));
        async {
            let answer = receiver.await.map_err(|_| Status::unavailable("it is stopping"))?;
            answer.map(Response::new).map_err(|error| {
                Status::with_details(Code::Aborted, "", encode(&error).unwrap_or_default().into())
            })
        }
    });
    Ok(tonic::server::Grpc::new(Plain)
        .max_decoding_message_size(usize::MAX)
        .unary(unary, request)
        .await)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn only_a_peer_with_the_credentials_is_served() {
        static SERVED: AtomicUsize = AtomicUsize::new(0);
        let ours = Credentials::new().unwrap();
        let theirs = Credentials::new().unwrap();
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let echo = |method: &str, request, done: Done| {
            SERVED.fetch_add(1, SeqCst);
            done(if method == "echo" { Ok(request) } else { Err(internal(method)) });
        };
        let server = listen(listener, &ours, Arc::new(echo)).unwrap();
        let ask = |channel, method| RUNTIME.block_on(call(channel, &address, method, b"hi".into()));
        let with = |tls| channel(&address, tls).unwrap();

        assert_eq!(ask(with(ours.for_client()), "echo"), Ok(b"hi".into()));
        assert_eq!(ask(with(ours.for_client()), "other"), Err(internal("other")));

        let trusting = ClientTlsConfig::new().domain_name(PEER_NAME);
        let trusting = trusting.ca_certificate(Certificate::from_pem(&ours.certificate));
        let _context = RUNTIME.enter();
        let plain = Channel::from_shared(format!("http://{address}")).unwrap().connect_lazy();
        for stranger in [with(trusting.clone().identity(theirs.identity())), with(trusting), plain]
        {
            assert_eq!(ask(stranger, "echo").unwrap_err().code(), 9003);
        }
        assert_eq!(SERVED.load(SeqCst), 2);
        server.abort();
    }
}

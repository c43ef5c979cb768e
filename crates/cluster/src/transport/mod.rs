//! Carries requests to other nodes, and theirs to this one.

mod codec;
mod grpc;

use std::net::TcpListener;
use std::sync::Arc;

pub(crate) use grpc::Credentials;
use hashbrown::HashMap;
use parking_lot::{Mutex, RwLock};
use reckon_error::{Result, internal};
use reckon_peers::{Done, Handler, Node, NodeId, Peers};
use tokio::task::AbortHandle;
use tonic::transport::{Channel, ClientTlsConfig};

use crate::engine::RUNTIME;
use crate::errors;
use crate::members::Members;

#[derive(Default)]
struct Handlers(RwLock<HashMap<&'static str, Handler>>);

pub(crate) struct Transport {
    members: Arc<Members>,
    tls: ClientTlsConfig,
    handlers: Arc<Handlers>,
    /// Each with the address that it leads to.
    channels: Mutex<HashMap<NodeId, (Arc<str>, Channel)>>,
    listening: AbortHandle,
}

impl Handlers {
    fn dispatch(&self, method: &str, request: Vec<u8>, done: Done) {
        let handler = self.0.read().get(method).cloned();
        match handler {
            Some(handler) => handler(request, done),
            None => done(Err(internal(format!("the node does not serve `{method}` now")))),
        }
    }
}

impl Transport {
    pub(crate) fn start(
        listener: TcpListener,
        credentials: &Credentials,
        members: Arc<Members>,
    ) -> Result<Arc<Self>> {
        let handlers = Arc::<Handlers>::default();
        let served = handlers.clone();
        let dispatch = move |method: &str, request, done| served.dispatch(method, request, done);
        let listening = grpc::listen(listener, credentials, Arc::new(dispatch))?;
        let tls = credentials.for_client();
        let channels = Mutex::default();
        Ok(Arc::new(Self { members, tls, handlers, channels, listening }))
    }

    pub(crate) fn stop(&self) {
        self.listening.abort();
        self.handlers.0.write().clear();
    }

    fn channel_to(&self, node: NodeId) -> Result<(Arc<str>, Channel)> {
        let view = self.members.view.load();
        let mut channels = self.channels.lock();
        let gone = || errors::peer_unreachable(format_args!("id {node}"), "it is not running");
        let address = view.address_of(node).ok_or_else(gone)?;
        if channels.get(&node).is_none_or(|(known, _)| **known != *address) {
            channels.insert(node, (address.into(), grpc::channel(address, self.tls.clone())?));
        }
        Ok(channels[&node].clone())
    }
}

impl Peers for Transport {
    fn own(&self) -> NodeId {
        self.members.own
    }

    fn live(&self) -> Arc<[Node]> {
        self.members.view.load().announced.clone()
    }

    fn leader(&self) -> Option<NodeId> {
        self.members.view.load().leader
    }

    fn send(&self, to: NodeId, method: &'static str, request: Vec<u8>, done: Done) {
        if to == self.own() {
            return self.handlers.dispatch(method, request, done);
        }
        match self.channel_to(to) {
            Ok((address, channel)) => {
                RUNTIME.spawn(
                    async move { done(grpc::call(channel, &address, method, request).await) },
                );
            }
            Err(error) => done(Err(error)),
        }
    }

    fn serve(&self, method: &'static str, handler: Handler) {
        self.handlers.0.write().insert(method, handler);
    }

    fn aside(&self, work: Box<dyn FnOnce() + Send>) {
        RUNTIME.spawn_blocking(work);
    }
}

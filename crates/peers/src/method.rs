//! Typed requests over the bytes that [`Peers`] carries.

use std::marker::PhantomData;
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Weak};
use std::time::Duration;

use reckon_error::{Result, internal};
use reckon_meter::ServerOwned;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::{NodeId, Peers};

/// A request of type `Q` with an answer of type `A`.
pub struct Method<Q, A> {
    name: &'static str,
    types: PhantomData<fn(Q) -> A>,
}

/// A request that was sent.
pub struct Pending<A> {
    answer: ServerOwned<Receiver<Result<Vec<u8>>>>,
    types: PhantomData<fn() -> A>,
}

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    postcard::to_stdvec(message).map_err(|error| internal(format!("a peer's message: {error}")))
}

pub fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| internal(format!("a peer's message: {error}")))
}

impl<Q, A> Method<Q, A>
where
    Q: Serialize + DeserializeOwned + 'static,
    A: Serialize + DeserializeOwned + 'static,
{
    pub const fn new(name: &'static str) -> Self {
        Self { name, types: PhantomData }
    }

    /// Nobody has to wait for the answer.
    pub fn start(&self, peers: &dyn Peers, to: NodeId, request: &Q) -> Pending<A> {
        let answer = ServerOwned::new(|| {
            let (sender, answer) = sync_channel(1);
            let done = move |answer| drop(sender.send(answer));
            match encode(request) {
                Ok(bytes) => peers.send(to, self.name, bytes, Box::new(done)),
                Err(error) => done(Err(error)),
            }
            answer
        });
        Pending { answer, types: PhantomData }
    }

    pub fn call(&self, peers: &dyn Peers, to: NodeId, request: &Q) -> Result<A> {
        let answer = self.start(peers, to, request).wait(Duration::MAX);
        answer.unwrap_or_else(|| Err(internal("a wait without a limit has timed out")))
    }

    /// Answers for as long as `owner` lives. `answer` may wait.
    pub fn serve<T: Send + Sync + 'static>(
        &self,
        peers: &Arc<dyn Peers>,
        owner: &Arc<T>,
        answer: fn(&T, Q) -> Result<A>,
    ) {
        let (threads, owner) = (Arc::downgrade(peers), Arc::downgrade(owner));
        let reply = move |owner: Weak<T>, request: &[u8]| {
            let owner = owner.upgrade().ok_or_else(|| internal("the node is stopping"))?;
            encode(&answer(&owner, decode(request)?)?)
        };
        peers.serve(
            self.name,
            Arc::new(move |request, done| {
                let owner = owner.clone();
                let work = Box::new(move || done(reply(owner, &request)));
                threads.upgrade().map(|threads| threads.aside(work)).unwrap_or_default()
            }),
        );
    }
}

impl<A: DeserializeOwned> Pending<A> {
    /// `None` if the answer has not come in time. It belongs to the caller's ledger.
    pub fn wait(&self, timeout: Duration) -> Option<Result<A>> {
        match &*ServerOwned::new(|| self.answer.recv_timeout(timeout)) {
            Ok(bytes) => Some(bytes.as_deref().map_err(Clone::clone).and_then(decode)),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => Some(Err(internal("a lost request"))),
        }
    }
}

//! Requests between the nodes of a cluster.
//!
//! A peer runs the same [`Service`] as this process, so batches, merges and the one owner of usage
//! are the same too. Whatever a peer cannot serve, because it is dead or does not know the table's
//! latest shape, is served here instead. Only one of the two replies ever reaches the client.

mod reply;
mod request;

use std::sync::Arc;

use reckon_catalog::Catalog;
use reckon_error::{Result, internal};
use reckon_meter::{Job, Ledger, Priority, ServerOwned};
use reckon_peers::{Done, Peers};
use reckon_store::Store;

use crate::{Endpoint, Placement, Reply, ReplyTo, Request, Service, Work};

const METHOD: &str = "coprocessor";

/// What a [`Router`] needs of the server around it.
pub trait Host: Send + Sync {
    /// Names the statement that has this ledger, for [`adopt`](Self::adopt) on another node.
    fn describe(&self, statement: &Ledger) -> Vec<u8>;

    /// Labels the ledger of a peer's request. What it returns books that request's CPU time.
    fn adopt(&self, statement: &[u8], ledger: &Ledger) -> Box<dyn FnOnce(u64) + Send>;

    /// A peer knows of a change that this node does not. It must not wait.
    fn is_behind(&self);
}

/// Sends each request to the node that serves its main task's region.
#[derive(Clone)]
pub struct Router {
    pub local: Arc<Service>,
    pub peers: Arc<dyn Peers>,
    pub store: Arc<dyn Store>,
    pub catalog: Arc<Catalog>,
    pub host: Arc<dyn Host>,
    /// Whether it merges the collectors of its peers' ANALYZE requests.
    pub merges: bool,
}

impl Endpoint for Router {
    fn send(&self, request: Request, reply_to: ReplyTo) {
        let store = request.tasks.first().and_then(|it| self.placement().store_of(it.region.id));
        let peer = store.filter(|store| !request.small && *store != self.peers.own());
        let Some(peer) = peer else { return self.local.send(request, reply_to) };
        // The message crosses threads, so its memory is the server's.
        let mut message = ServerOwned::new(|| request::encode(&request, self));
        if message.is_none() {
            return self.local.send(request, reply_to);
        }
        let scanning = match &request.work {
            Work::Analyze(sampling) => Some(sampling.count_as_scanning(request.tasks.len())),
            Work::Rows(_) => None,
        };
        let local = self.local.clone();
        let priority = request.scope.cx.ledger.priority();
        let answered = move |answer| {
            drop(scanning);
            local.pool.clone().spawn(priority, move || receive(&local, answer, request, reply_to));
        };
        message.change(|message| {
            if let Some(message) = message.take() {
                self.peers.send(peer, METHOD, message, Box::new(answered));
            }
        });
    }

    fn parallelism(&self) -> usize {
        self.local.parallelism() * self.placement().stores()
    }

    fn placement(&self) -> Placement {
        Placement(Some(self.peers.live()))
    }
}

/// Runs on the pool, so that the reply's rows and their decoding are the statement's.
fn receive(local: &Service, answer: Result<Vec<u8>>, request: Request, reply_to: ReplyTo) {
    let job = Job::start(&request.scope.cx.ledger);
    let decoded = answer.as_deref().ok().and_then(|bytes| reply::decode(bytes, &request).ok());
    let Some(mut reply) = decoded else {
        drop(job);
        return local.send(request, reply_to);
    };
    drop(request);
    reply.usage.absorb(job.finish());
    reply_to.send(reply);
}

impl Router {
    /// Answers other nodes' requests, for as long as it lives.
    pub fn serve(self: &Arc<Self>) {
        let router = Arc::downgrade(self);
        let start = move |message: Vec<u8>, done: Done| {
            let Some(router) = router.upgrade() else { return };
            let pool = router.local.pool.clone();
            pool.spawn(Priority::High, move || router.serve_peer(&message, done));
        };
        self.peers.serve(METHOD, Arc::new(start));
    }

    fn serve_peer(&self, message: &[u8], done: Done) {
        let ledger = Ledger::child_of(Ledger::server());
        let job = Job::start(&ledger);
        let (request, book) = match request::decode(message, &ledger, self) {
            Ok(Some(decoded)) => decoded,
            Ok(None) => {
                self.host.is_behind();
                return done(Err(internal("this node cannot serve the request")));
            }
            Err(error) => return done(Err(error)),
        };
        let cx = request.scope.cx.clone();
        let decoding = job.finish();
        let answer = move |Reply { mut usage, page }| {
            let job = Job::start(&ledger);
            let message = reply::encode(usage.details().counts, page, &cx);
            usage.absorb(decoding);
            usage.absorb(job.finish());
            // The usage ends here as a figure, and the client's node makes a new one of it.
            let cpu_ns = usage.details().cpu_ns;
            book(cpu_ns);
            done(message.map(|message| reply::with_cpu(message, cpu_ns)));
        };
        self.local.send(request, ReplyTo::function(answer));
    }
}

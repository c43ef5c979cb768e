//! The peers of a server on its own.

use std::sync::Arc;

use reckon_error::internal;

use crate::{Done, Handler, Node, NodeId, Peers};

/// Node 0, which is its own leader and has nobody to ask or to answer.
pub struct Alone(Arc<[Node]>);

impl Alone {
    /// `instance` is how system tables name the server.
    pub fn named(instance: &str) -> Arc<dyn Peers> {
        Arc::new(Self(Arc::new([Node { id: 0, instance: instance.into() }])))
    }
}

impl Peers for Alone {
    fn own(&self) -> NodeId {
        0
    }

    fn live(&self) -> Arc<[Node]> {
        self.0.clone()
    }

    fn leader(&self) -> Option<NodeId> {
        Some(self.own())
    }

    fn send(&self, to: NodeId, _: &'static str, _: Vec<u8>, done: Done) {
        done(Err(internal(format!("a server on its own cannot ask node {to}"))));
    }

    fn serve(&self, _: &'static str, _: Handler) {}

    fn aside(&self, work: Box<dyn FnOnce() + Send>) {
        work();
    }
}

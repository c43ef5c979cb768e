//! Where replies wait for the connection's thread. Its length is bounded by the requests in flight.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use reckon_meter::{Counts, Usage};

use crate::Reply;

#[derive(Default)]
pub(crate) struct Mailbox {
    replies: Mutex<VecDeque<(u64, Reply)>>,
    arrived: Condvar,
}

impl Mailbox {
    /// An address whose reply will arrive under `ticket`.
    pub(crate) fn address(self: &Arc<Self>, ticket: u64) -> ReplyTo {
        ReplyTo(Some(Destination::Mailbox(self.clone(), ticket)))
    }

    pub(crate) fn try_take(&self) -> Option<(u64, Reply)> {
        self.replies.lock().pop_front()
    }

    pub(crate) fn take(&self) -> (u64, Reply) {
        let mut replies = self.replies.lock();
        loop {
            match replies.pop_front() {
                Some(reply) => return reply,
                None => self.arrived.wait(&mut replies),
            }
        }
    }
}

/// The way back for one reply. Dropping it unused fails the request, so no client waits for ever.
pub struct ReplyTo(Option<Destination>);

enum Destination {
    Mailbox(Arc<Mailbox>, u64),
    Function(Box<dyn FnOnce(Reply) + Send>),
}

impl ReplyTo {
    pub(crate) fn function(take: impl FnOnce(Reply) + Send + 'static) -> Self {
        Self(Some(Destination::Function(Box::new(take))))
    }

    /// Passes the reply through `filter` on its way, for an endpoint that wraps another.
    pub fn through(self, filter: impl FnOnce(Reply) -> Reply + Send + 'static) -> Self {
        Self::function(move |reply| self.send(filter(reply)))
    }

    pub fn send(mut self, reply: Reply) {
        match self.0.take() {
            Some(Destination::Mailbox(mailbox, ticket)) => {
                mailbox.replies.lock().push_back((ticket, reply));
                mailbox.arrived.notify_one();
            }
            Some(Destination::Function(take)) => take(reply),
            None => {}
        }
    }
}

impl Drop for ReplyTo {
    fn drop(&mut self) {
        if let Some(mailbox @ Destination::Mailbox(..)) = self.0.take() {
            let page = Err(reckon_error::internal("a coprocessor request was dropped"));
            Self(Some(mailbox)).send(Reply { usage: Usage::new(Counts::default()), page });
        }
    }
}

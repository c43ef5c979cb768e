//! What nodes ask of their leader. An answer of `None` says that the term is over.

use reckon_peers::{Method, NodeId};
use reckon_store::{CounterStep, Key, Term};
use reckon_txn::{Blocked, LockAnswer, LockRequest, LockTarget, Owner};

use crate::heads::Progress;

/// Ends the node's last term, and begins another.
pub(crate) const JOIN: Method<NodeId, Term> = Method::new("join");
pub(crate) const PING: Method<Term, Option<()>> = Method::new("ping");
pub(crate) const LEAVE: Method<Term, ()> = Method::new("leave");
/// The number names the request for [`CANCEL`].
pub(crate) const LOCK: Method<(Term, u64, LockRequest), Option<(LockAnswer, Progress)>> =
    Method::new("lock");
pub(crate) const CANCEL: Method<(Term, u64), ()> = Method::new("cancel");
pub(crate) const RELEASE: Method<(Term, Owner, usize, Progress), Option<()>> =
    Method::new("release");
pub(crate) const BLOCKED: Method<Term, Option<Vec<Blocked>>> = Method::new("blocked");
pub(crate) const HOLDER: Method<(Term, LockTarget), Option<Option<u32>>> = Method::new("holder");
/// With the counter's key and its ceiling.
pub(crate) const COUNT: Method<(Term, Key, u64, CounterStep), Option<u64>> = Method::new("count");

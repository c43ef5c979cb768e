//! Serves the cluster's locks and counters, while this node holds the lease.

mod leadership;
pub(crate) mod methods;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
pub(crate) use leadership::epoch_of;
use leadership::{Leadership, NodeTerm};
use methods::{BLOCKED, CANCEL, COUNT, HOLDER, JOIN, LEAVE, LOCK, PING, RELEASE};
use reckon_error::{Result, internal};
use reckon_meter::{NextRound, Worker};
use reckon_peers::Peers;
use reckon_store::{Store, Term};

use crate::engine::{Attempt, Engine, THREAD_NAME};
use crate::errors;
use crate::members::{HEARTBEAT, Members};

pub(crate) struct Leader {
    engine: Arc<Engine>,
    members: Arc<Members>,
    store: Arc<dyn Store>,
    leadership: ArcSwapOption<Leadership>,
    worker: Worker,
}

impl Leader {
    pub(crate) fn start(
        engine: Arc<Engine>,
        members: Arc<Members>,
        store: Arc<dyn Store>,
        peers: &Arc<dyn Peers>,
    ) -> Result<Arc<Self>> {
        let worker = Worker::new(THREAD_NAME, THREAD_NAME);
        let leader =
            Arc::new(Self { engine, members, store, leadership: ArcSwapOption::empty(), worker });
        leader.serve(peers);
        let round = |leader: &Arc<Self>| {
            if let Err(failure) = leader.follow_lease() {
                tracing::warn!("{}", leader.engine.error(failure).message());
            }
            NextRound::After(HEARTBEAT / 10)
        };
        leader.worker.start_on(&leader, NextRound::Now, round).map_err(internal)?;
        Ok(leader)
    }

    /// Call at a clean stop, so that AUTO_INCREMENT goes on without a gap.
    pub(crate) fn give_back_counters(&self) {
        if let Some(Err(error)) =
            self.leadership.load_full().map(|leadership| leadership.give_back_counters())
        {
            tracing::warn!("AUTO_INCREMENT will skip some numbers: {}", error.message());
        }
    }

    fn follow_lease(&self) -> Attempt<()> {
        let view = self.members.view.load_full();
        let epoch = (view.leader == Some(self.members.own)).then_some(view.epoch);
        if let Some(leadership) = self.leadership.load_full().filter(|it| Some(it.epoch) == epoch) {
            return leadership.evict_silent_nodes();
        }
        self.leadership.store(None);
        if let Some(epoch) = epoch {
            self.leadership.store(Some(Arc::new(Leadership::begin(self.engine.clone(), epoch)?)));
            tracing::info!("this node serves the cluster's locks");
        }
        Ok(())
    }

    /// `None` if the term is over.
    fn within<T>(&self, term: Term, work: impl FnOnce(&Leadership, &NodeTerm) -> T) -> Option<T> {
        let leadership = self.leadership.load_full()?;
        leadership.node_term(term).map(|node_term| work(&leadership, &node_term))
    }

    fn serve(self: &Arc<Self>, peers: &Arc<dyn Peers>) {
        JOIN.serve(peers, self, |leader, node| {
            let leadership = leader.leadership.load_full();
            let leadership =
                leadership.ok_or_else(|| errors::no_leader("the lease is changing hands"))?;
            leadership.admit(node).map_err(|failure| leader.engine.error(failure))
        });
        PING.serve(peers, self, |leader, term| Ok(leader.within(term, |_, _| ())));
        LEAVE.serve(peers, self, |leader, term| {
            let left =
                leader.within(term, |leadership, node_term| leadership.leave(node_term, term));
            left.unwrap_or(Ok(())).map_err(|failure| leader.engine.error(failure))
        });
        LOCK.serve(peers, self, |leader, (term, number, request)| {
            // A wait must not keep the leadership alive, whose end is what cancels it.
            let node_term =
                leader.leadership.load_full().and_then(|leadership| leadership.node_term(term));
            let answer = node_term.and_then(|node_term| node_term.lock(number, &request));
            Ok(answer.zip(leader.within(term, |leadership, _| leadership.known_commits.get())))
        });
        CANCEL.serve(peers, self, |leader, (term, number)| {
            leader.within(term, |_, node_term| node_term.cancel(number));
            Ok(())
        });
        RELEASE.serve(peers, self, |leader, (term, owner, kept, progress)| {
            Ok(leader.within(term, |leadership, node_term| {
                leadership.known_commits.raise(&progress);
                node_term.locks.release(owner, kept);
            }))
        });
        BLOCKED
            .serve(peers, self, |leader, term| Ok(leader.within(term, |it, _| it.locks.blocked())));
        HOLDER.serve(peers, self, |leader, (term, key)| {
            Ok(leader.within(term, |leadership, _| leadership.locks.holder(&key)))
        });
        COUNT.serve(peers, self, |leader, (term, key, ceiling, step)| {
            leader
                .within(term, |leadership, _| leadership.count(&leader.store, key, ceiling, step))
                .transpose()
        });
    }
}

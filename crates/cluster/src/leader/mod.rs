//! Serves the cluster's locks and counters, while this node holds the lease.

pub(crate) mod methods;
mod reign;

use std::sync::Arc;

use arc_swap::ArcSwapOption;
use methods::{BLOCKED, CANCEL, COUNT, HOLDER, JOIN, LEAVE, LOCK, PING, RELEASE};
use reckon_error::Result;
use reckon_peers::Peers;
use reckon_store::{Store, Term};
pub(crate) use reign::epoch_of;
use reign::{Reign, Tenant};

use crate::engine::{Attempt, Engine};
use crate::members::{BEAT, Members};
use crate::{errors, repeat};

pub(crate) struct Leader {
    engine: Arc<Engine>,
    members: Arc<Members>,
    store: Arc<dyn Store>,
    reign: ArcSwapOption<Reign>,
}

impl Leader {
    pub(crate) fn start(
        engine: Arc<Engine>,
        members: Arc<Members>,
        store: Arc<dyn Store>,
        peers: &Arc<dyn Peers>,
    ) -> Result<Arc<Self>> {
        let leader = Arc::new(Self { engine, members, store, reign: <_>::default() });
        leader.serve(peers);
        let round = |leader: &Self| {
            if let Err(failure) = leader.follow_lease() {
                tracing::warn!("{}", leader.engine.error(failure).message());
            }
            true
        };
        repeat(&leader, BEAT / 10, round).map(|_| leader)
    }

    /// Call at a clean stop, so that AUTO_INCREMENT goes on without a gap.
    pub(crate) fn give_back_counters(&self) {
        if let Some(Err(error)) = self.reign.load_full().map(|reign| reign.give_back_counters()) {
            tracing::warn!("AUTO_INCREMENT will skip some numbers: {}", error.message());
        }
    }

    fn follow_lease(&self) -> Attempt<()> {
        let view = self.members.view.load_full();
        let epoch = (view.leader == Some(self.members.own)).then_some(view.epoch);
        if let Some(reign) = self.reign.load_full().filter(|it| Some(it.epoch) == epoch) {
            return reign.evict_the_silent();
        }
        self.reign.store(None);
        if let Some(epoch) = epoch {
            self.reign.store(Some(Arc::new(Reign::begin(self.engine.clone(), epoch)?)));
            tracing::info!("this node serves the cluster's locks");
        }
        Ok(())
    }

    /// `None` if the term is over.
    fn within<T>(&self, term: Term, work: impl FnOnce(&Reign, &Tenant) -> T) -> Option<T> {
        let reign = self.reign.load_full()?;
        reign.tenant(term).map(|tenant| work(&reign, &tenant))
    }

    fn serve(self: &Arc<Self>, peers: &Arc<dyn Peers>) {
        JOIN.serve(peers, self, |leader, node| {
            let reign = leader.reign.load_full();
            let reign = reign.ok_or_else(|| errors::no_leader("the lease is changing hands"))?;
            reign.admit(node).map_err(|failure| leader.engine.error(failure))
        });
        PING.serve(peers, self, |leader, term| Ok(leader.within(term, |_, _| ())));
        LEAVE.serve(peers, self, |leader, term| {
            let left = leader.within(term, |reign, tenant| reign.let_go(tenant, term));
            left.unwrap_or(Ok(())).map_err(|failure| leader.engine.error(failure))
        });
        LOCK.serve(peers, self, |leader, (term, number, request)| {
            // A wait must not keep the reign alive, whose end is what cancels it.
            let tenant = leader.reign.load_full().and_then(|reign| reign.tenant(term));
            let answer = tenant.and_then(|tenant| tenant.lock(number, &request));
            Ok(answer.zip(leader.within(term, |reign, _| reign.floor.get())))
        });
        CANCEL.serve(peers, self, |leader, (term, number)| {
            leader.within(term, |_, tenant| tenant.cancel(number));
            Ok(())
        });
        RELEASE.serve(peers, self, |leader, (term, owner, kept, progress)| {
            Ok(leader.within(term, |reign, tenant| {
                reign.floor.raise(&progress);
                tenant.locks.release(owner, kept);
            }))
        });
        BLOCKED
            .serve(peers, self, |leader, term| Ok(leader.within(term, |it, _| it.locks.blocked())));
        HOLDER.serve(peers, self, |leader, (term, key)| {
            Ok(leader.within(term, |reign, _| reign.locks.holder(&key)))
        });
        COUNT.serve(peers, self, |leader, (term, key, ceiling, step)| {
            leader
                .within(term, |reign, _| reign.count(&leader.store, key, ceiling, step))
                .transpose()
        });
    }
}

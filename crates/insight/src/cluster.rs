//! What the nodes of a cluster tell each other of their statements.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use reckon_error::Result;
use reckon_meter::Ledger;
use reckon_peers::{Method, NodeId, Peers};
use reckon_sql::Digest;
use serde_bytes::ByteBuf;

use crate::clock::period_start;
use crate::collect::activity::LatestStatement;
use crate::collect::registry::{Process, node_of};
use crate::identity::{Client, Digests, Series};
use crate::insight::Insight;
use crate::keep::costs::{Cost, Costs, Interval, Subject};
use crate::keep::format;
use crate::keep::records::Records;
use crate::show::breakdown::{Breakdown, Selection, breakdown};

/// A range of seconds to sum in steps of a given length, or without one the minutes not yet stored.
/// The answer has the start and the stored form of each.
const INTERVALS: Method<(Range<i64>, Option<i64>), Vec<SentInterval>> = Method::new("intervals");
/// A connection's user, digest and text.
const LATEST: Method<u32, Option<SentStatement>> = Method::new("latest-statement");
/// The arguments and the result of [`Insight::kill`].
const KILL: Method<(u32, bool), bool> = Method::new("kill");

/// A step keeps this many times the rows of a second.
const ROWS_OF_A_STEP: usize = 4;

type SentInterval = (i64, ByteBuf);
type SentStatement = (String, Option<[u8; 32]>, Option<String>);
/// The digests, the text, the user, the schema and the group.
type SentSeries<'a> = ([u8; 32], Option<[u8; 32]>, &'a str, &'a str, Option<&'a str>, &'a str);

impl Insight {
    pub(crate) fn serve_peers(self: &Arc<Self>) {
        let peers = &self.peers;
        INTERVALS.serve(peers, &self.recorder.records, |records, (seconds, step)| {
            let encode = |it: Interval| Ok((it.start_second, format::encode(&it)?.into()));
            own_intervals(records, seconds, step).into_iter().map(encode).collect()
        });
        LATEST.serve(peers, self, |insight, id| {
            Ok(insight.latest_statement(id).map(|it| (it.user, it.digest.map(|it| it.0), it.text)))
        });
        KILL.serve(peers, self, |insight, (id, query_only)| Ok(insight.kill(id, query_only)));
    }

    /// Sums of Top SQL's rows, whoever's they are and on whichever node. The range ends with the
    /// last whole second.
    pub fn breakdown(&self, selection: &Selection) -> Result<Breakdown> {
        let ask_peers = |seconds, step| self.peers_intervals(seconds, step);
        breakdown(&self.recorder.records, selection, self.current_second(), ask_peers)
    }

    /// [`latest_statement`](Self::latest_statement), for a connection of any node.
    pub fn latest_statement_anywhere(&self, id: u32) -> Result<Option<LatestStatement>> {
        let Some(peers) = self.peers_for(id) else { return Ok(self.latest_statement(id)) };
        let latest = LATEST.call(peers, node_of(id), &id)?;
        Ok(latest.map(|(user, it, text)| LatestStatement { user, digest: it.map(Digest), text }))
    }

    /// [`kill`](Self::kill), for a connection of any node.
    pub fn kill_anywhere(&self, id: u32, query_only: bool) -> Result<bool> {
        match self.peers_for(id) {
            Some(peers) => KILL.call(peers, node_of(id), &(id, query_only)),
            None => Ok(self.kill(id, query_only)),
        }
    }

    /// `None` unless the id is of another node that is running.
    fn peers_for(&self, connection: u32) -> Option<&dyn Peers> {
        let peers = &*self.peers;
        peers.others().iter().any(|node| node.id == node_of(connection)).then_some(peers)
    }

    /// Names the running statement that has `ledger`, for [`adopt`](Self::adopt) on another node.
    pub fn describe(&self, ledger: &Ledger) -> Vec<u8> {
        let describe = |process: &Process| {
            let activity = process.activity.lock();
            let statement = activity
                .statement
                .as_ref()
                .filter(|it| std::ptr::eq(&*it.ledger, ledger.outermost()))?;
            let sql = statement.sql()?;
            let Client { user, schema, group } = &**activity.client;
            let plan = statement.plan.as_ref().map(|plan| plan.digest.0);
            let sent: SentSeries =
                (sql.digest.0, plan, &sql.normalized, user, schema.as_deref(), group);
            reckon_peers::encode(&sent).ok()
        };
        self.recorder.watched_processes().iter().find_map(|it| describe(it)).unwrap_or_default()
    }

    /// Labels the ledger of another node's request. What it returns books that request's CPU time.
    pub fn adopt(&self, statement: &[u8], ledger: &Ledger) -> impl FnOnce(u64) + Send + use<> {
        let records = Arc::clone(&self.recorder.records);
        let mut subject = Subject::Others;
        let mut label = None;
        if let Ok((sql, plan, text, user, schema, group)) =
            reckon_peers::decode::<SentSeries>(statement)
        {
            let digests = Digests { sql: Digest(sql), plan: plan.map(Digest) };
            subject =
                Subject::Statement(Series::new(digests, &Client::new(user, schema, group), text));
            label = Some(records.labels.lock().change(|labels| labels.register(digests)));
            ledger.set_label(digests.label());
        }
        move |cpu_ns| {
            records.tally.lock().change(|tally| tally.second.add(subject, &Cost::of_cpu(cpu_ns)));
            drop(label);
        }
    }

    /// See [`INTERVALS`].
    fn peers_intervals(
        &self,
        seconds: Range<i64>,
        step: Option<i64>,
    ) -> Result<Vec<(NodeId, Interval)>> {
        let mut intervals = Vec::new();
        for node in self.peers.others() {
            for (start, bytes) in INTERVALS.call(&*self.peers, node.id, &(seconds.clone(), step))? {
                intervals.push((node.id, format::decode(start, &bytes)?));
            }
        }
        Ok(intervals)
    }
}

fn own_intervals(records: &Records, seconds: Range<i64>, step: Option<i64>) -> Vec<Interval> {
    let Some(step) = step else { return records.history.unstored_minutes() };
    let top = ROWS_OF_A_STEP * records.top();
    let seconds = records.seconds.lock().within(seconds);
    let mut steps = BTreeMap::new();
    for second in seconds {
        let start = period_start(second.start_second, step);
        steps.entry(start).or_insert_with(|| Costs::new(top)).add_all(&second);
    }
    steps.into_iter().map(|(start, costs)| costs.finish(start)).collect()
}

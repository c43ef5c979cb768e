//! The `CLUSTER_` tables: each has the rows of a node's own table, from every node.

use std::sync::Arc;
use std::time::{Duration, Instant};

use hashbrown::HashMap;
use parking_lot::Mutex;
use reckon_catalog::{Batches, SystemTable};
use reckon_error::{Result, internal};
use reckon_peers::{Method, NodeId, Peers};
use reckon_types::{Batch, TimeZone, decode_batch, encode_batch};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

const OF_EACH_NODE: [&str; 8] = [
    "PROCESSLIST",
    "RESOURCE_GROUP_USAGE",
    "SLOW_QUERY",
    "STATEMENTS_SUMMARY",
    "STATEMENTS_SUMMARY_HISTORY",
    "TOP_SQL",
    "TOP_SQL_PLANS",
    "TOP_SQL_RECENT",
];
const PAGE_BYTES: usize = 1 << 20;
/// A reader asks for its next page at once, so one that is older than this has gone.
const ABANDONED_AFTER: Duration = Duration::from_secs(10);

/// The answer has some batches, and the way to the rest if there are more.
const ROWS: Method<Read, (Vec<ByteBuf>, Option<u64>)> = Method::new("rows");

#[derive(Serialize, Deserialize)]
enum Read {
    First { table: String, columns: Vec<usize>, time_zone: String },
    Next(u64),
}

pub(crate) struct ClusterTables {
    instance: String,
    peers: Arc<dyn Peers>,
    own: Vec<Arc<SystemTable>>,
    cursors: Mutex<HashMap<u64, (Instant, Batches)>>,
}

impl ClusterTables {
    /// A server on its own has them too, with only its own rows.
    pub(crate) fn of<'a>(
        all: impl Iterator<Item = &'a Arc<SystemTable>>,
        instance: String,
        peers: Arc<dyn Peers>,
    ) -> Vec<Arc<SystemTable>> {
        let own = all.filter(|table| OF_EACH_NODE.contains(&table.name())).cloned().collect();
        let shared = Arc::new(Self { instance, peers, own, cursors: Mutex::default() });
        ROWS.serve(&shared.peers, &shared, Self::page);
        let of_all = |table: &Arc<SystemTable>| {
            let shared = shared.clone();
            let own = table.clone();
            table.of_all_nodes(move |columns, zone| shared.gather(&own, columns, zone))
        };
        shared.own.iter().map(of_all).collect()
    }

    fn gather(
        &self,
        table: &SystemTable,
        columns: &[usize],
        zone: &TimeZone,
    ) -> Result<Vec<(String, Batches)>> {
        let mut nodes = vec![(self.instance.clone(), table.read(columns, zone)?)];
        let peers = &*self.peers;
        for node in peers.others() {
            let table = table.name().into();
            let time_zone = zone.to_string();
            let rows =
                fetch(peers, node.id, Read::First { table, columns: columns.into(), time_zone })?;
            nodes.push((node.instance, Box::new(rows.into_iter())));
        }
        Ok(nodes)
    }

    fn page(&self, read: Read) -> Result<(Vec<ByteBuf>, Option<u64>)> {
        self.cursors.lock().retain(|_, (since, _)| since.elapsed() < ABANDONED_AFTER);
        let rows = match read {
            Read::First { table, columns, time_zone } => {
                let table = self.own.iter().find(|own| own.name() == table);
                table.map(|it| it.read(&columns, &TimeZone::parse(&time_zone)?)).transpose()?
            }
            Read::Next(cursor) => self.cursors.lock().remove(&cursor).map(|(_, rows)| rows),
        };
        let mut rows = rows.ok_or_else(|| internal("another node's rows are no longer there"))?;
        let mut page = Vec::new();
        let mut page_bytes = 0;
        while page_bytes < PAGE_BYTES {
            let Some(batch) = rows.next() else { return Ok((page, None)) };
            let mut bytes = Vec::new();
            encode_batch(&batch, &mut bytes);
            page_bytes += bytes.len();
            page.push(bytes.into());
        }
        let cursor = fastrand::u64(..);
        self.cursors.lock().insert(cursor, (Instant::now(), rows));
        Ok((page, Some(cursor)))
    }
}

/// All the rows at once, so that a node which fails halfway fails the statement. They count towards
/// its quota.
fn fetch(peers: &dyn Peers, node: NodeId, first: Read) -> Result<Vec<Batch>> {
    let mut batches = Vec::new();
    let mut next = Some(first);
    while let Some(read) = next {
        reckon_meter::check_current()?;
        let (page, cursor) = ROWS.call(peers, node, &read)?;
        for bytes in page {
            batches.push(decode_batch(&bytes)?);
        }
        next = cursor.map(Read::Next);
    }
    Ok(batches)
}

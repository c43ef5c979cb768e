//! A [`Reply`] as a message.

use std::time::Duration;

use reckon_error::{Error, Level, Result};
use reckon_expr::Context;
use reckon_meter::{Counts, Details, Usage};
use reckon_types::{Batch, decode_batch, encode_batch};
use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;
use smallvec::SmallVec;

use crate::errors::protocol_violation;
use crate::{ChildReport, Collected, Entry, Outcome, Page, Reply, Request, Work};

#[derive(Serialize, Deserialize)]
struct Message {
    read: Read,
    warnings: Vec<(Level, Error)>,
    warning_count: u64,
    page: Result<SentPage>,
}

/// The counts that a store has.
#[derive(Serialize, Deserialize)]
struct Read {
    processed_keys: u64,
    read_bytes: u64,
}

#[derive(Serialize, Deserialize)]
struct SentPage {
    batches: Vec<ByteBuf>,
    collector: Option<ByteBuf>,
    entries: Vec<(usize, Outcome, Option<Box<Child>>)>,
    step_rows: SmallVec<[u64; 4]>,
    elapsed: Duration,
}

#[derive(Serialize, Deserialize)]
struct Child {
    data: Option<ByteBuf>,
    is_merged: bool,
    cpu_ns: u64,
    read: Read,
}

impl From<Counts> for Read {
    fn from(Counts { processed_keys, read_bytes, .. }: Counts) -> Self {
        Self { processed_keys, read_bytes }
    }
}

impl From<Read> for Counts {
    fn from(Read { processed_keys, read_bytes }: Read) -> Self {
        Self { processed_keys, read_bytes, ..Self::default() }
    }
}

/// [`with_cpu`] completes it, so that the time includes this call's.
pub(super) fn encode(counts: Counts, page: Result<Page>, cx: &Context) -> Result<Vec<u8>> {
    let warning_count = cx.warnings.count();
    let warnings = cx.warnings.take();
    let page = page.and_then(SentPage::of);
    reckon_peers::encode(&Message { read: counts.into(), warnings, warning_count, page })
}

pub(super) fn with_cpu(mut message: Vec<u8>, cpu_ns: u64) -> Vec<u8> {
    message.extend(cpu_ns.to_le_bytes());
    message
}

pub(super) fn decode(bytes: &[u8], request: &Request) -> Result<Reply> {
    let (bytes, cpu_ns) = bytes.split_last_chunk().ok_or_else(|| protocol_violation("no usage"))?;
    let Message { read, warnings, warning_count, page } = reckon_peers::decode(bytes)?;
    request.scope.cx.warnings.absorb(warnings, warning_count);
    let usage = Usage::of_peer(u64::from_le_bytes(*cpu_ns), read.into());
    Ok(Reply { usage, page: page.and_then(|page| page.into_page(&request.work)) })
}

impl SentPage {
    fn of(Page { batches, collector, entries, step_rows, elapsed }: Page) -> Result<Self> {
        let bytes_of = |batch: Batch| {
            let mut bytes = Vec::new();
            encode_batch(&batch, &mut bytes);
            bytes.into()
        };
        let data =
            |it: Option<&Collected>| it.map(|it| it.to_bytes().map(ByteBuf::from)).transpose();
        let child = |report: Box<ChildReport>| -> Result<_> {
            Ok(Box::new(Child {
                data: data(report.data.as_ref())?,
                is_merged: report.data_merged_into_response,
                cpu_ns: report.details.cpu_ns,
                read: report.details.counts.into(),
            }))
        };
        let entry = |it: Entry| Ok((it.task, it.outcome, it.child.map(child).transpose()?));
        Ok(Self {
            batches: batches.into_iter().map(bytes_of).collect(),
            collector: data(collector.as_deref())?,
            entries: entries.into_iter().map(entry).collect::<Result<_>>()?,
            step_rows,
            elapsed,
        })
    }

    fn into_page(self, work: &Work) -> Result<Page> {
        let collected = |bytes: ByteBuf| match work {
            Work::Analyze(sampling) => sampling.collected(&bytes),
            Work::Rows(_) => Err(protocol_violation("a collector among rows")),
        };
        let report = |child: Box<Child>| -> Result<_> {
            Ok(Box::new(ChildReport {
                data: child.data.map(collected).transpose()?,
                data_merged_into_response: child.is_merged,
                details: Details { cpu_ns: child.cpu_ns, counts: child.read.into() },
            }))
        };
        let entry = |(task, outcome, child): (_, _, Option<_>)| {
            Ok(Entry { task, outcome, child: child.map(report).transpose()? })
        };
        Ok(Page {
            batches: self.batches.into_iter().map(|it| decode_batch(&it)).collect::<Result<_>>()?,
            collector: self.collector.map(collected).transpose()?.map(Box::new),
            entries: self.entries.into_iter().map(entry).collect::<Result<_>>()?,
            step_rows: self.step_rows,
            elapsed: self.elapsed,
        })
    }
}

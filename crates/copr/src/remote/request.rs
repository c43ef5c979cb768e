//! A [`Request`] as a message.

use std::borrow::Cow;
use std::hash::{DefaultHasher, Hasher};
use std::sync::Arc;

use jiff::Timestamp;
use reckon_catalog::{Field, KeyRef, Table};
use reckon_error::{Result, internal};
use reckon_expr::{CipherMode, Context};
use reckon_meter::{Ledger, Priority};
use reckon_operators::Step;
use reckon_stats::Survey;
use reckon_store::Direction;
use reckon_types::{SqlMode, TimeZone, Value};
use serde::{Deserialize, Serialize};
use serde_bytes::Bytes;

use super::Router;
use crate::{PushedPlan, Request, Sampling, ScanSource, Scope, Task, Work};

/// A peer reads the plan anew for each page, which would cost more than a larger plan saves.
const LARGEST_PLAN_BYTES: usize = 64 << 10;

#[derive(Serialize, Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    snapshot: &'a Bytes,
    statement: &'a Bytes,
    /// Its database, its name, and a hash of its definition.
    table: (&'a str, &'a str, u64),
    /// A [`Plan`].
    plan: &'a Bytes,
    tasks: Cow<'a, [Task]>,
    page_keys: usize,
    page_bytes: usize,
    allows_merge: bool,
}

#[derive(Serialize, Deserialize)]
struct Plan<'a> {
    work: SentWork<'a>,
    parameters: Cow<'a, [Value]>,
    now_ns: i128,
    time_zone: String,
    system_zone: String,
    sql_mode: SqlMode,
    strict: bool,
    batch_rows: usize,
    max_string_bytes: usize,
    cipher_mode: CipherMode,
    quota_bytes: u64,
    quota_cancels: bool,
    priority: usize,
    is_paced: bool,
}

#[derive(Serialize, Deserialize)]
enum SentWork<'a> {
    Rows {
        key: KeyRef,
        fields: Cow<'a, [Field]>,
        direction: Direction,
        uses_column_cache: bool,
        steps: Cow<'a, [Arc<Step>]>,
    },
    Analyze {
        survey: Arc<Survey>,
        cutoff: u64,
    },
}

/// `None` for a request that only this node can serve.
pub(super) fn encode(request: &Request, router: &Router) -> Option<Vec<u8>> {
    let Scope { snapshot, cx, .. } = &*request.scope;
    let (source, work) = match &request.work {
        Work::Rows(plan) => {
            let PushedPlan { source, direction, uses_column_cache, steps } = &**plan;
            let key = source.key;
            let fields = source.fields().into();
            let steps = steps.into();
            let direction = *direction;
            let uses_column_cache = *uses_column_cache;
            (&**source, SentWork::Rows { key, fields, direction, uses_column_cache, steps })
        }
        Work::Analyze(sampling) => {
            let (source, survey, cutoff) = sampling.parts();
            (source, SentWork::Analyze { survey: survey.clone(), cutoff })
        }
    };
    if source.table.temporary || !snapshot.is_committed(&source.range()) {
        return None;
    }
    let plan = reckon_peers::encode(&Plan {
        work,
        parameters: cx.parameters.as_slice().into(),
        now_ns: cx.now.as_nanosecond(),
        time_zone: cx.time_zone.to_string(),
        system_zone: TimeZone::system_name(),
        sql_mode: cx.sql_mode,
        strict: cx.strict,
        batch_rows: cx.batch_rows,
        max_string_bytes: cx.max_string_bytes,
        cipher_mode: cx.cipher_mode,
        quota_bytes: cx.ledger.quota_bytes(),
        quota_cancels: cx.ledger.quota_cancels(),
        priority: cx.ledger.priority() as usize,
        is_paced: cx.ledger.is_paced(),
    });
    let plan = plan.ok().filter(|plan| plan.len() <= LARGEST_PLAN_BYTES)?;
    reckon_peers::encode(&Message {
        snapshot: Bytes::new(snapshot.address()?),
        statement: Bytes::new(&router.host.describe(&cx.ledger)),
        table: (&source.table.database, &source.table.name, fingerprint(&source.table).ok()?),
        plan: Bytes::new(&plan),
        tasks: request.tasks[..].into(),
        page_keys: request.page_keys,
        page_bytes: request.page_bytes,
        allows_merge: request.allow_analyze_batch_task_data_merge,
    })
    .ok()
}

/// Books the CPU time of a request, in nanoseconds, to its statement.
type BookCpu = Box<dyn FnOnce(u64) + Send>;

/// `None` if this node has another definition of the table, other regions or another time zone.
pub(super) fn decode(
    message: &[u8],
    ledger: &Arc<Ledger>,
    router: &Router,
) -> Result<Option<(Request, BookCpu)>> {
    let message: Message = reckon_peers::decode(message)?;
    let plan: Plan = reckon_peers::decode(message.plan)?;
    let schema = router.catalog.schema();
    let (database, name, expected) = message.table;
    let Some(table) = schema.stored_table(database, name) else { return Ok(None) };
    let regions = router.local.regions.of(table.storage());
    if fingerprint(table)? != expected
        || plan.system_zone != TimeZone::system_name()
        || message.tasks.iter().any(|task| regions.current(task.region).is_none())
    {
        return Ok(None);
    }
    ledger.set_quota(plan.quota_bytes, plan.quota_cancels);
    ledger.set_priority(Priority::ALL.get(plan.priority).copied().unwrap_or_default());
    ledger.set_paced(plan.is_paced);
    let cx = Context {
        parameters: plan.parameters.into_owned(),
        now: Timestamp::from_nanosecond(plan.now_ns).map_err(internal)?,
        time_zone: TimeZone::parse(&plan.time_zone)?,
        sql_mode: plan.sql_mode,
        strict: plan.strict,
        batch_rows: plan.batch_rows,
        max_string_bytes: plan.max_string_bytes,
        cipher_mode: plan.cipher_mode,
        ..Context::new(ledger.clone())
    };
    let work = match plan.work {
        SentWork::Rows { key, fields, direction, uses_column_cache, steps } => {
            let source = ScanSource::new(table, key, fields.into());
            let steps = steps.into();
            Work::Rows(Arc::new(PushedPlan { source, direction, uses_column_cache, steps }))
        }
        SentWork::Analyze { survey, cutoff } => Work::Analyze(Sampling::new(table, survey, cutoff)),
    };
    let snapshot = router.store.coordinator().snapshot_at(message.snapshot)?;
    let request = Request {
        scope: Arc::new(Scope { storage: table.storage(), snapshot, cx: Arc::new(cx) }),
        work,
        tasks: message.tasks.into_owned().into(),
        page_keys: message.page_keys,
        page_bytes: message.page_bytes,
        small: false,
        allow_analyze_batch_task_data_merge: message.allows_merge && router.merges,
    };
    Ok(Some((request, router.host.adopt(message.statement, ledger))))
}

fn fingerprint(table: &Table) -> Result<u64> {
    let mut hasher = DefaultHasher::new();
    hasher.write(&reckon_peers::encode(table)?);
    Ok(hasher.finish())
}

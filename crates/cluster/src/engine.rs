//! Commands to MongoDB, for callers that block.
//!
//! A command is driven on its caller's thread, so its CPU time is the statement's. The driver keeps
//! some of what it allocates, so callers reach it through a `ServerOwned`.

use std::pin::pin;
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant};

use mongodb::bson::{self, Document, RawDocument, RawDocumentBuf, doc};
use mongodb::error::ErrorKind;
use mongodb::options::{ClientOptions, ServerAddress};
use mongodb::{Client, ClientSession, Database};
use reckon_error::{Error, Result, corrupt};
use reckon_meter::Ledger;
use serde::de::DeserializeOwned;
use tokio::runtime::{Builder, Runtime};

use crate::{StoreUrl, errors};

/// The name of this crate's threads, and their row of Top SQL.
pub(crate) const THREAD_NAME: &str = "cluster";

/// How long a failure is retried. An election, or a restart of mongos, takes less.
pub(crate) const RETRY_TIMEOUT: Duration = Duration::from_secs(20);
/// Of one command. mongos holds a command back for up to 15 s while a shard has no primary.
const TIMEOUT: Duration = Duration::from_secs(20);
const SERVER_SELECTION_TIMEOUT: Duration = Duration::from_secs(3);
const RETRY_PAUSE: Duration = Duration::from_millis(50);
pub(crate) const CANCEL_CHECK_INTERVAL: Duration = Duration::from_millis(50);
const MONGODB_8: i32 = 25;

pub(crate) const ARBITERS_REFUSE: &str = "MongoDB commits no transaction across shards if one of \
    them has an arbiter: replace it with a member that holds data";

/// It is never shut down, so no thread can find it gone.
pub(crate) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut builder = Builder::new_multi_thread();
    // Each peer's statement that waits for a lock has a blocking thread, and a release must get one.
    builder.worker_threads(cores.div_ceil(4)).max_blocking_threads(1 << 20);
    builder.thread_name(THREAD_NAME).enable_all().build().expect("a few threads can be started")
});

/// MongoDB's error numbers.
pub(crate) mod code {
    pub(crate) const NAMESPACE_EXISTS: i32 = 48;
    pub(crate) const WRITE_CONFLICT: i32 = 112;
    /// SnapshotTooOld and StaleChunkHistory.
    pub(super) const TOO_OLD: [i32; 2] = [239, 250];
    /// TransactionTooLarge, TransactionExceededLifetimeLimitSeconds and TransactionTooLargeForCache.
    pub(super) const TOO_LARGE: [i32; 3] = [257, 290, 388];
    /// BadValue, FailedToParse, AuthenticationFailed, InvalidNamespace and OutOfDiskSpace.
    pub(super) const REFUSED: [i32; 5] = [2, 9, 18, 73, 14031];
    pub(super) const UNAUTHORIZED: i32 = 13;
    /// ReadConcernMajorityNotEnabled, which is how a shard with an arbiter refuses to prepare.
    pub(super) const HAS_ARBITER: i32 = 148;
}

pub(crate) enum Failure {
    /// Trying again may help.
    Transient {
        code: Option<i32>,
        reason: String,
    },
    Permanent(Error),
    /// For one MongoDB transaction, with the reason.
    TooLarge(String),
    /// The user lacks a role.
    Unauthorized(String),
}

impl Failure {
    pub(crate) fn transient(reason: impl Into<String>) -> Self {
        Self::Transient { code: None, reason: reason.into() }
    }

    pub(crate) fn reason(&self) -> &str {
        match self {
            Self::Transient { reason, .. }
            | Self::TooLarge(reason)
            | Self::Unauthorized(reason) => reason,
            Self::Permanent(error) => error.message(),
        }
    }

    pub(crate) fn is(&self, wanted: i32) -> bool {
        matches!(self, Self::Transient { code, .. } if *code == Some(wanted))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self::Permanent(error)
    }
}

impl From<bson::error::Error> for Failure {
    fn from(error: bson::error::Error) -> Self {
        Self::Permanent(corrupt(format_args!("a document in the store ({error})")))
    }
}

pub(crate) type Attempt<T> = Result<T, Failure>;

/// The statement whose cancellation ends a wait, if there is one.
pub(crate) type Waiter<'a> = Option<&'a Arc<Ledger>>;

pub(crate) enum Login {
    Anonymous,
    AsInUrl,
}

pub(crate) struct Engine {
    pub(crate) url: StoreUrl,
    pub(crate) client: Client,
    options: ClientOptions,
    database: Database,
    pub(crate) is_sharded: bool,
}

impl Engine {
    /// Fails at once unless the URL leads to a replica set or a sharded cluster of MongoDB 8.
    pub(crate) fn connect(url: StoreUrl) -> Result<Self> {
        let client = RUNTIME.block_on(async {
            let mut options = ClientOptions::parse(url.with_secrets()).await?;
            options.server_selection_timeout.get_or_insert(SERVER_SELECTION_TIMEOUT);
            options.max_pool_size.get_or_insert(100);
            options.app_name.get_or_insert_with(|| "ReckonDB".into());
            // The store chooses these for each command. Weaker ones would lose commits.
            options.write_concern = None;
            options.read_concern = None;
            options.selection_criteria = None;
            Client::with_options(options.clone()).map(|client| (client, options))
        });
        let unusable = |reason: &str| errors::unusable(&url, url.without_secrets(reason));
        let (client, options) = client.map_err(|error| unusable(&error.kind.to_string()))?;
        let database = client.database(&url.database);
        let mut engine = Self { url: url.clone(), client, options, database, is_sharded: false };
        let hello = engine.run(doc! { "hello": 1 }).map_err(|failure| engine.error(failure))?;
        engine.is_sharded = hello.get_str("msg").is_ok_and(|it| it == "isdbgrid");
        if hello.get_i32("maxWireVersion").unwrap_or(0) < MONGODB_8 {
            return Err(unusable("it must be MongoDB 8.0 or later"));
        } else if !engine.is_sharded && hello.get_str("setName").is_err() {
            return Err(unusable(
                "a standalone mongod has no transactions; start it with --replSet",
            ));
        }
        Ok(engine)
    }

    pub(crate) fn run(&self, command: Document) -> Attempt<RawDocumentBuf> {
        self.read(command, None)
    }

    pub(crate) fn read(&self, command: Document, waiter: Waiter) -> Attempt<RawDocumentBuf> {
        checked(self.wait(self.database.run_command(command).as_raw(), waiter)?, self)
    }

    pub(crate) fn run_in(
        &self,
        session: &mut ClientSession,
        command: Document,
    ) -> Attempt<RawDocumentBuf> {
        checked(
            self.wait(self.database.run_command(command).session(session).as_raw(), None)?,
            self,
        )
    }

    pub(crate) fn run_as_admin(&self, command: Document) -> Attempt<RawDocumentBuf> {
        let admin = self.client.database("admin");
        checked(self.wait(admin.run_command(command).as_raw(), None)?, self)
    }

    /// Runs a command in `admin` of one mongod, on a connection of its own.
    pub(crate) fn run_on_member(
        &self,
        host: &str,
        login: Login,
        command: Document,
    ) -> Attempt<RawDocumentBuf> {
        let mut options = self.options.clone();
        options.direct_connection = Some(true);
        options.repl_set_name = None;
        options.min_pool_size = None;
        options.credential.take_if(|_| matches!(login, Login::Anonymous));
        let run = async {
            options.hosts = vec![ServerAddress::parse(host)?];
            Client::with_options(options)?.database("admin").run_command(command).as_raw().await
        };
        self.wait(run, None)
    }

    pub(crate) fn wait<T>(
        &self,
        work: impl IntoFuture<Output = mongodb::error::Result<T>>,
        waiter: Waiter,
    ) -> Attempt<T> {
        let mut work = pin!(work.into_future());
        let started = Instant::now();
        // Dropping a command that is under way starts tasks.
        let _context = RUNTIME.enter();
        while started.elapsed() < TIMEOUT {
            match RUNTIME.block_on(tokio::time::timeout(CANCEL_CHECK_INTERVAL, &mut work)) {
                Ok(outcome) => return outcome.map_err(|error| self.failure(&error)),
                Err(_) => check(waiter)?,
            }
        }
        Err(Failure::transient("it does not answer"))
    }

    /// Repeats `attempt` for as long as its failures may pass, within [`RETRY_TIMEOUT`].
    pub(crate) fn retry<T>(
        &self,
        waiter: Waiter,
        mut attempt: impl FnMut() -> Attempt<T>,
    ) -> Result<T> {
        let started = Instant::now();
        loop {
            match attempt() {
                Err(Failure::Transient { .. }) if started.elapsed() < RETRY_TIMEOUT => {
                    check(waiter)?
                }
                outcome => return outcome.map_err(|failure| self.error(failure)),
            }
            std::thread::sleep(RETRY_PAUSE);
        }
    }

    pub(crate) fn error(&self, failure: Failure) -> Error {
        match failure {
            Failure::Transient { reason, .. } => errors::unreachable(&self.url, reason),
            Failure::Permanent(error) => error,
            Failure::TooLarge(reason) => errors::too_large(reason),
            Failure::Unauthorized(reason) => self.missing_role("readWrite", &reason),
        }
    }

    pub(crate) fn missing_role(&self, role: &str, reason: &str) -> Error {
        let who = match self.options.credential {
            Some(_) => "its user needs",
            None => "access control is on, so the URL must name a user who has",
        };
        let database = &self.url.database;
        errors::unusable(&self.url, format!("{who} the role {role} on `{database}`. {reason}"))
    }

    /// The message for an attempt that neither succeeds nor fails.
    pub(crate) fn silence(&self, reason: &str) -> String {
        errors::unreachable(&self.url, reason).message().into()
    }

    /// MongoDB does not say whether it is the user or the password that it does not know.
    fn failed_login(&self, reason: &str) -> Error {
        let source = self.options.credential.as_ref().and_then(|it| it.source.as_deref());
        let source = source.unwrap_or(&self.url.database);
        let example = if source == "admin" { &self.url.database } else { "admin" };
        let reason = format!(
            "the password is wrong, or `{source}` has no such user. For a user who was created in \
             another database, name that in the URL, as in authSource={example}. {reason}"
        );
        errors::unusable(&self.url, reason)
    }

    fn failure(&self, error: &mongodb::error::Error) -> Failure {
        let reason = self.url.without_secrets(&error.kind.to_string());
        match &*error.kind {
            ErrorKind::Command(error) => self.numbered(error.code, &error.message),
            ErrorKind::Authentication { .. } => self.failed_login(&reason).into(),
            ErrorKind::InvalidArgument { .. } | ErrorKind::InvalidTlsConfig { .. } => {
                errors::unusable(&self.url, reason).into()
            }
            _ => Failure::transient(reason),
        }
    }

    fn numbered(&self, code: i32, message: &str) -> Failure {
        // A refusal quotes the whole command, with its rows or the peers' key.
        let message = match message.split_once(" to execute command {") {
            Some((refusal, _)) => refusal,
            None => message,
        };
        let reason = format!("{} (MongoDB error {code})", self.url.without_secrets(message));
        match code {
            code::UNAUTHORIZED => Failure::Unauthorized(reason),
            code::HAS_ARBITER => {
                errors::unusable(&self.url, format!("{ARBITERS_REFUSE}. {reason}")).into()
            }
            _ if code::TOO_OLD.contains(&code) => errors::snapshot_too_old().into(),
            _ if code::TOO_LARGE.contains(&code) => Failure::TooLarge(reason),
            _ if code::REFUSED.contains(&code) => errors::unusable(&self.url, reason).into(),
            _ => Failure::Transient { code: Some(code), reason },
        }
    }
}

pub(crate) fn check(waiter: Waiter) -> Result<()> {
    Ok(waiter.map_or(Ok(()), |ledger| ledger.check_cancelled())?)
}

/// A write reports its failures inside a reply that counts as a success.
fn checked(reply: RawDocumentBuf, engine: &Engine) -> Attempt<RawDocumentBuf> {
    let of_write = reply.get_array("writeErrors").and_then(|errors| errors.get_document(0));
    match of_write.or_else(|_| reply.get_document("writeConcernError")) {
        Ok(error) => Err(engine.numbered(error.get_i32("code")?, error.get_str("errmsg")?)),
        Err(_) => Ok(reply),
    }
}

/// A query whose whole answer is its first batch. That may have fewer than `limit` documents when
/// they pass 16 MB.
pub(crate) fn find(collection: &str, filter: Document, limit: usize) -> Document {
    let limit = limit as i64;
    doc! { "find": collection, "filter": filter, "limit": limit, "batchSize": limit, "singleBatch": true }
}

/// Changes one document, and returns it as it is afterwards. The change outlives a failover.
pub(crate) fn modify(collection: &str, query: Document, update: Document) -> Document {
    doc! {
        "findAndModify": collection, "query": query, "update": update, "new": true,
        "writeConcern": { "w": "majority" },
    }
}

pub(crate) fn with(mut command: Document, more: Document) -> Document {
    command.extend(more);
    command
}

/// From the reply to a [`find`].
pub(crate) fn documents(reply: &RawDocument) -> Attempt<Vec<&RawDocument>> {
    let batch = reply.get_document("cursor")?.get_array("firstBatch")?.into_iter();
    batch.map(|it| Ok(it?.as_document().ok_or_else(|| corrupt("a reply of the store"))?)).collect()
}

pub(crate) fn parsed<T: DeserializeOwned>(reply: &RawDocument) -> Attempt<Vec<T>> {
    documents(reply)?
        .into_iter()
        .map(|it| Ok(bson::deserialize_from_slice(it.as_bytes())?))
        .collect()
}

/// From the reply to a [`modify`]. `None` if no document matched.
pub(crate) fn modified<T: DeserializeOwned>(reply: &RawDocument) -> Attempt<Option<T>> {
    let document = reply.get_document("value").ok();
    Ok(document.map(|it| bson::deserialize_from_slice(it.as_bytes())).transpose()?)
}

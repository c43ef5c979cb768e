//! One connection's state, and the commands that are not statements.

use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use reckon_accounts::{Origin, Prover, Rights};
use reckon_catalog::system_database;
use reckon_ddl::Temporary;
use reckon_error::Result;
use reckon_expr::{NamedLocks as _, UserVariables};
use reckon_govern::Member;
use reckon_insight::Connection;
use reckon_sql::quote_identifier;
use reckon_txn::Transactions;
use reckon_types::{Charset, Collation, ResultColumn, SessionStatus, SqlMode};

use crate::named_locks::NamedLocks;
use crate::plan_cache::RecentTexts;
use crate::prepared::PreparedStatements;
use crate::previous::Previous;
use crate::table_locks::TableLocks;
use crate::transaction::{Characteristics, OpenTransaction};
use crate::variables::Variables;
use crate::{Server, errors};

/// What a client says about itself as it logs in.
#[derive(Clone, Default)]
pub struct Client {
    pub user: String,
    /// The version of TLS and the cipher.
    pub tls: Option<(&'static str, String)>,
    pub database: Option<String>,
    pub collation: Option<Collation>,
    /// Affected rows count the rows matched instead of the rows changed.
    pub found_rows: bool,
    pub multi_statements: bool,
    pub interactive: bool,
    pub ignore_space: bool,
}

/// Dropping it rolls back its transaction.
pub struct Session {
    pub(crate) server: Arc<Server>,
    address: Option<IpAddr>,
    pub(crate) client: Client,
    pub(crate) rights: Arc<Rights>,
    /// No other session, and no earlier state of this one, has the same.
    pub(crate) rights_version: u64,
    pub(crate) database: Option<String>,
    pub(crate) variables: Variables,
    pub(crate) user_variables: UserVariables,
    pub(crate) transactions: Arc<Transactions>,
    pub(crate) transaction: Option<OpenTransaction>,
    pub(crate) table_locks: TableLocks,
    pub(crate) named_locks: Arc<NamedLocks>,
    /// COMMIT or ROLLBACK has asked for the connection to end.
    pub(crate) is_released: bool,
    /// After the transaction, which must end before they are reclaimed.
    pub(crate) temporary: Rc<Temporary>,
    /// From `SET TRANSACTION`, for the next transaction only.
    pub(crate) next_transaction: Characteristics,
    pub(crate) prepared: PreparedStatements,
    pub(crate) recent_texts: RecentTexts,
    pub(crate) previous: Previous,
    /// From `SET RESOURCE GROUP`.
    pub(crate) chosen_group: Option<String>,
    pub(crate) member: Member,
    pub(crate) connection: Connection,
    /// It runs the server's own statements.
    pub(crate) is_internal: bool,
}

impl Session {
    /// Call it on the connection's own thread. `close` ends the connection, for KILL. A client
    /// of the Unix socket has no address.
    pub fn connect(
        server: &Arc<Server>,
        address: Option<SocketAddr>,
        close: Box<dyn Fn() + Send + Sync>,
    ) -> Result<Self> {
        let globals = server.globals.get();
        let host = address.map_or("localhost".into(), |address| address.to_string());
        let connection = server.insight.connect(host, close);
        if server.insight.connection_count() > globals.max_connections.count() {
            return Err(errors::too_many_connections());
        }
        Ok(Self::new(server, address.map(|address| address.ip()), connection))
    }

    /// Call it on the thread that will run the statements.
    pub(crate) fn internal(server: &Arc<Server>) -> Self {
        let rights = Arc::new(Rights::unlimited());
        Self { is_internal: true, rights, ..Self::new(server, None, server.insight.internal()) }
    }

    pub(crate) fn new(
        server: &Arc<Server>,
        address: Option<IpAddr>,
        connection: Connection,
    ) -> Self {
        let transactions = server.transactions.for_connection(connection.id());
        Self {
            server: server.clone(),
            address,
            client: Client::default(),
            rights: Arc::default(),
            rights_version: 0,
            database: None,
            variables: Variables::clone(&server.globals.get()),
            user_variables: UserVariables::owned_by(connection.ledger().clone()),
            named_locks: Arc::new(NamedLocks::new(&transactions, connection.ledger())),
            transactions,
            transaction: None,
            table_locks: TableLocks::default(),
            is_released: false,
            temporary: Rc::default(),
            next_transaction: Characteristics::default(),
            prepared: PreparedStatements::default(),
            recent_texts: RecentTexts::default(),
            previous: Previous::default(),
            chosen_group: None,
            member: server.governor.join(connection.handle()),
            connection,
            is_internal: false,
        }
    }

    /// Also changes the user. After a failure the session must be dropped.
    pub fn login(&mut self, client: Client, prover: &mut dyn Prover) -> Result<()> {
        let origin = Origin { address: self.address, has_tls: client.tls.is_some() };
        self.server.catch_up()?;
        let rights = self.server.accounts.log_in(&client.user, origin, prover)?;
        self.set_rights(rights);
        self.database = client.database.clone().filter(|name| !name.is_empty());
        self.client = client;
        self.reset();
        self.database.clone().map_or(Ok(()), |name| self.use_database(&name))
    }

    /// Returns to the state just after login, in the same database.
    pub fn reset(&mut self) {
        self.transaction = None;
        self.table_locks = TableLocks::default();
        self.named_locks.release_all();
        self.temporary.clear();
        self.next_transaction = Characteristics::default();
        self.prepared = PreparedStatements::default();
        self.recent_texts = RecentTexts::default();
        self.previous = Previous::default();
        self.user_variables.clear();
        self.chosen_group = None;
        self.member.enter(self.resource_group());
        self.variables = Variables::clone(&self.server.globals.get());
        let variables = &mut self.variables;
        if let Some(collation) = self.client.collation {
            variables.set_names(collation);
        }
        if self.client.interactive {
            variables.wait_timeout = variables.interactive_timeout;
        }
        if self.client.ignore_space {
            variables.sql_mode = variables.sql_mode.with(SqlMode::IGNORE_SPACE);
        }
        self.follow_database();
    }

    pub fn use_database(&mut self, name: &str) -> Result<()> {
        self.catch_up()?;
        self.rights.require_database(name)?;
        let name = match system_database(name) {
            Some(system) => system,
            None => self.server.catalog.schema().require_database(name).map(|_| name)?,
        };
        self.database = Some(name.into());
        self.follow_database();
        Ok(())
    }

    /// Brings up to date whatever depends on the current database.
    pub(crate) fn follow_database(&mut self) {
        let schema = self.server.catalog.schema();
        let stored = self.database.as_deref().and_then(|name| schema.database(name));
        let collation =
            stored.map_or(self.variables.collation_server, |database| database.collation);
        (self.variables.collation_database, self.variables.character_set_database) =
            (collation, collation.charset());
        self.connection.set_schema(self.database.as_deref());
    }

    /// The columns of a table in the current database.
    pub fn field_list(&mut self, table: &str) -> Result<Vec<ResultColumn>> {
        self.catch_up()?;
        let query = format!("SELECT * FROM {}", quote_identifier(table));
        Ok(self.parse_prepared(query.as_bytes(), None)?.1)
    }

    /// The line that `mysqladmin status` prints.
    pub fn statistics(&self) -> String {
        let counters = self.server.insight.counters();
        let rate = counters.statements as f64 / counters.uptime_seconds.max(1) as f64;
        format!(
            "Uptime: {}  Threads: {}  Questions: {}  Slow queries: {}  Queries per second avg: {rate:.3}",
            counters.uptime_seconds, counters.connected, counters.statements, counters.slow
        )
    }

    /// Books the CPU time of a command that was not a statement.
    pub fn command_finished(&mut self) {
        self.connection.command_finished();
    }

    pub fn set_multi_statements(&mut self, on: bool) {
        self.client.multi_statements = on;
    }

    pub fn id(&self) -> u32 {
        self.connection.id()
    }

    pub fn status(&self) -> SessionStatus {
        SessionStatus {
            in_transaction: self.transaction.as_ref().is_some_and(|open| open.outlasts_statement),
            autocommit: self.variables.autocommit,
            more_results: false,
            no_backslash_escapes: self.variables.sql_mode.contains(SqlMode::NO_BACKSLASH_ESCAPES),
        }
    }

    /// `character_set_client` and `character_set_results`.
    pub fn charsets(&self) -> (Charset, Option<Charset>) {
        (self.variables.character_set_client, self.variables.character_set_results)
    }

    pub fn max_allowed_packet(&self) -> usize {
        self.variables.max_allowed_packet.count()
    }

    pub fn idle_timeout(&self) -> Duration {
        self.variables.wait_timeout.seconds()
    }
}

use anyhow::{Context, Result};
use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder};

pub(crate) struct Client(pub(crate) Conn);

/// The server's own account of a statement.
pub(crate) struct Ledger(serde_json::Value);

impl Client {
    pub(crate) fn connect(port: u16) -> Result<Self> {
        let options = OptsBuilder::new()
            .ip_or_hostname(Some("127.0.0.1"))
            .tcp_port(port)
            .prefer_socket(false);
        Ok(Self(Conn::new(options.user(Some("root")).db_name(Some("test")))?))
    }

    pub(crate) fn run(&mut self, sql: &str) -> Result<()> {
        self.0.query_drop(sql).with_context(|| sql.to_owned())
    }

    pub(crate) fn count_rows(&mut self, sql: &str) -> Result<usize> {
        Ok(self.0.query::<mysql::Row, _>(sql).with_context(|| sql.to_owned())?.len())
    }

    pub(crate) fn text(&mut self, sql: &str) -> Result<String> {
        self.0.query_first(sql)?.with_context(|| format!("no row from {sql}"))
    }

    /// Of the previous statement.
    pub(crate) fn ledger(&mut self) -> Result<Ledger> {
        Ok(Ledger(serde_json::from_str(&self.text("SELECT @@tidb_last_query_info")?)?))
    }
}

impl Ledger {
    pub(crate) fn get(&self, key: &str) -> Result<u64> {
        self.0[key].as_u64().with_context(|| format!("the ledger has no {key}"))
    }
}

//! The MySQL server that an example measures.

use mysql::prelude::Queryable;
use mysql::{Conn, OptsBuilder};

pub(crate) type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Logs in as `root`, without a password, at the loopback port given as the first argument.
pub(crate) fn connect() -> Result<Conn> {
    let port = std::env::args().nth(1).ok_or("give the port of a MySQL 8.4 server")?.parse()?;
    let options = OptsBuilder::new()
        .ip_or_hostname(Some("127.0.0.1"))
        .tcp_port(port)
        .prefer_socket(false)
        .user(Some("root"));
    let mut server = Conn::new(options)?;
    server.query_drop("SET NAMES utf8mb4")?;
    Ok(server)
}

//! Joins the protocol to the sessions. Neither crate knows the other.

use std::sync::Arc;
use std::time::Duration;

use reckon_error::Result;
use reckon_session::{Client, Server, Session, VERSION};
use reckon_types::{Collation, DataType, ResultColumn, ResultSink, SessionStatus, Value};
use reckon_wire::{Charsets, Login, Peer, Prepared};

use crate::hang_ups::Sockets;

pub(crate) struct Backend(pub(crate) Arc<Server>, pub(crate) Sockets);

struct Connection(Session, Sockets);

impl Drop for Connection {
    fn drop(&mut self) {
        self.1.remove(self.0.id());
    }
}

impl reckon_wire::Backend for Backend {
    fn server_version(&self) -> &str {
        VERSION
    }

    fn connect(&self, peer: Peer) -> Result<Box<dyn reckon_wire::Session>> {
        let socket = peer.closer.clone();
        let session =
            Session::connect(&self.0, peer.address, Box::new(move || peer.closer.close()))?;
        self.1.add(session.id(), socket);
        Ok(Box::new(Connection(session, self.1.clone())))
    }

    fn interrupt_all(&self) {
        self.0.insight().interrupt_all();
    }
}

impl reckon_wire::Session for Connection {
    fn id(&self) -> u32 {
        self.0.id()
    }

    fn status(&self) -> SessionStatus {
        self.0.status()
    }

    fn charsets(&self) -> Charsets {
        let (client, results) = self.0.charsets();
        Charsets { client, results }
    }

    fn max_allowed_packet(&self) -> usize {
        self.0.max_allowed_packet()
    }

    fn idle_timeout(&self) -> Duration {
        self.0.idle_timeout()
    }

    fn login(&mut self, login: Login) -> Result<()> {
        self.0.login(Client {
            user: login.user,
            has_password: login.has_password,
            database: login.database,
            collation: Collation::from_id(login.collation_id),
            found_rows: login.found_rows,
            multi_statements: login.multi_statements,
            interactive: login.interactive,
            ignore_space: login.ignore_space,
        })
    }

    fn query(&mut self, sql: &[u8], sink: &mut dyn ResultSink) -> Result<()> {
        self.0.query(sql, sink)
    }

    fn prepare(&mut self, sql: &[u8]) -> Result<Prepared> {
        self.0.prepare(sql).map(|(id, parameters, columns)| Prepared { id, parameters, columns })
    }

    fn execute(
        &mut self,
        id: u32,
        parameters: Vec<(Value, DataType)>,
        sink: &mut dyn ResultSink,
    ) -> Result<()> {
        self.0.execute(id, parameters, sink)
    }

    fn close_statement(&mut self, id: u32) {
        self.0.close_statement(id);
    }

    fn use_database(&mut self, name: &str) -> Result<()> {
        self.0.use_database(name)
    }

    fn reset(&mut self) {
        self.0.reset();
    }

    fn set_multi_statements(&mut self, on: bool) {
        self.0.set_multi_statements(on);
    }

    fn field_list(&mut self, table: &str) -> Result<Vec<ResultColumn>> {
        self.0.field_list(table)
    }

    fn statistics(&self) -> String {
        self.0.statistics()
    }

    fn command_finished(&mut self) {
        self.0.command_finished();
    }
}

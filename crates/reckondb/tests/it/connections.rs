//! Clients that vanish, that are many, or that sit on a transaction.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use mysql::Conn;

use crate::fixtures::ENDLESS;
use crate::harness::{Client, Server};

const TAKE_LOCKS: &str = "DO GET_LOCK('job', 0); SET autocommit = 0; LOCK TABLES t WRITE; UPDATE t SET b = 5 WHERE id = 0";

/// A client behind a relay, and the relay's socket to the server. Shutting that down is how a
/// client's death looks to the server.
fn connect_by_cable(server: &Server) -> (Client, TcpStream) {
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    let options = server.options().tcp_port(relay.local_addr().unwrap().port());
    let cable = TcpStream::connect(("127.0.0.1", server.port)).unwrap();
    let far = cable.try_clone().unwrap();
    thread::spawn(move || {
        let near = relay.accept().unwrap().0;
        thread::scope(|scope| {
            for (mut from, mut to) in [(&near, &far), (&far, &near)] {
                scope.spawn(move || (io::copy(&mut from, &mut to), to.shutdown(Shutdown::Both)));
            }
        });
    });
    (Client(Conn::new(options).unwrap()), cable)
}

/// It would wait for a lock that is still held, and so fail with a timeout.
#[track_caller]
fn assert_freed(client: &mut Client) {
    client.run("SET lock_wait_timeout = 30, innodb_lock_wait_timeout = 30");
    assert_eq!(client.text("SELECT b FROM t WHERE id = 0 FOR UPDATE"), "0");
    assert_eq!(client.text("SELECT GET_LOCK('job', 30), RELEASE_LOCK('job')"), "1 1");
}

#[test]
fn an_idle_client_that_vanishes_or_is_killed_frees_its_locks() {
    let server = Server::start();
    let mut other = server.connect();
    other.create_numbers(1);
    for is_killed in [false, true] {
        let (mut client, cable) = connect_by_cable(&server);
        client.run(TAKE_LOCKS);
        match is_killed {
            true => other.run(&format!("KILL {}", client.id())),
            false => cable.shutdown(Shutdown::Both).unwrap(),
        }
        assert_freed(&mut other);
    }
}

#[test]
fn a_client_that_vanishes_during_a_statement_frees_its_locks() {
    let server = Server::start();
    let (mut holder, mut other) = (server.connect(), server.connect());
    other.create_numbers(4);
    holder.run("CREATE TABLE u (a INT); DO GET_LOCK('held', 0); SET autocommit = 0");
    holder.run("LOCK TABLES u WRITE");
    let mut row_holder = server.connect();
    row_holder.run("BEGIN; DELETE FROM t WHERE id = 1");
    for sql in [
        "UPDATE t SET b = 9 WHERE id = 1",
        "SELECT * FROM u",
        "SELECT GET_LOCK('held', -1)",
        "DO SLEEP(1000)",
        ENDLESS,
    ] {
        let (mut client, cable) = connect_by_cable(&server);
        client.run("SET innodb_lock_wait_timeout = 1000; DO GET_LOCK('job', 0)");
        client.run("BEGIN; UPDATE t SET b = 5 WHERE id = 0");
        let running = server.begin(client, sql);
        cable.shutdown(Shutdown::Both).unwrap();
        assert_freed(&mut other);
        assert_eq!(running.end().1, "disconnected");
    }
}

#[test]
fn two_thousand_connections_are_served_at_once() {
    reckon_wire::raise_open_file_limit();
    let server = Server::start();
    server.connect().run("CREATE TABLE t (id INT PRIMARY KEY)");
    let mut clients: Vec<Client> = (0..2000).map(|_| server.connect()).collect();
    for client in &mut clients {
        assert_eq!(client.text("SELECT CONNECTION_ID()"), client.id().to_string());
    }
    for client in clients.iter_mut().step_by(20) {
        client.run("BEGIN; INSERT INTO t VALUES (CONNECTION_ID())");
    }
    clients.iter_mut().step_by(20).for_each(|client| client.run("COMMIT"));
    assert_eq!(clients[0].text("SELECT COUNT(*) FROM t"), "100");
}

/// Nothing in the server goes by a transaction's age, so what an hour brings is simulated: all that
/// the snapshot shows is overwritten and flushed, several times.
#[test]
fn an_old_idle_transaction_does_not_stop_writers() {
    let server = Server::start();
    let (mut idle, mut writer) = (server.connect(), server.connect());
    writer.run("CREATE TABLE t (id INT PRIMARY KEY, v LONGBLOB); INSERT INTO t VALUES (1, 'old'), (2, 'old')");
    idle.run("BEGIN; SELECT * FROM t; INSERT INTO t VALUES (3, 'own')");
    for round in 0..16 {
        writer.run(&format!("UPDATE t SET v = REPEAT('{round:02}', 2000000) WHERE id < 3"));
    }
    assert_eq!(idle.text("SELECT v FROM t"), "old; old; own");
    assert_eq!(idle.text("COMMIT; SELECT LEFT(v, 3) FROM t"), "151; 151; own");
}

use std::net::TcpStream;
use std::thread;
use std::time::Duration;

use reckon_wire::Timeouts;

use crate::mock::{PATIENT, Server, eventually};
use crate::raw::{OK, Raw};

const FOREVER: Duration = Duration::from_secs(3600);

#[test]
fn a_panic_drops_only_its_own_session() {
    let server = Server::start();
    let (mut victim, mut bystander) = (Raw::logged_in(&server), Raw::logged_in(&server));
    assert_eq!(victim.query("panic").error(), 1815);
    victim.assert_closed();
    server.wait_for_sessions(1);
    bystander.assert_usable();
    Raw::logged_in(&server).assert_usable();
}

#[test]
fn a_session_cannot_leave_its_client_waiting() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    assert_eq!(raw.query("silence").error(), 1815);
    assert_eq!(raw.query("hang-up").error(), 1927);
    raw.assert_closed();
}

#[test]
fn a_closer_ends_an_idle_connection() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    let peer = server.state.peers.lock().pop().unwrap();
    assert_eq!(peer.address, raw.socket.local_addr().ok());
    peer.closer.close();
    raw.assert_closed();
    server.wait_for_sessions(0);
}

#[test]
fn an_idle_client_is_told_why_it_is_disconnected() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    assert_eq!(raw.query("idle 20").receive(), OK);
    raw.sequence = 0;
    assert_eq!(raw.error(), 4031);
    raw.assert_closed();
}

#[test]
fn a_client_that_stops_reading_is_cut_off() {
    let server = Server::with(Timeouts { write: Duration::from_millis(50), ..PATIENT });
    let mut raw = Raw::logged_in(&server);
    raw.query("rows 100000000");
    server.wait_for_sessions(0);
    assert_eq!(*server.state.calls.lock(), ["sink failed with 1161"]);
}

#[test]
fn a_client_that_stops_in_mid_packet_is_cut_off_but_an_idle_one_is_not() {
    let server = Server::with(Timeouts { read: Duration::from_millis(50), ..PATIENT });
    let mut idle = Raw::logged_in(&server);
    let mut stalled = Raw::logged_in(&server);
    stalled.sequence = 1;
    assert_eq!(stalled.write(b"\x09\0\0\0\x03half").error(), 1159);
    stalled.assert_closed();
    idle.assert_usable();
}

/// A connection whose statement runs until it is released or interrupted.
fn busy(server: &Server) -> Raw {
    let mut raw = Raw::logged_in(server);
    raw.query("wait");
    eventually(|| server.state.calls.lock().contains(&"waiting".to_owned()));
    raw
}

#[test]
fn shutdown_closes_idle_connections_and_lets_statements_finish() {
    let server = Server::start();
    let (mut idle, mut greeted) = (Raw::logged_in(&server), Raw::greeted(&server));
    let mut busy = busy(&server);
    let Server { running, state, address } = server;
    let shutdown = thread::spawn(move || running.shut_down(FOREVER));

    idle.assert_closed();
    assert_eq!(greeted.error(), 1158);
    assert!(TcpStream::connect(address).is_err());
    assert!(!shutdown.is_finished());
    *state.released.lock() = true;
    assert_eq!(busy.receive(), OK);
    busy.assert_closed();
    shutdown.join().unwrap();
    assert_eq!((*state.sessions.lock(), *state.interrupted.lock()), (0, false));
    assert_eq!(std::sync::Arc::strong_count(&state), 1, "nothing holds the backend any more");
}

#[test]
fn shutdown_interrupts_what_outlasts_the_grace() {
    let server = Server::start();
    let _busy = busy(&server);
    let mut not_reading = Raw::logged_in(&server);
    not_reading.query("rows 100000000").receive();
    server.running.shut_down(Duration::from_millis(20));
    assert_eq!((*server.state.sessions.lock(), *server.state.interrupted.lock()), (0, true));
}

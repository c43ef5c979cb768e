//! Under a hard limit of 256 open files, whoever asks for too many gets the error, and the store none.

use std::io::Read;
use std::net::TcpStream;

use mysql::Conn;

use crate::dashboard::view;
use crate::harness::{Client, Server, eventually};

const OPEN_FILES: u64 = 256;
const CLIENT_SHARE: usize = 102;
const FILE_SHARE: usize = 56;

/// Enough for the store to need new files.
fn write_much(client: &mut Client) {
    client.run("CREATE TABLE written (id INT PRIMARY KEY, v LONGBLOB)");
    for id in 0..20 {
        client.run(&format!("INSERT INTO written VALUES ({id}, REPEAT(MD5({id}), 125000))"));
    }
    assert_eq!(client.text("SELECT COUNT(*) FROM written"), "20");
}

#[test]
fn the_extra_client_is_refused_and_writes_go_on() {
    let server = Server::start_with_open_files(OPEN_FILES);
    let mut clients = Vec::from_iter((0..CLIENT_SHARE).map(|_| server.connect()));
    let idle = |port| Vec::from_iter((0..100).map(|_| TcpStream::connect(("127.0.0.1", port))));
    let (_refused, mut at_status_port) = (idle(server.port), idle(server.status_port));
    assert_eq!(server.log_in("root", "").err(), Some(1040));
    write_much(&mut clients[0]);

    assert_eq!(view(&server, "store", &[])["status"], "ok");
    assert_eq!(at_status_port.remove(0).unwrap().read(&mut [0]).unwrap(), 0, "the oldest made way");
    let held = std::fs::read_dir(format!("/proc/{}/fd", server.pid())).unwrap().count();
    assert!(held < OPEN_FILES as usize - FILE_SHARE, "{held}");

    clients.pop();
    eventually("a place is free", || Conn::new(server.options()).is_ok());
}

#[test]
fn the_extra_spill_file_is_refused_and_writes_go_on() {
    let server = Server::start_with_open_files(OPEN_FILES);
    let mut writer = server.connect();
    writer.run("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, v BLOB)");
    // Each transaction keeps its files until it ends.
    let spill = "INSERT INTO t (v) VALUES ('spilled')";
    let spilling = || {
        let mut client = server.connect();
        client.run("SET reckon_force_spill = ON; BEGIN");
        client
    };
    let mut holders = Vec::from_iter((0..FILE_SHARE).map(|_| spilling()));
    holders.iter_mut().for_each(|holder| holder.run(spill));
    let mut extra = spilling();
    assert_eq!(extra.error(spill), 1114);
    write_much(&mut writer);

    holders[0].run("COMMIT");
    extra.run(&format!("{spill}; COMMIT"));
    assert_eq!(writer.text("SELECT COUNT(*) FROM t"), "2");
}

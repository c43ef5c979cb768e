use std::io::{self, Write};
use std::net::Shutdown;

use mysql::consts::Command::*;

use crate::mock::Server;
use crate::prepared::{EVERY_TYPE, execution};
use crate::raw::{BASIC, MAX_FRAME, OK, Raw, SHA2, frame, login_packet};

#[test]
fn a_bad_command_fails_alone() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    let cases: [(&[u8], u16); 14] = [
        (b"", 1047),
        (b"\x63", 1047),
        (b"\x02", 1046),
        (b"\x04t", 1835),
        (b"\x11root\0", 1835),
        (b"\x17\x01", 1835),
        (b"\x17\x09\0\0\0\0\x01\0\0\0", 1243),
        (b"\x18\x01", 1835),
        (b"\x19\x01", 1835),
        (b"\x1a", 1835),
        (b"\x1a\x09\0\0\0", 1243),
        (b"\x1b", 1835),
        (b"\x1b\x05\0", 1047),
        (b"\x1c\x01\0\0\0\x01\0\0\0", 1243),
    ];
    for (packet, code) in cases {
        raw.sequence = 0;
        assert_eq!(raw.send(packet).error(), code, "{}", packet.escape_ascii());
    }
    raw.assert_usable();
}

#[test]
fn lost_framing_ends_the_connection() {
    let server = Server::start();
    let mut stray = Raw::logged_in(&server);
    stray.sequence = 5;
    assert_eq!(stray.send(&[COM_PING as u8]).error(), 1156);
    stray.assert_closed();

    let mut cut = Raw::logged_in(&server);
    cut.write(&frame(0, b"\x03rows 10")[..10]).socket.shutdown(Shutdown::Write).unwrap();
    cut.sequence = 1;
    assert_eq!(cut.error(), 1158);
    cut.assert_closed();
    server.wait_for_sessions(0);
}

#[test]
fn a_packet_over_the_limit_is_refused_in_a_way_that_its_sender_hears() {
    let server = Server::start();
    for length in [1025, MAX_FRAME + 10] {
        let mut raw = Raw::logged_in(&server);
        assert_eq!(raw.query("limit 1024").receive(), OK);
        assert_eq!(raw.command(COM_PING, &[0; 1023]).receive(), OK);
        assert_eq!(raw.command(COM_PING, &vec![0; length - 1]).error(), 1153);
        raw.assert_closed();
    }
}

fn mangle(bytes: &mut Vec<u8>, random: &mut fastrand::Rng) {
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..=bytes.len());
        let edges = [0, 1, 0x7F, 0xFB, 0xFC, 0xFD, 0xFE, 0xFF];
        let byte = if random.bool() { random.u8(..) } else { random.choice(edges).unwrap() };
        match random.u8(..8) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, byte),
            _ if at < bytes.len() => bytes[at] = byte,
            _ => {}
        }
    }
}

#[test]
fn mangled_packets_never_panic_or_disturb_another_connection() {
    let seed = std::env::var("SEED").map_or_else(|_| fastrand::u64(..), |s| s.parse().unwrap());
    println!("SEED={seed}");
    let random = &mut fastrand::Rng::with_seed(seed);
    let server = Server::start();
    let mut bystander = Raw::logged_in(&server);
    let commands = [
        b"\x02shop".to_vec(),
        b"\x03types".to_vec(),
        b"\x04t\0d%".to_vec(),
        b"\x18\x01\0\0\0\0\0piece".to_vec(),
        b"\x1a\x01\0\0\0".to_vec(),
        b"\x1b\0\0".to_vec(),
    ];
    let execute = [&[COM_STMT_EXECUTE as u8][..], &execution(EVERY_TYPE)].concat();
    let prepare = [&[COM_STMT_PREPARE as u8][..], &b"?".repeat(EVERY_TYPE.len())].concat();

    for round in 0..300 {
        let mut login = login_packet(BASIC, "root", b"", SHA2);
        if round % 3 == 0 {
            mangle(&mut login, random);
        }
        let mut script = [frame(1, &login), frame(0, &prepare)].concat();
        for _ in 0..20 {
            let mut packet =
                if random.bool() { &execute } else { random.choice(&commands).unwrap() }.clone();
            mangle(&mut packet, random);
            script.extend(frame(0, &packet));
        }
        if round % 3 == 1 {
            mangle(&mut script, random);
        }
        let mut socket = Raw::greeted(&server).socket;
        // The server may hang up at any point, but it may not fall silent.
        let _ = socket.write_all(&script).and_then(|()| socket.shutdown(Shutdown::Write));
        let mut answers = Vec::new();
        if let Err(error) = io::copy(&mut socket, &mut answers) {
            assert_eq!(error.kind(), io::ErrorKind::ConnectionReset);
        }
        assert!(!answers.windows(8).any(|text| text == b"panicked"), "round {round}");
    }
    bystander.assert_usable();
    server.wait_for_sessions(1);
    let executions = server.state.parameters.lock().len();
    assert!(executions > 100, "only {executions} mangled executions were decoded");
}

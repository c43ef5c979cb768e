use mysql::consts::CapabilityFlags;
use mysql::consts::Command::*;

use crate::mock::Server;
use crate::raw::{BASIC, EOF, OK, Raw, frame};
use crate::samples::samples;

#[test]
fn simple_commands_reach_the_session_and_are_booked() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    assert_eq!(raw.command(COM_INIT_DB, "café".as_bytes()).receive(), OK);
    assert_eq!(raw.command(COM_INIT_DB, b"missing").error(), 1049);
    assert_eq!(raw.command(COM_STATISTICS, b"").receive(), b"Uptime: 1  Threads: 1");
    assert_eq!(raw.command(COM_SET_OPTION, &[0, 0]).receive(), EOF);
    assert_eq!(raw.command(COM_SET_OPTION, &[1, 0]).receive(), EOF);
    assert_eq!(raw.command(COM_RESET_CONNECTION, b"").receive(), OK);
    raw.query("rows 1").rows();
    raw.command(COM_QUIT, b"").assert_closed();
    assert_eq!(*server.state.calls.lock(), ["use café", "multi true", "multi false", "reset"]);
    assert_eq!(*server.state.commands_finished.lock(), 7, "the login and six commands");
}

#[test]
fn names_and_errors_follow_the_sessions_character_sets() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    assert_eq!(raw.command(COM_INIT_DB, b"caf\xe9").error(), 1300);
    assert_eq!(raw.query("names latin1").receive(), OK);
    assert_eq!(raw.command(COM_INIT_DB, b"caf\xe9").receive(), OK);
    assert_eq!(*server.state.calls.lock(), ["use café"]);
    assert_eq!(raw.query("fail").receive(), b"\xff\x7a\x04#42S02No caf\xe9");
}

#[test]
fn a_field_list_is_filtered_by_its_pattern() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    assert_eq!(raw.command(COM_FIELD_LIST, b"t\0").until_eof().len(), samples().len());
    let fields = raw.command(COM_FIELD_LIST, b"t\0DECI%").until_eof();
    let decimal = b"\x03def\x01d\x01t\x01t\x0ddecimal(10,2)\x0ddecimal(10,2)\
        \x0c\x3f\0\x0c\0\0\0\xf6\0\0\x02\0\0\xfb";
    assert_eq!(fields, [decimal]);
    assert_eq!(raw.command(COM_FIELD_LIST, b"missing\0").error(), 1146);
}

#[test]
fn set_option_answers_with_the_terminator_that_the_client_chose() {
    let server = Server::start();
    let mut raw = Raw::logged_in_with(&server, BASIC | CapabilityFlags::CLIENT_DEPRECATE_EOF);
    assert_eq!(raw.command(COM_SET_OPTION, &[0, 0]).receive(), b"\xfe\0\0\x02\0\0\0");
}

#[test]
fn commands_may_be_pipelined_or_arrive_a_byte_at_a_time() {
    let server = Server::start();
    let mut raw = Raw::logged_in(&server);
    let ping = frame(0, &[COM_PING as u8]);
    raw.write(&ping.repeat(3));
    for byte in ping {
        raw.write(&[byte]);
    }
    for _ in 0..4 {
        raw.sequence = 1;
        assert_eq!(raw.receive(), OK);
    }
}

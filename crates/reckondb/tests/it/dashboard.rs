//! What the dashboard's page asks of the server, `reckondb top`, and the files for monitoring.
//! `.ci/dashboard` tests the page itself, and the demo.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Server, eventually};

const SAME_ORIGIN: &str = "Origin: http://localhost\r\n";
/// `root:secret` and `viewer:secret`.
const ROOT: &str = "Authorization: Basic cm9vdDpzZWNyZXQ=\r\n";
const VIEWER: &str = "Authorization: Basic dmlld2VyOnNlY3JldA==\r\n";

fn ask(server: &Server, request: &str, headers: &[&str]) -> (u16, String) {
    let mut socket = TcpStream::connect(("127.0.0.1", server.status_port)).unwrap();
    let headers = headers.concat();
    write!(socket, "{request} HTTP/1.1\r\nHost: localhost\r\n{headers}Connection: close\r\n\r\n")
        .unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).unwrap();
    (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
}

#[track_caller]
pub(crate) fn view(server: &Server, name: &str, headers: &[&str]) -> Value {
    let (status, body) = ask(server, &format!("GET /api/{name}"), headers);
    assert_eq!(status, 200, "{name}: {body}");
    serde_json::from_str(&body).unwrap()
}

/// Whether it succeeded, and all that it printed.
fn reckondb(arguments: &[&str]) -> (bool, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_reckondb")).args(arguments).output().unwrap();
    (output.status.success(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn looking_is_no_statement_and_its_cpu_time_is_the_status_rows() {
    let server = Server::start();
    let digest = format!("?sql_digest={}", "a".repeat(64));
    for name in ["top-sql", "statement", "slow-runs", "now", "memory", "groups", "statistics"] {
        view(&server, &format!("{name}{digest}"), &[]);
    }
    let parts = || view(&server, "top-sql", &[])["chart"]["parts"].as_array().unwrap().clone();
    eventually("a status row", || parts().iter().any(|part| part["name"] == "status"));
    assert!(parts().iter().all(|part| part["kind"] == "background"));
    for query in ["by=colour", "metric=", "last=-1", "from=x", "sql_digest=abc"] {
        assert_eq!(ask(&server, &format!("GET /api/top-sql?{query}"), &[]).0, 400, "{query}");
    }
}

#[test]
fn an_action_needs_the_login_a_same_origin_post_and_its_privilege() {
    let server = Server::start();
    let mut root = server.connect();
    root.run(
        "CREATE USER viewer IDENTIFIED BY 'secret'; GRANT PROCESS ON *.* TO viewer;
         CREATE TABLE t (a INT); INSERT INTO t VALUES (1); ALTER USER USER() IDENTIFIED BY 'secret'",
    );
    let (digest, id) = (root.text("SELECT STATEMENT_DIGEST('DO 1')"), root.0.connection_id());
    let watch = format!("/api/add-watch?sql_digest={digest}&action=KILL&group=default");
    let kill = format!("/api/kill?id={id}");
    for path in [&watch, &kill] {
        for (method, headers, status) in [
            ("POST", [SAME_ORIGIN, ""], 401),
            ("POST", ["", ROOT], 403),
            ("POST", ["Origin: http://localhost:1\r\n", ROOT], 403),
            ("GET", [SAME_ORIGIN, ROOT], 405),
            ("POST", [SAME_ORIGIN, VIEWER], 403),
        ] {
            assert_eq!(
                ask(&server, &format!("{method} {path}"), &headers).0,
                status,
                "{headers:?}"
            );
        }
    }
    root.run("DO 1");
    let post = |path: &str| ask(&server, &format!("POST {path}"), &[SAME_ORIGIN, ROOT]).0;
    assert_eq!((post(&format!("{watch}%60%20x")), post(&watch)), (422, 204));
    assert_eq!(root.error("DO 2"), 8254);

    let tables = |login| view(&server, "statistics", &[login])["tables"].as_array().unwrap().len();
    assert_eq!((tables(ROOT), tables(VIEWER)), (1, 0));
    assert_eq!(view(&server, "groups", &[ROOT])["runaways"][0]["sql_digest"], digest);
    assert!(view(&server, "groups", &[VIEWER])["runaways"].as_str().unwrap().contains("denied"));

    assert_eq!(post("/api/remove-watch?id=1"), 204);
    assert_eq!(post(&format!("{kill}&sql_digest={digest}")), 409);
    root.run("DO 3");
    assert_eq!(post(&kill), 204);
    assert!(root.try_rows("DO 4").is_err());
}

#[test]
fn top_logs_in_prints_escapes_as_text_and_says_why_it_cannot_connect() {
    let server = Server::start();
    let mut root = server.connect();
    root.run("CREATE USER viewer IDENTIFIED BY 'secret'; GRANT PROCESS ON *.* TO viewer");
    let top = |port: u16, password| {
        reckondb(&["top", "-P", &port.to_string(), "-uviewer", "-p", password])
    };
    eventually("the statement shows", || {
        root.run("SELECT BENCHMARK(100000, 1) AS `<script>\x1b[2J`");
        let (succeeded, text) = top(server.port, "secret");
        assert!(succeeded && !text.contains('\x1b'), "{text}");
        text.contains("<script>␛[2")
    });
    let (succeeded, text) = top(server.port, "wrong");
    assert!(!succeeded && text.contains("refused the login: Access denied"), "{text}");
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let (succeeded, text) = top(closed, "secret");
    assert!(
        !succeeded && text.contains(&format!("cannot connect to 127.0.0.1:{closed}")),
        "{text}"
    );
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    for shell in ["bash", "zsh", "fish"] {
        let (succeeded, script) = reckondb(&["completions", shell]);
        assert!(succeeded && script.contains("reset-password") && script.contains("status-port"));
    }
}

#[test]
fn every_metric_that_grafana_and_the_alerts_name_exists() {
    let server = Server::start();
    server.connect().run("CREATE RESOURCE GROUP `a\"b\\` RU_PER_SEC = 100");
    let scrape = || ask(&server, "GET /metrics", &[]).1;
    eventually("background work", || scrape().contains("\nreckondb_background_cpu_seconds_total"));
    let metrics = scrape();
    assert!(metrics.contains(r#"reckondb_group_cpu_seconds_total{group="a\"b\\"}"#), "{metrics}");
    let served: Vec<_> = metrics.lines().filter_map(|line| line.split(['{', ' ']).next()).collect();
    let deploy = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../deploy");
    for file in ["grafana.json", "alerts.yml"] {
        let text = std::fs::read_to_string(deploy.join(file)).unwrap();
        let words = text.split(|it: char| !it.is_ascii_alphanumeric() && it != '_');
        let is_metric = |word: &&str| word.starts_with("reckondb_") || word.starts_with("process_");
        let named: Vec<_> = words.filter(is_metric).collect();
        assert!(named.len() > 8, "{file}");
        named.iter().for_each(|name| assert!(served.contains(name), "{file} names {name}"));
    }
}

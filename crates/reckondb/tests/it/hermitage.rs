//! Runs the isolation cases in `hermitage.txt`.

use std::thread::{self, JoinHandle};
use std::time::Duration;

use mysql::{Conn, OptsBuilder};

use crate::fixtures::outcome;
use crate::harness::{Client, Server, eventually};

const LEVELS: [&str; 2] = ["READ COMMITTED", "REPEATABLE READ"];

struct Subject<'a> {
    /// Connections go to each in turn.
    nodes: &'a [OptsBuilder],
    is_mysql: bool,
    is_blocked: &'a dyn Fn(&mut Client, u32) -> bool,
}

#[test]
fn the_cases_give_their_outcomes() {
    run_on(&[Server::start().options()]);
}

pub(crate) fn run_on(nodes: &[OptsBuilder]) {
    run_all(&Subject { nodes, is_mysql: false, is_blocked: &Client::is_blocked });
}

#[test]
#[ignore = "needs MySQL at RECKON_SLT_MYSQL_PORT"]
fn mysql_gives_them_too() {
    let port = std::env::var("RECKON_SLT_MYSQL_PORT").unwrap().parse().unwrap();
    let options = OptsBuilder::new().ip_or_hostname(Some("127.0.0.1")).tcp_port(port);
    let is_blocked = &|watcher: &mut Client, id| {
        // MySQL refreshes the table only after it has not been read for 100 ms.
        thread::sleep(Duration::from_millis(150));
        let of_connection = "FROM information_schema.innodb_trx WHERE trx_mysql_thread_id";
        watcher.text(&format!("SELECT trx_state {of_connection} = {id}")) == "LOCK WAIT"
    };
    run_all(&Subject {
        nodes: &[options.user(Some("root")).prefer_socket(false)],
        is_mysql: true,
        is_blocked,
    });
}

fn run_all(subject: &Subject) {
    let mut differences = Vec::new();
    for case in include_str!("hermitage.txt").split("\n== ").skip(1) {
        (0..LEVELS.len())
            .for_each(|level| differences.extend(run_case(subject, case, level).err()));
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

/// A connection, which is away on its thread while it runs a statement.
struct Actor {
    id: u32,
    latest: Option<JoinHandle<(Client, String)>>,
}

impl Actor {
    fn finish(&mut self) -> (Client, String) {
        self.latest.take().unwrap().join().unwrap()
    }

    fn start(&mut self, work: impl FnOnce() -> (Client, String) + Send + 'static) {
        self.latest = Some(thread::spawn(work));
    }
}

fn run_case(subject: &Subject, case: &str, level: usize) -> Result<(), String> {
    let mut nodes = subject.nodes.iter().cycle();
    let mut connect = || Client(Conn::new(nodes.next().unwrap().clone()).unwrap());
    let mut watcher = connect();
    watcher.run(
        "DROP DATABASE IF EXISTS hermitage; CREATE DATABASE hermitage; USE hermitage;
         CREATE TABLE test (id INT PRIMARY KEY, value INT); INSERT INTO test VALUES (1, 10), (2, 20)",
    );
    let mut actors = [(); 3].map(|()| {
        let mut client = connect();
        client.run(&format!(
            "USE hermitage; SET SESSION TRANSACTION ISOLATION LEVEL {}; BEGIN",
            LEVELS[level]
        ));
        Actor { id: client.id(), latest: Some(thread::spawn(|| (client, String::new()))) }
    });
    let (title, steps) = case.split_once('\n').unwrap();
    for line in steps.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let (step, expected) = line.split_once(" => ").unwrap_or((line, "ok"));
        let expected = choose(choose(expected, " | ", level), " ~ ", subject.is_mysql.into());
        let (actor, sql) =
            (&mut actors[usize::from(step.as_bytes()[0] - b'1')], step[2..].to_owned());
        let mut is_blocked = false;
        if sql != "resumes" {
            let (mut client, _) = actor.finish();
            actor.start(move || {
                let ended = outcome(&mut client, &sql);
                (client, ended)
            });
            eventually(line, || {
                is_blocked = (subject.is_blocked)(&mut watcher, actor.id);
                is_blocked || actor.latest.as_ref().unwrap().is_finished()
            });
        }
        let mut found = String::from("blocks");
        if !is_blocked {
            let ended = actor.finish();
            found = if ended.1.is_empty() { "ok".into() } else { ended.1.clone() };
            actor.start(|| ended);
        }
        if found != expected {
            return Err(format!("{title}, {}: {line} gave {found}", LEVELS[level]));
        }
    }
    Ok(())
}

/// The choice at `position`, or the only one.
fn choose<'a>(choices: &'a str, separator: &str, position: usize) -> &'a str {
    choices.split(separator).nth(position).unwrap_or(choices)
}

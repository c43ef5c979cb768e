//! One server's connections, which run a schedule a step at a time.

use std::collections::BTreeSet;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use mysql::Value;
use mysql::prelude::Queryable;

use super::evaluate::{affected_text, result_text};
use super::rows::{COLUMNS, inserts};
use super::schedule::{MOST_SESSIONS, Schedule, Session};
use crate::client::Client;

pub(super) const DEADLOCK: &str = "error 1213";
pub(super) const REFUSED: &str = "error 3572";

/// InnoDB locks a deleted row until it is purged. Databases take turns, so that it has been.
const DATABASES: usize = 8;
const FIRST_POLL: Duration = Duration::from_millis(2);
const LONGEST_POLL: Duration = Duration::from_millis(10);
/// InnoDB follows only one of the locks in a waiter's way, so it may not see a cycle for now.
const LASTING_CYCLE: Duration = Duration::from_millis(500);
/// Less than the timeout of a wait.
const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, PartialEq)]
pub(super) enum State {
    Idle,
    Waiting,
    /// Its statement ended in this turn, with this outcome.
    Ended(String),
}

/// A step, and each session's state once all had come to rest.
pub(super) struct Turn {
    pub(super) step: usize,
    pub(super) states: Vec<State>,
}

pub(super) struct Side {
    is_mysql: bool,
    pub(super) watcher: Client,
    /// What the server's table of waits calls each session.
    pub(super) ids: Vec<u64>,
    statements: Vec<Sender<String>>,
    outcomes: Receiver<(usize, String)>,
    is_running: [bool; MOST_SESSIONS],
    databases: Vec<String>,
    /// What goes before each session's first statement.
    preambles: Vec<String>,
}

impl Side {
    pub(super) fn connect(port: u16) -> Result<Self> {
        let mut watcher = Client::connect_to(port, None)?;
        let is_mysql = !watcher.text("SELECT @@version_comment")?.contains("ReckonDB");
        let name = format!("interleavings_{}", fastrand::u32(..));
        let databases = Vec::from_iter((0..DATABASES).map(|number| format!("{name}_{number}")));
        for database in &databases {
            watcher.run(&format!(
                "CREATE DATABASE {database}; USE {database};
                 CREATE TABLE t {COLUMNS}; CREATE TABLE s {COLUMNS}"
            ))?;
        }
        let (outbox, outcomes) = channel();
        let mut ids = Vec::new();
        let mut statements = Vec::new();
        for session in 0..MOST_SESSIONS {
            let mut client = Client::connect_to(port, None)?;
            let id = if is_mysql { "PS_CURRENT_THREAD_ID()" } else { "CONNECTION_ID()" };
            ids.push(client.text(&format!("SELECT {id}"))?.parse()?);
            let (sender, inbox) = channel::<String>();
            let outbox = outbox.clone();
            std::thread::spawn(move || {
                inbox.iter().try_for_each(|sql| outbox.send((session, outcome(&mut client, &sql))))
            });
            statements.push(sender);
        }
        let is_running = [false; MOST_SESSIONS];
        Ok(Self {
            is_mysql,
            watcher,
            ids,
            statements,
            outcomes,
            is_running,
            databases,
            preambles: Vec::new(),
        })
    }

    pub(super) fn drop_databases(&mut self) -> Result<()> {
        let mut statements = self.databases.iter().map(|name| format!("DROP DATABASE {name}"));
        statements.try_for_each(|sql| self.watcher.run(&sql))
    }

    pub(super) fn prepare(&mut self, schedule: &Schedule) -> Result<()> {
        self.databases.rotate_left(1);
        let database = &self.databases[0];
        let preamble = |session: &Session| format!("USE {database}; {}; ", session.settings());
        self.preambles = schedule.sessions.iter().map(preamble).collect();
        // The snapshot keeps InnoDB from purging meanwhile, so that a schedule can be repeated.
        let mut script = vec![format!("USE {database}; BEGIN")];
        script.extend(inserts(&schedule.rows));
        script.push("START TRANSACTION WITH CONSISTENT SNAPSHOT".into());
        self.watcher.run(&script.join("; "))
    }

    /// Runs the schedule to its end.
    pub(super) fn run(&mut self, schedule: &Schedule) -> Result<Vec<Turn>> {
        let mut left = Vec::from_iter(0..schedule.steps.len());
        let mut turns = Vec::new();
        while let Some(position) =
            left.iter().position(|step| !self.is_running[schedule.steps[*step].session])
        {
            turns.push(self.take_turn(schedule, left.remove(position))?);
        }
        Ok(turns)
    }

    pub(super) fn take_turn(&mut self, schedule: &Schedule, step: usize) -> Result<Turn> {
        self.send(schedule.steps[step].session, &schedule.steps[step].statement.to_string())?;
        let mut states = self.settle()?;
        states.truncate(schedule.sessions.len());
        Ok(Turn { step, states })
    }

    fn send(&mut self, session: usize, sql: &str) -> Result<()> {
        self.is_running[session] = true;
        Ok(self.statements[session].send(std::mem::take(&mut self.preambles[session]) + sql)?)
    }

    /// Returns once every statement has ended or waits, and no deadlock is left to be broken.
    fn settle(&mut self) -> Result<Vec<State>> {
        let mut states = vec![State::Idle; MOST_SESSIONS];
        let started = Instant::now();
        let mut pause = FIRST_POLL;
        while self.is_running.contains(&true) {
            if let Ok((session, outcome)) = self.outcomes.recv_timeout(pause) {
                self.is_running[session] = false;
                states[session] = State::Ended(outcome);
            } else if self.is_at_rest(self.is_mysql && started.elapsed() > LASTING_CYCLE)? {
                break;
            } else {
                ensure!(
                    started.elapsed() < PATIENCE,
                    "no rest, with the waits {:?}",
                    self.waits()?
                );
                pause = LONGEST_POLL.min(pause * 2);
            }
        }
        for (state, _) in states.iter_mut().zip(self.is_running).filter(|it| it.1) {
            *state = State::Waiting;
        }
        Ok(states)
    }

    fn is_at_rest(&mut self, allows_cycle: bool) -> Result<bool> {
        let waits = self.waits()?;
        let running = self.is_running.iter().filter(|it| **it).count();
        if BTreeSet::from_iter(waits.iter().map(|wait| wait.0)).len() < running {
            return Ok(false);
        }
        // Only a cycle is left when those who wait for no waiter are taken away, again and again.
        let mut cycle = waits.clone();
        for _ in 0..MOST_SESSIONS {
            let waiters = Vec::from_iter(cycle.iter().map(|wait| wait.0));
            cycle.retain(|wait| waiters.contains(&wait.1));
        }
        // The table is not read at one instant, which matters once waiters can free each other.
        Ok((cycle.is_empty() || allows_cycle) && (running == 1 || waits == self.waits()?))
    }

    /// Each transaction that waits, and one in its way.
    fn waits(&mut self) -> Result<BTreeSet<(u64, u64)>> {
        let sql = match self.is_mysql {
            true => {
                "SELECT requesting_thread_id, requesting_engine_transaction_id,
                 blocking_engine_transaction_id FROM performance_schema.data_lock_waits"
            }
            false => {
                "SELECT session_id, session_id, blocking_session_id
                 FROM information_schema.data_lock_waits"
            }
        };
        let waits: Vec<(u64, u64, u64)> = self.watcher.0.exec(sql, ()).context(sql)?;
        // MySQL may name the thread of the holder, so this only tells our waits from other workers'.
        let ours = waits.into_iter().filter(|(thread, ..)| self.ids.contains(thread));
        Ok(ours.map(|(_, waiter, holder)| (waiter, holder)).collect())
    }

    /// Ends a schedule that was cut short.
    pub(super) fn roll_back(&mut self, schedule: &Schedule) -> Result<()> {
        let mut open = Vec::from_iter(0..schedule.sessions.len());
        while !open.is_empty() {
            let free = Vec::from_iter(open.extract_if(.., |session| !self.is_running[*session]));
            ensure!(!free.is_empty(), "statements wait though nothing else is open");
            free.into_iter().try_for_each(|session| self.send(session, "ROLLBACK"))?;
            self.settle()?;
        }
        Ok(())
    }

    /// Gives the rows that the tables ended with, each after its table's name.
    pub(super) fn empty_tables(&mut self) -> Result<String> {
        let sql = "BEGIN; SELECT 't', t.* FROM t UNION ALL SELECT 's', s.* FROM s;
                   DELETE FROM t; DELETE FROM s; COMMIT";
        Ok(try_outcome(&mut self.watcher, sql)?)
    }
}

fn outcome(client: &mut Client, sql: &str) -> String {
    try_outcome(client, sql).unwrap_or_else(|error| match error {
        mysql::Error::MySqlError(error) => format!("error {}", error.code),
        other => format!("error: {other}"),
    })
}

/// The rows, if a statement gave a result. Otherwise the number of rows affected.
fn try_outcome(client: &mut Client, sql: &str) -> mysql::Result<String> {
    let cell = |value| match value {
        Value::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        _ => "NULL".into(),
    };
    let mut results = client.0.query_iter(sql)?;
    let mut rows = None;
    let mut affected = 0;
    while let Some(result) = results.iter() {
        if result.columns().as_ref().is_empty() {
            affected = result.affected_rows();
        } else {
            rows = Some(Vec::new());
        }
        for row in result {
            let cells = Vec::from_iter(row?.unwrap().into_iter().map(cell));
            rows.get_or_insert_default().push(cells.join(" "));
        }
    }
    Ok(rows.map_or_else(|| affected_text(affected), result_text))
}

//! The screen's state, and what the keys do to it.

use std::io;
use std::time::{Duration, Instant};

use mysql::Conn;
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers};

use crate::draw::draw;
use crate::snapshot::{self, Snapshot, TopSqlRow};
use crate::text::printable;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Pane {
    #[default]
    TopSql,
    Running,
}

/// It lies over the tables and takes the next key. It holds its own copy of the chosen statement,
/// since the rows under it go on moving.
pub(crate) enum Overlay {
    Details { text: String, digest: String, plan: Vec<String> },
    ConfirmKill { text: String, digest: String, id: u64 },
}

#[derive(Default)]
pub(crate) struct App {
    pub(crate) server: String,
    pub(crate) snapshot: Snapshot,
    pub(crate) pane: Pane,
    /// The chosen row of the pane.
    pub(crate) row: usize,
    /// Which of [`TopSqlRow::HEADINGS`] Top SQL is sorted by.
    pub(crate) sorted_by: usize,
    pub(crate) overlay: Option<Overlay>,
    /// The outcome of the last key.
    pub(crate) message: Option<String>,
    /// Why the figures are old.
    pub(crate) failure: Option<String>,
}

/// Takes over the terminal until the user quits. `server` is its title. Once the connection is
/// lost, `reconnect` is tried at each refresh.
pub fn run(
    server: String,
    connection: Conn,
    reconnect: &dyn Fn() -> Option<Conn>,
    interval: Duration,
) -> io::Result<()> {
    let mut terminal = ratatui::try_init()?;
    let app = App { server, ..App::default() };
    let outcome = app.run(&mut terminal, connection, reconnect, interval);
    outcome.and(ratatui::try_restore())
}

impl App {
    fn run(
        mut self,
        terminal: &mut DefaultTerminal,
        mut connection: Conn,
        reconnect: &dyn Fn() -> Option<Conn>,
        interval: Duration,
    ) -> io::Result<()> {
        let mut due = Instant::now();
        loop {
            if Instant::now() >= due {
                if self.failure.is_some()
                    && let Some(renewed) = reconnect()
                {
                    connection = renewed;
                }
                self.update(Snapshot::read(&mut connection));
                due = Instant::now() + interval;
            }
            terminal.draw(|frame| draw(frame, &self))?;
            if event::poll(due.saturating_duration_since(Instant::now()))?
                && let Event::Key(key) = event::read()?
                && key.kind == KeyEventKind::Press
                && !self.press(key, &mut connection)
            {
                return Ok(());
            }
        }
    }

    /// The choice stays with its statement, wherever that moves.
    fn update(&mut self, reading: mysql::Result<Snapshot>) {
        self.failure = reading.as_ref().err().map(describe);
        let Ok(snapshot) = reading else { return };
        let chosen = self.rows().get(self.row).map(|(id, digest, _)| (*id, digest.to_string()));
        self.snapshot = snapshot;
        self.sort();
        let rows = self.rows();
        let moved = rows.iter().position(|row| Some((row.0, row.1.into())) == chosen);
        self.row = moved.filter(|_| self.row > 0).unwrap_or(self.row).min(rows.len().max(1) - 1);
    }

    /// The connection, digest and text of each row of the pane.
    fn rows(&self) -> Vec<(Option<u64>, &str, &str)> {
        let Snapshot { statements, running, .. } = &self.snapshot;
        match self.pane {
            Pane::TopSql => statements.iter().map(|it| (None, &*it.digest, &*it.text)).collect(),
            Pane::Running => {
                running.iter().map(|it| (Some(it.id), &*it.digest, &*it.text)).collect()
            }
        }
    }

    fn sort(&mut self) {
        let figure = |it: &TopSqlRow| {
            let latency_ns = it.latency_ns().unwrap_or_default();
            [it.cpu_ns, it.executions, latency_ns, it.keys, it.request_units][self.sorted_by]
        };
        self.snapshot.statements.sort_by(|a, b| figure(b).total_cmp(&figure(a)));
    }

    /// Returns whether to go on.
    fn press(&mut self, key: KeyEvent, connection: &mut Conn) -> bool {
        if key.code == KeyCode::Char('c') && key.modifiers.contains(KeyModifiers::CONTROL) {
            return false;
        }
        self.message = None;
        match (self.overlay.take(), key.code) {
            (Some(Overlay::ConfirmKill { id, digest, .. }), KeyCode::Char('y')) => {
                self.message = Some(match snapshot::kill(connection, id, &digest) {
                    Ok(true) => format!("Killed the statement of connection {id}"),
                    Ok(false) => "That statement has already ended".into(),
                    Err(error) => describe(&error),
                });
            }
            (Some(_), _) => {}
            (None, KeyCode::Char('q') | KeyCode::Esc) => return false,
            (None, KeyCode::Tab | KeyCode::BackTab) => {
                self.pane = if self.pane == Pane::TopSql { Pane::Running } else { Pane::TopSql };
                self.row = 0;
            }
            (None, KeyCode::Up) => self.row = self.row.saturating_sub(1),
            (None, KeyCode::Down) => self.row += usize::from(self.row + 1 < self.rows().len()),
            (None, KeyCode::Char('s')) => {
                self.sorted_by = (self.sorted_by + 1) % (TopSqlRow::HEADINGS.len() - 1);
                self.sort();
            }
            (None, KeyCode::Enter) => self.open_details(connection),
            (None, KeyCode::Char('k')) => match self.rows().get(self.row) {
                Some(&(Some(id), digest, text)) => {
                    let text = text.into();
                    let digest = digest.into();
                    self.overlay = Some(Overlay::ConfirmKill { text, digest, id });
                }
                _ => self.message = Some("Choose a running statement first: Tab goes there".into()),
            },
            _ => {}
        }
        true
    }

    fn open_details(&mut self, connection: &mut Conn) {
        let Some(&(_, digest, text)) = self.rows().get(self.row) else { return };
        match snapshot::plan(connection, digest) {
            Ok(plan) => {
                self.overlay =
                    Some(Overlay::Details { text: text.into(), digest: digest.into(), plan });
            }
            Err(error) => self.message = Some(describe(&error)),
        }
    }
}

fn describe(error: &mysql::Error) -> String {
    match error {
        mysql::Error::MySqlError(refusal) => printable(&refusal.message),
        _ => "The connection is lost. Trying again…".into(),
    }
}

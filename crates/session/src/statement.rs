//! The life of a statement: one ledger from its first byte read to its last byte sent.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use reckon_copr::AnalyzeFigures;
use reckon_error::{Level, Result};
use reckon_expr::Context;
use reckon_insight::{Outcome, Running, SqlInfo};
use reckon_meter::Ledger;
use reckon_operators::Operator;
use reckon_sql::{Parsed, ast};
use reckon_types::{Completion, ResultColumn, ResultSink, SessionStatus, Value};

use crate::memory::Phase;
use crate::plan_cache::LONGEST_CACHED_TEXT;
use crate::variables::Variables;
use crate::{Session, errors};

/// A text may have failed to parse for its size, so only this much of it makes its digest.
const INVALID_TEXT_BYTES: usize = 64 << 10;

pub(crate) struct Statement<'a> {
    pub(crate) cx: Arc<Context>,
    pub(crate) running: Running,
    pub(crate) sink: &'a mut dyn ResultSink,
    /// Another statement follows in the same packet.
    more_results: bool,
    /// `None` unless it has a result set.
    result_rows: Option<u64>,
    /// What `SQL_CALC_FOUND_ROWS` counted.
    pub(crate) found_rows: Option<u64>,
    /// It shows the previous statement's conditions, so they stay.
    pub(crate) keeps_conditions: bool,
    /// False for PREPARE.
    pub(crate) is_execution: bool,
    /// The session's variables from before a SET_VAR hint.
    pub(crate) saved_variables: Option<Box<Variables>>,
    pub(crate) analyze_figures: Option<AnalyzeFigures>,
    /// The copy of its table that a staged load fills.
    pub(crate) stage: Option<Arc<reckon_catalog::Table>>,
    pub(crate) phase: Phase,
    pub(crate) plan_from_cache: bool,
}

impl Statement<'_> {
    /// For settings that are known only after parsing. Nothing shares the context until it runs.
    pub(crate) fn configure(&mut self, change: impl FnOnce(&mut Context)) {
        change(Arc::get_mut(&mut self.cx).expect("no operator exists yet"));
    }

    /// Sends a result set. An error before the first row reaches the client with no header before it.
    pub(crate) fn send(
        &mut self,
        session: &Session,
        columns: &[ResultColumn],
        rows: &mut dyn Operator,
    ) -> Result<()> {
        let mut next = rows.next(&self.cx)?;
        let status = SessionStatus { more_results: self.more_results, ..session.status() };
        self.sink.columns(columns, session.variables.character_set_results, status)?;
        let sent = self.result_rows.insert(0);
        while let Some(batch) = next {
            self.sink.rows(&batch)?;
            *sent += batch.len() as u64;
            next = rows.next(&self.cx)?;
        }
        Ok(())
    }
}

impl Session {
    /// Runs the statements of one packet, up to the first that fails. Their errors go to `sink`. An
    /// error from here means that the client cannot be reached.
    pub fn query(&mut self, mut sql: &[u8], sink: &mut dyn ResultSink) -> Result<()> {
        let packet_bytes = sql.len() as u64;
        loop {
            let goes_on = self.meter(sink, |session, statement| {
                statement.cx.ledger.add_held_elsewhere(packet_bytes);
                let parsed =
                    session.parse(sql, session.client.multi_statements).and_then(|parsed| {
                        match parsed.parameters {
                            0 => Ok(parsed),
                            _ => Err(reckon_sql::misplaced_parameter(
                                sql,
                                &session.variables.dialect(),
                            )),
                        }
                    });
                let identity = Arc::new(session.identify(sql, parsed.as_ref().ok()));
                let digest = identity.digest;
                statement.running.set_sql(identity);
                let parsed = parsed?;
                sql = &sql[parsed.rest..];
                statement.more_results = !reckon_sql::is_blank(sql);
                statement.phase = Phase::Running;
                if session.variables.tidb_enable_non_prepared_plan_cache
                    && parsed.span.len() <= LONGEST_CACHED_TEXT
                    && parsed.statement.reads_or_writes_rows()
                {
                    return session.run_through_cache(statement, parsed.statement, digest);
                }
                session.dispatch(statement, &parsed.statement, None)
            })?;
            if !goes_on {
                return Ok(());
            }
        }
    }

    pub(crate) fn parse(&self, sql: &[u8], allows_more: bool) -> Result<Parsed> {
        let parsed = reckon_sql::parse_first(sql, &self.variables.dialect())?;
        let rest = sql[parsed.rest..].trim_ascii_start();
        if allows_more || reckon_sql::is_blank(rest) {
            return Ok(parsed);
        }
        match reckon_sql::parse_first(rest, &self.variables.dialect()) {
            Ok(Parsed { statement: ast::Statement::Empty, rest: end, .. }) if end == rest.len() => {
                Ok(Parsed { rest: sql.len(), ..parsed })
            }
            _ => Err(errors::second_statement(reckon_sql::text_near(
                rest,
                0,
                &self.variables.dialect(),
            ))),
        }
    }

    /// A text that does not parse has a digest too, so that its cost can be seen.
    pub(crate) fn identify(&self, sql: &[u8], parsed: Option<&Parsed>) -> SqlInfo {
        let invalid = (&sql[..sql.len().min(INVALID_TEXT_BYTES)], SqlInfo::INVALID);
        let (text, kind) = parsed.map_or(invalid, |parsed| {
            (&sql[parsed.span.clone()], crate::dispatch::kind(&parsed.statement))
        });
        SqlInfo::new(text, &self.variables.dialect(), kind)
    }

    /// Runs `body` as one statement, ends it in its transaction, and answers the client. Returns
    /// whether another statement should follow.
    pub(crate) fn meter(
        &mut self,
        sink: &mut dyn ResultSink,
        body: impl FnOnce(&mut Self, &mut Statement) -> Result<Completion>,
    ) -> Result<bool> {
        self.renew_rights();
        let running = self.connection.start_statement();
        self.member.begin(running.ledger(), self.resource_group());
        let mut statement = Statement {
            cx: Arc::new(self.context(running.ledger().clone(), Vec::new())),
            running,
            sink,
            more_results: false,
            result_rows: None,
            found_rows: None,
            keeps_conditions: false,
            is_execution: true,
            saved_variables: None,
            analyze_figures: None,
            stage: None,
            phase: Phase::Parsing,
            plan_from_cache: false,
        };
        self.limit_memory(&statement);
        statement.cx.ledger.add_held_elsewhere(self.transaction_bytes());
        let outcome = contain_panic(|| body(self, &mut statement));
        let outcome = self.explain_memory(&statement, outcome);
        let outcome = self.judge(&statement, outcome);
        let outcome = contain_panic(|| self.end_statement(outcome, &statement.cx.ledger));
        if let Some(variables) = statement.saved_variables.take() {
            self.variables = *variables;
        }
        let goes_on = self.conclude(statement, outcome)?;
        if self.is_released { Err(errors::released()) } else { Ok(goes_on) }
    }

    fn conclude(&mut self, statement: Statement, mut outcome: Result<Completion>) -> Result<bool> {
        let Statement { cx, mut running, sink, more_results, result_rows, is_execution, .. } =
            statement;
        if let Err(error) = &outcome {
            cx.warnings.push(Level::Error, error.clone());
        }
        let conditions = cx.warnings.count();
        if !statement.keeps_conditions || outcome.is_err() {
            (self.previous.conditions, self.previous.condition_count) =
                (cx.warnings.take(), conditions);
        }
        running.set_warnings(conditions);
        if let Some(id) = cx.user_variables.take_insert_id() {
            self.previous.last_insert_id = id;
        }
        drop(cx);
        let sent = match &mut outcome {
            Ok(completion) => {
                completion.warnings = conditions.try_into().unwrap_or(u16::MAX);
                completion.status = SessionStatus { more_results, ..self.status() };
                sink.complete(completion)
            }
            Err(error) => sink.fail(error),
        };

        let affected_rows = outcome.as_ref().map_or(0, |completion| completion.affected_rows);
        let report = running.finish(Outcome {
            failed: outcome.is_err(),
            result_rows: result_rows.unwrap_or(0),
            affected_rows,
            slow_threshold: self.variables.tidb_slow_log_threshold.milliseconds(),
            is_execution,
        });
        self.member.settle(&report.totals, is_execution);
        self.member.copy_group_name(&mut self.previous.resource_group);
        self.give_back_memory(&report.totals);
        let previous = &mut self.previous;
        previous.analyze_figures = statement.analyze_figures;
        previous.plan_from_cache = statement.plan_from_cache;
        previous.row_count =
            if outcome.is_ok() && result_rows.is_none() { affected_rows as i64 } else { -1 };
        previous.found_rows = statement.found_rows.or(result_rows).unwrap_or(previous.found_rows);
        (previous.report, previous.error) = (Some(report), outcome.err());
        sent.map(|()| more_results && previous.error.is_none())
    }

    pub(crate) fn context(&self, ledger: Arc<Ledger>, parameters: Vec<Value>) -> Context {
        let mut cx = Context {
            parameters,
            user_variables: self.user_variables.clone(),
            spilling: self.spilling(),
            named_locks: Some(self.named_locks.clone()),
            ..Context::new(ledger)
        };
        self.variables.configure(&mut cx);
        cx
    }
}

impl Variables {
    pub(crate) fn configure(&self, cx: &mut Context) {
        (cx.time_zone, cx.sql_mode) = (self.time_zone.clone(), self.sql_mode);
        cx.batch_rows = self.tidb_max_chunk_size.count();
        cx.warnings.keep_notes(self.sql_notes);
        cx.max_string_bytes = self.max_allowed_packet.count();
        cx.cipher_mode = self.block_encryption_mode;
    }
}

/// A panic is a fault of the server, and it must cost no more than the statement that met it.
pub(crate) fn contain_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let text = panic
            .downcast_ref::<String>()
            .map(String::as_str)
            .or(panic.downcast_ref::<&str>().copied());
        Err(reckon_error::internal(format!(
            "the statement panicked: {}",
            text.unwrap_or("no message")
        )))
    })
}

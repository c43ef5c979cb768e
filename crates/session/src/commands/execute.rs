//! Runs a statement that is given as text, or that was prepared.

use std::sync::Arc;

use reckon_error::{Result, wrong_arguments};
use reckon_meter::Reservation;
use reckon_sql::{Digest, ast};
use reckon_types::{Completion, DataType, Value};

use crate::frame::{Frame, Phase};
use crate::parse;
use crate::planning::Planning;
use crate::run::run;
use crate::state::plan_cache::{LONGEST_CACHED_TEXT, Template};
use crate::state::prepared::Prepared;

/// Runs the first statement of `sql`, and leaves the rest there.
pub(crate) fn text(frame: &mut Frame, sql: &mut &[u8]) -> Result<Completion> {
    let dialect = frame.session.variables.dialect();
    let parsed = match frame.session.client.multi_statements {
        true => reckon_sql::parse_first(sql, &dialect),
        false => parse::only_statement(sql, &dialect),
    };
    let parsed = parsed.and_then(|parsed| match parsed.parameters {
        0 => Ok(parsed),
        _ => Err(reckon_sql::misplaced_parameter(sql, &dialect)),
    });
    let identity = parse::identify(sql, parsed.as_ref().ok(), &dialect);
    let digest = identity.digest;
    frame.running.set_sql(Arc::new(identity));
    let parsed = parsed?;
    *sql = &sql[parsed.rest..];
    frame.record.more_results = !reckon_sql::is_blank(sql);

    if frame.session.variables.tidb_enable_non_prepared_plan_cache
        && parsed.span.len() <= LONGEST_CACHED_TEXT
        && parsed.statement.reads_or_writes_rows()
    {
        return through_cache(frame, parsed.statement, digest);
    }
    run(frame, &parsed.statement)
}

fn through_cache(
    frame: &mut Frame,
    mut tree: ast::Statement,
    digest: Digest,
) -> Result<Completion> {
    frame.phase = Phase::Running;
    let parameters = Planning::of(frame).binder().parameterize(&mut tree);
    let session = &mut *frame.session;
    let template = session.recent_texts.find(digest, &tree, &frame.database).unwrap_or_else(|| {
        let template = Template::new(tree, frame.database.clone());
        // The tree is most of what the statement has allocated so far.
        match Reservation::try_new(&session.memory.plans, frame.cx.ledger.allocated_bytes()) {
            Ok(memory) => {
                let capacity = session.variables.tidb_session_plan_cache_size.count();
                session.recent_texts.add(digest, template.clone(), memory, capacity);
            }
            Err(_) => session.recent_texts.forget_older_half(),
        }
        template
    });
    frame.bind(&template, parameters);
    run(frame, &template.tree)
}

/// EXECUTE
pub(crate) fn named(frame: &mut Frame, name: &str, using: &[String]) -> Result<Completion> {
    let statement = frame.session.prepared.get_named(name)?;
    let mut parameters = Vec::with_capacity(using.len());
    for variable in using {
        // Each is a copy, and one large variable may be named many times.
        frame.cx.check()?;
        let value = frame.cx.user_variables.get(variable);
        parameters.push(value.unwrap_or((Value::Null, DataType::Null)));
    }
    prepared(frame, &statement, parameters)
}

/// The frame's statement becomes the prepared one, and is charged to its text.
pub(crate) fn prepared(
    frame: &mut Frame,
    statement: &Prepared,
    parameters: Vec<(Value, DataType)>,
) -> Result<Completion> {
    frame.running.set_sql(statement.sql.clone());
    if parameters.len() != statement.parameters {
        return Err(wrong_arguments("EXECUTE"));
    }
    frame.bind(&statement.template, parameters);
    run(frame, &statement.template.tree)
}

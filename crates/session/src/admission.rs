//! What a client's statement passes on its way in and out: the cluster's state, and its resource group.

use reckon_error::Result;
use reckon_govern::Oversight;
use reckon_meter::Counts;
use reckon_sql::ast::{self, ShowKind, Statement as S};

use crate::access::CHOOSES_GROUP;
use crate::errors;
use crate::frame::Frame;
use crate::hints::hints_of;

/// Makes any GRANT, REVOKE or DDL count, on whichever node it ran.
pub(crate) fn follow_cluster(frame: &mut Frame, tree: &S) -> Result<()> {
    let session = &mut *frame.session;
    // These locks last as long as the connection, so their loss must end it.
    if session.transactions.has_lost_locks()
        && (session.named_locks.any() || session.table_locks.any())
    {
        session.is_released = true;
        return Err(errors::session_locks_lost());
    }
    // They work while the store is out of reach. EXECUTE leaves it to what it runs.
    let needs_no_store = match tree {
        S::Transaction(_) | S::Kill { .. } | S::Execute { .. } => true,
        S::Show(show) => matches!(show.kind, ShowKind::ProcessList { .. }),
        _ => false,
    };
    if !needs_no_store && session.server.refresh_from_cluster()?.is_some() {
        session.renew_rights();
        session.member.enter(session.resource_group());
        frame.rights = session.rights.clone();
        frame.rights_version = session.rights_version;
    }
    Ok(())
}

/// Puts a parsed statement under its group's limits. It may have to wait for its turn.
pub(crate) fn admit(frame: &Frame, tree: &S) -> Result<()> {
    let oversight = match tree {
        // The statement that it runs is admitted instead.
        S::Execute { .. } => return Ok(()),
        S::Transaction(_) | S::ResourceControl(_) => Oversight::None,
        S::Maintenance(ast::Maintenance::UnlockTables) => Oversight::None,
        S::Kill { connection: ast::Expr::Literal(_), .. } => Oversight::None,
        _ if frame.session.is_internal => Oversight::Background,
        S::AnalyzeTable(_) => Oversight::Rules,
        _ if tree.reads_or_writes_rows() || may_hold_query(tree) => Oversight::Rules,
        _ => Oversight::Limits,
    };
    let hinted = if let S::Explain(explain) = tree { &explain.statement } else { tree };
    for hint in hints_of(hinted) {
        if let ast::Hint::ResourceGroup(group) = hint
            && let Err(error) = follow_group_hint(frame, group)
        {
            frame.cx.warn(error);
        }
    }
    frame.session.member.admit(&frame.cx.ledger, oversight)
}

fn follow_group_hint(frame: &Frame, group: &str) -> Result<()> {
    frame.rights.require_any(CHOOSES_GROUP)?;
    let group = group.to_lowercase();
    frame.session.server.governor.require(&group)?;
    frame.session.member.enter(&group);
    Ok(())
}

/// Applies the runaway rules for the last time. Call it before the statement does what cannot be
/// undone, such as a commit.
pub(crate) fn apply_rules<T>(frame: &Frame, outcome: Result<T>) -> Result<T> {
    frame.session.member.check_rules(&frame.cx.ledger, outcome, || {
        let Some(open) = &frame.session.transaction else { return Counts::default() };
        let written_bytes = open.inner.lock().statement_bytes() as u64;
        let commits = u64::from(written_bytes > 0 && !open.outlasts_statement);
        Counts { written_bytes, commits, ..Counts::default() }
    })
}

fn may_hold_query(tree: &S) -> bool {
    match tree {
        S::Explain(_) | S::Do(_) | S::Set(_) | S::Prepare { .. } => true,
        S::Show(show) => matches!(show.filter, Some(ast::ShowFilter::Where(_))),
        S::Ddl(ddl) => matches!(&**ddl, ast::Ddl::CreateTable(table) if table.query.is_some()),
        _ => false,
    }
}

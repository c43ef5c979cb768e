//! A statement's resource group, and the statements that manage groups and watches.

use reckon_catalog::SystemTable;
use reckon_error::{Error, Kind, Level, Result, wrong_arguments};
use reckon_govern::{Oversight, Pattern, group_in_use};
use reckon_insight::DEFAULT_GROUP;
use reckon_meter::Counts;
use reckon_sql::Digest;
use reckon_sql::ast::{self, ResourceControl, Statement as S, Watched};
use reckon_types::{Completion, DataType, Value};

use crate::access::CHOOSES_GROUP;
use crate::hints::hints_of;
use crate::prepared::Bound;
use crate::statement::Statement;
use crate::{Session, errors, planned};

impl Session {
    /// That of a statement without a hint.
    pub(crate) fn resource_group(&self) -> &str {
        self.chosen_group.as_deref().unwrap_or(self.account_group())
    }

    pub(crate) fn account_group(&self) -> &str {
        self.rights.resource_group.as_deref().unwrap_or(DEFAULT_GROUP)
    }

    /// Puts a parsed statement under its group's limits. It may have to wait for its turn.
    pub(crate) fn admit(&self, statement: &Statement, tree: &S) -> Result<()> {
        let oversight = match tree {
            // The statement that it runs is admitted instead.
            S::Execute { .. } => return Ok(()),
            S::Transaction(_) | S::ResourceControl(_) => Oversight::None,
            S::Maintenance(ast::Maintenance::UnlockTables) => Oversight::None,
            S::Kill { connection: ast::Expr::Literal(_), .. } => Oversight::None,
            _ if self.is_internal => Oversight::Background,
            S::AnalyzeTable(_) => Oversight::Rules,
            _ if tree.reads_or_writes_rows() || may_hold_query(tree) => Oversight::Rules,
            _ => Oversight::Limits,
        };
        let hinted = if let S::Explain(explain) = tree { &explain.statement } else { tree };
        for hint in hints_of(hinted) {
            if let ast::Hint::Call { name, args } = hint
                && name == "RESOURCE_GROUP"
                && let Err(error) = self.follow_group_hint(args)
            {
                statement.cx.warn(error);
            }
        }
        self.member.admit(&statement.cx.ledger, oversight)
    }

    fn follow_group_hint(&self, args: &[String]) -> Result<()> {
        let [group] = args else {
            return Err(errors::unusable_hint("RESOURCE_GROUP", "its arguments are wrong"));
        };
        self.rights.require_any(CHOOSES_GROUP)?;
        let group = group.to_lowercase();
        self.server.governor.require(&group).map(|()| self.member.enter(&group))
    }

    /// Applies the runaway rules to a statement whose writes are not committed yet.
    pub(crate) fn judge(
        &self,
        statement: &Statement,
        outcome: Result<Completion>,
    ) -> Result<Completion> {
        self.member.judge(&statement.cx.ledger, outcome, || {
            let Some(open) = &self.transaction else { return Counts::default() };
            let written_bytes = open.inner.lock().statement_bytes() as u64;
            let commits = u64::from(written_bytes > 0 && !open.outlasts_statement);
            Counts { written_bytes, commits, ..Counts::default() }
        })
    }

    pub(crate) fn control_resources(
        &mut self,
        statement: &mut Statement,
        command: &ResourceControl,
        bound: Option<&Bound>,
    ) -> Result<()> {
        let governor = self.server.governor.clone();
        let (outcome, excused) = match command {
            ResourceControl::Create { name, if_not_exists, options } => {
                self.commit(&statement.cx.ledger)?;
                (governor.create(name, options), if_not_exists.then_some(Kind::Exists))
            }
            ResourceControl::Alter { name, if_exists, options } => {
                self.commit(&statement.cx.ledger)?;
                (governor.alter(name, options), if_exists.then_some(Kind::Missing))
            }
            ResourceControl::Drop { name, if_exists } => {
                self.commit(&statement.cx.ledger)?;
                (self.drop_group(name), if_exists.then_some(Kind::Missing))
            }
            ResourceControl::Set(name) => return self.choose_group(name),
            ResourceControl::ShowCreate(name) => {
                let table = SystemTable::of(vec![(name.clone(), governor.show_create(name)?)])
                    .column("Resource_Group", |(name, _)| name.clone())
                    .typed_column("Create Resource Group", DataType::TEXT, |(_, sql)| sql.clone());
                return self.send_table(statement, table.finish(), None, bound);
            }
            ResourceControl::AddWatch { group, action, subject } => {
                let pattern = self.pattern(statement, subject, bound)?;
                let id = governor.add_watch(group.as_deref(), action.as_ref(), &pattern)?;
                let table = SystemTable::of(vec![id]).column("WATCH_ID", |id| *id);
                return self.send_table(statement, table.finish(), None, bound);
            }
            ResourceControl::RemoveWatch(id) => return governor.remove_watch(*id),
        };
        outcome.or_else(|error: Error| match excused {
            Some(kind) if *error.kind() == kind => {
                statement.cx.warnings.push(Level::Note, error);
                Ok(())
            }
            _ => Err(error),
        })
    }

    /// Its accounts would fall to `default`, and so out of their limits.
    fn drop_group(&self, name: &str) -> Result<()> {
        self.server.accounts.with_member_of(name, |member| match member {
            Some(account) => Err(group_in_use(name, format_args!("the account {account}"))),
            None => self.server.governor.drop_group(name),
        })
    }

    /// An empty name goes back to the account's group.
    fn choose_group(&mut self, name: &str) -> Result<()> {
        let checked = || self.server.governor.require(name).map(|()| name.to_owned());
        self.chosen_group = (!name.is_empty()).then(checked).transpose()?;
        Ok(())
    }

    fn pattern(
        &self,
        statement: &Statement,
        subject: &Watched,
        bound: Option<&Bound>,
    ) -> Result<Pattern> {
        let text = |expr| match self.evaluate(&statement.cx, expr, bound)?.0 {
            Value::Bytes(text) => Ok(text.to_vec()),
            _ => Err(wrong_arguments("QUERY WATCH")),
        };
        let digest = |expr| String::from_utf8_lossy(&text(expr)?).parse::<Digest>();
        let parsed = |expr| {
            let text = text(expr)?;
            let sql = self.variables.character_set_client.encode(&text);
            let parsed = self.parse(&sql, false)?;
            Ok::<_, Error>((self.identify(&sql, Some(&parsed)), parsed))
        };
        Ok(match subject {
            Watched::SqlDigest(expr) => Pattern::similar(digest(expr)?),
            Watched::PlanDigest(expr) => Pattern::plan(digest(expr)?),
            Watched::ExactText(expr) => Pattern::exact(&parsed(expr)?.0),
            Watched::SimilarText(expr) => Pattern::similar(parsed(expr)?.0.digest),
            Watched::PlanOfText(expr) => {
                let (_, parsed) = parsed(expr)?;
                if !parsed.statement.reads_or_writes_rows() || parsed.parameters > 0 {
                    return Err(wrong_arguments("QUERY WATCH: the text has no plan"));
                }
                let plan = self.planning(None).binder(&statement.cx).plan(&parsed.statement)?;
                Pattern::plan(planned::identify(&plan).digest)
            }
        })
    }
}

fn may_hold_query(tree: &S) -> bool {
    match tree {
        S::Explain(_) | S::Do(_) | S::Set(_) | S::Prepare { .. } => true,
        S::Show(show) => matches!(show.filter, Some(ast::ShowFilter::Where(_))),
        S::Ddl(ddl) => matches!(&**ddl, ast::Ddl::CreateTable(table) if table.query.is_some()),
        _ => false,
    }
}

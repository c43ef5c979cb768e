//! SET, and the control of transactions.

use reckon_error::{Result, unsupported};

use super::Parser;
use crate::ast::{Expr, Isolation, Scope, SetItem, Statement, Transaction};
use crate::token::Kind::*;

impl Parser<'_> {
    pub(super) fn set(&mut self) -> Result<Statement> {
        self.expect(SET)?;
        let mut written = self.set_scope()?;
        if self.at(TRANSACTION) && !matches!(self.peek(), Equal | Assign) {
            self.advance();
            return self.set_transaction(written);
        }
        // A scope holds until the next one.
        let mut scope = Scope::Session;
        let mut items = Vec::new();
        loop {
            scope = written.unwrap_or(scope);
            items.push(match written {
                Some(_) => self.named_setting(scope)?,
                None => self.set_item(scope)?,
            });
            if !self.eat(Comma) {
                return Ok(Statement::Set(items));
            }
            written = self.set_scope()?;
        }
    }

    fn set_scope(&mut self) -> Result<Option<Scope>> {
        if self.at(PERSIST_ONLY) {
            return Err(unsupported("SET PERSIST_ONLY"));
        }
        Ok(if self.eat(PERSIST) { Some(Scope::Global) } else { self.scope() })
    }

    pub(super) fn scope(&mut self) -> Option<Scope> {
        self.choice(&[(GLOBAL, Scope::Global), (SESSION, Scope::Session), (LOCAL, Scope::Session)])
    }

    fn set_item(&mut self, scope: Scope) -> Result<SetItem> {
        if self.at(UserVar) {
            let name = self.user_variable()?;
            self.expect_any(&[Equal, Assign])?;
            Ok(SetItem::UserVariable { name, value: self.expr()? })
        } else if self.at(SystemVar) {
            let (scope, name) = self.system_variable()?;
            Ok(SetItem::SystemVariable { scope, name, value: self.setting_value()? })
        } else if self.eat(NAMES) {
            let charset = self.encoding_name_or_default()?;
            let collation = self.after(COLLATE, Self::encoding_name_or_default)?.flatten();
            Ok(SetItem::Names { charset, collation })
        } else if self.eat_charset() {
            self.encoding_name_or_default().map(SetItem::CharacterSet)
        } else {
            self.named_setting(scope)
        }
    }

    fn named_setting(&mut self, scope: Scope) -> Result<SetItem> {
        let mut name = self.name()?;
        if let Some(part) = self.after(Dot, Self::name)? {
            name = format!("{name}.{part}");
        }
        name.make_ascii_lowercase();
        Ok(SetItem::SystemVariable { scope: Some(scope), name, value: self.setting_value()? })
    }

    fn setting_value(&mut self) -> Result<Expr> {
        self.expect_any(&[Equal, Assign])?;
        let word = self.kind();
        if matches!(word, ON | ALL | BINARY | ROW | SYSTEM)
            && matches!(self.peek(), Comma | Semicolon | Eof)
        {
            self.advance();
            return Ok(Expr::string(if word == BINARY { "binary" } else { word.spelling() }));
        }
        Ok(match self.value()? {
            Expr::Column(column) if column.table.is_none() => Expr::string(column.name),
            value => value,
        })
    }

    fn set_transaction(&mut self, scope: Option<Scope>) -> Result<Statement> {
        let mut isolation = None;
        let mut read_only = None;
        self.list(|p| {
            if isolation.is_none() && p.eat_phrase(&[ISOLATION, LEVEL])? {
                isolation = Some(p.isolation()?);
            } else if read_only.is_none() {
                read_only = Some(p.read_only()?);
            } else {
                return Err(p.unexpected());
            }
            Ok(())
        })?;
        Ok(Statement::SetTransaction { scope, isolation, read_only })
    }

    fn isolation(&mut self) -> Result<Isolation> {
        if self.eat_phrase(&[REPEATABLE, READ])? {
            Ok(Isolation::RepeatableRead)
        } else if self.eat(READ) {
            self.expect_choice(&[
                (COMMITTED, Isolation::ReadCommitted),
                (UNCOMMITTED, Isolation::ReadUncommitted),
            ])
        } else {
            self.expect(SERIALIZABLE).map(|()| Isolation::Serializable)
        }
    }

    fn read_only(&mut self) -> Result<bool> {
        self.expect(READ)?;
        self.expect_choice(&[(ONLY, true), (WRITE, false)])
    }

    pub(super) fn at_transaction(&self) -> bool {
        matches!(self.kind(), BEGIN | COMMIT | ROLLBACK | SAVEPOINT | RELEASE)
            || (self.at(START) && self.peek() == TRANSACTION)
    }

    pub(super) fn transaction(&mut self) -> Result<Transaction> {
        if self.eat_phrase(&[START, TRANSACTION])? {
            return self.start_transaction();
        }
        if self.eat(SAVEPOINT) {
            return self.name().map(Transaction::Savepoint);
        }
        if self.eat_phrase(&[RELEASE, SAVEPOINT])? {
            return self.name().map(Transaction::Release);
        }
        let verb = self.kind();
        self.advance();
        self.eat(WORK);
        if verb == BEGIN {
            return Ok(Transaction::Begin { consistent_snapshot: false, read_only: None });
        }
        if verb == ROLLBACK && self.eat(TO) {
            if self.peek().is_name() {
                self.eat(SAVEPOINT);
            }
            return self.name().map(Transaction::RollbackTo);
        }
        let mut chain = false;
        if self.eat(AND) {
            chain = !self.eat(NO);
            self.expect(CHAIN)?;
        }
        let release = !self.eat_phrase(&[NO, RELEASE])? && !chain && self.eat(RELEASE);
        Ok(match verb {
            COMMIT => Transaction::Commit { chain, release },
            _ => Transaction::Rollback { chain, release },
        })
    }

    fn start_transaction(&mut self) -> Result<Transaction> {
        let mut consistent_snapshot = false;
        let mut read_only = None;
        if !self.at_end() {
            self.list(|p| {
                if p.eat_phrase(&[WITH, CONSISTENT, SNAPSHOT])? {
                    consistent_snapshot = true;
                    return Ok(());
                }
                let mode = p.read_only()?;
                if *read_only.get_or_insert(mode) == mode { Ok(()) } else { Err(p.unexpected()) }
            })?;
        }
        Ok(Transaction::Begin { consistent_snapshot, read_only })
    }
}

//! The elements of a table: columns, indexes and constraints.

use reckon_error::{Result, unsupported};

use super::Parser;
use super::cursor::lossy;
use crate::ast::{
    Check, ColumnDef, ColumnDefault, Constraint, Expr, ForeignKey, Generated, IndexDef, IndexKind,
    KeyPart, ReferenceAction, SourceExpr, TypeKind, TypeName,
};
use crate::token::Kind::*;

impl Parser<'_> {
    /// Constraints written on the column go to `constraints`.
    pub(super) fn column_def(&mut self, constraints: &mut Vec<Constraint>) -> Result<ColumnDef> {
        let name = self.name()?;
        let serial = self.eat(SERIAL);
        let data_type = match serial {
            true => TypeName { unsigned: true, ..TypeName::new(TypeKind::BigInt) },
            false => self.column_type(&name)?,
        };
        let mut column = ColumnDef {
            name,
            data_type,
            nullable: serial.then_some(false),
            default: None,
            on_update_now: None,
            auto_increment: serial,
            generated: None,
            invisible: false,
            comment: None,
        };
        let mut primary = false;
        let mut unique = serial;
        loop {
            if self.eat_phrase(&[PRIMARY, KEY])? || self.eat(KEY) {
                primary = true;
            } else if self.eat(UNIQUE) {
                self.eat(KEY);
                unique = true;
            } else if self.eat_phrase(&[SERIAL, DEFAULT, VALUE])? {
                column.nullable = Some(false);
                column.auto_increment = true;
                unique = true;
            } else if matches!(self.kind(), CONSTRAINT | CHECK) {
                let name = self.after(CONSTRAINT, Self::optional_name)?.flatten();
                constraints.push(self.check(name, Some(column.name.clone()))?);
            } else if !self.column_attribute(&mut column)? {
                break;
            }
        }
        // Written on the column, the key makes DEFAULT NULL a wrong default and not a wish for NULLs.
        if primary && column.says_null() {
            column.nullable.get_or_insert(false);
        }
        // As in MySQL 8.4, REFERENCES on a column is read and makes no foreign key.
        if self.at(REFERENCES) {
            self.references(None, None, Vec::new())?;
        }
        let kinds = [(primary, IndexKind::Primary), (unique, IndexKind::Unique)];
        for (_, kind) in kinds.into_iter().filter(|(wanted, _)| *wanted) {
            let part = KeyPart::of_column(column.name.clone());
            constraints.push(Constraint::Index(index(kind, None, vec![part])));
        }
        Ok(column)
    }

    /// False if there is none here.
    fn column_attribute(&mut self, column: &mut ColumnDef) -> Result<bool> {
        if self.eat(NULL) {
            column.nullable = Some(true);
        } else if self.eat(NOT) {
            if !self.eat_word("SECONDARY") {
                self.expect(NULL)?;
                column.nullable = Some(false);
            }
        } else if self.at_word("SRID") {
            return Err(unsupported("SRID"));
        } else if self.eat(DEFAULT) {
            column.default = Some(self.column_default()?);
        } else if self.eat_phrase(&[ON, UPDATE])? {
            column.on_update_now = Some(self.now()?);
        } else if self.eat(AUTO_INCREMENT) {
            column.auto_increment = true;
        } else if self.eat(COMMENT) {
            column.comment = Some(self.text_string()?);
        } else if self.eat(COLLATE) {
            column.data_type.encoding.collation = Some(self.encoding_name()?);
        } else if self.eat_phrase(&[GENERATED, ALWAYS, AS])? || self.eat(AS) {
            let expr = self.source_expr()?;
            let stored = self.choice(&[(STORED, true), (VIRTUAL, false)]).unwrap_or(false);
            column.generated = Some(Generated { expr, stored });
        } else if let Some(visible) = self.visibility() {
            column.invisible = !visible;
        } else if self.eat(COLUMN_FORMAT) {
            self.expect_any(&[FIXED, DYNAMIC, DEFAULT])?;
        } else if self.eat(STORAGE) {
            self.expect_any(&[DISK, MEMORY, DEFAULT])?;
        } else if self.eat_any(&[ENGINE_ATTRIBUTE, SECONDARY_ENGINE_ATTRIBUTE]) {
            self.skip_option_value()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn visibility(&mut self) -> Option<bool> {
        self.choice(&[(VISIBLE, true), (INVISIBLE, false)])
    }

    pub(super) fn column_default(&mut self) -> Result<ColumnDefault> {
        if self.at(Open) {
            return self.source_expr().map(ColumnDefault::Expr);
        }
        let start = self.token.start;
        let negative = self.choice(&[(Minus, true), (Plus, false)]);
        if negative.is_some() && !matches!(self.kind(), Integer | Fraction | Scientific) {
            return Err(self.unexpected());
        }
        let Some(literal) = self.literal()? else { return self.now().map(ColumnDefault::Now) };
        let mut expr = Expr::Literal(literal);
        if negative == Some(true) {
            expr = Expr::call("-", vec![expr]);
        }
        Ok(ColumnDefault::Literal(SourceExpr { expr, text: lossy(self.text_since(start)) }))
    }

    /// `CURRENT_TIMESTAMP` or a synonym. Returns its fractional digits.
    fn now(&mut self) -> Result<u8> {
        self.expect_any(&[CURRENT_TIMESTAMP, NOW, LOCALTIME, LOCALTIMESTAMP])?;
        if self.eat_pair(Open, Close) {
            return Ok(0);
        }
        Ok(self.optional_length()?.unwrap_or(0).try_into().unwrap_or(u8::MAX))
    }

    /// `(expr)`, which the catalog will store, and so may hold no parameter.
    fn source_expr(&mut self) -> Result<SourceExpr> {
        self.parenthesized(|p| {
            let start = p.previous_end;
            let parameters = p.parameters;
            let expr = p.expr()?;
            if p.parameters > parameters {
                return Err(unsupported("parameters in a table's definition"));
            }
            Ok(SourceExpr { expr, text: lossy(p.sql[start..p.token.start].trim_ascii()) })
        })
    }

    pub(super) fn at_constraint(&self) -> bool {
        matches!(
            self.kind(),
            CONSTRAINT | PRIMARY | UNIQUE | KEY | INDEX | FOREIGN | CHECK | FULLTEXT | SPATIAL
        )
    }

    pub(super) fn constraint(&mut self) -> Result<Constraint> {
        if matches!(self.kind(), FULLTEXT | SPATIAL) {
            return Err(unsupported(format_args!("{} INDEX", self.kind().spelling())));
        }
        if self.eat_any(&[KEY, INDEX]) {
            return self.index_def(IndexKind::Plain, None);
        }
        let name = self.after(CONSTRAINT, Self::optional_name)?.flatten();
        if self.eat_phrase(&[PRIMARY, KEY])? {
            self.index_def(IndexKind::Primary, name)
        } else if self.eat(UNIQUE) {
            self.eat_any(&[KEY, INDEX]);
            self.index_def(IndexKind::Unique, name)
        } else if self.eat_phrase(&[FOREIGN, KEY])? {
            let index_name = self.optional_name()?;
            let columns = self.names()?;
            self.references(name, index_name, columns).map(Constraint::ForeignKey)
        } else {
            self.check(name, None)
        }
    }

    fn index_def(&mut self, kind: IndexKind, constraint: Option<String>) -> Result<Constraint> {
        let name = self.optional_name()?.or(constraint);
        let names_btree = self.index_type()?;
        self.index_body(kind, name, names_btree)
    }

    /// The key parts, and the options after them.
    pub(super) fn index_body(
        &mut self,
        kind: IndexKind,
        name: Option<String>,
        names_btree: Option<bool>,
    ) -> Result<Constraint> {
        let mut index = index(kind, name, self.parenthesized(|p| p.list(Self::key_part))?);
        index.names_btree = names_btree == Some(true);
        loop {
            if self.eat(COMMENT) {
                index.comment = Some(self.text_string()?);
            } else if let Some(visible) = self.visibility() {
                index.invisible = !visible;
            } else if self.eat_any(&[KEY_BLOCK_SIZE, ENGINE_ATTRIBUTE, SECONDARY_ENGINE_ATTRIBUTE])
            {
                self.skip_option_value()?;
            } else if let Some(names_btree) = self.index_type()? {
                index.names_btree = names_btree;
            } else {
                return Ok(Constraint::Index(index));
            }
        }
    }

    /// `USING BTREE`, which is true, or `USING HASH`.
    pub(super) fn index_type(&mut self) -> Result<Option<bool>> {
        let found = self.eat_any(&[USING, TYPE]);
        if found && self.at_word("RTREE") {
            return Err(unsupported("RTREE indexes"));
        }
        found.then(|| self.expect_choice(&[(BTREE, true), (HASH, false)])).transpose()
    }

    fn key_part(&mut self) -> Result<KeyPart> {
        let (column, expr, prefix) = match self.at(Open) {
            true => (String::new(), Some(self.source_expr()?.expr), None),
            false => (self.name()?, None, self.optional_length()?),
        };
        Ok(KeyPart { column, expr, prefix, descending: self.descending() })
    }

    fn check(&mut self, name: Option<String>, column: Option<String>) -> Result<Constraint> {
        self.expect(CHECK)?;
        let expr = self.source_expr()?.expr;
        let enforced = self.enforcement().unwrap_or(true);
        Ok(Constraint::Check(Check { name, expr, enforced, column }))
    }

    pub(super) fn enforcement(&mut self) -> Option<bool> {
        if self.eat_pair(NOT, ENFORCED) { Some(false) } else { self.eat(ENFORCED).then_some(true) }
    }

    fn references(
        &mut self,
        name: Option<String>,
        index_name: Option<String>,
        columns: Vec<String>,
    ) -> Result<ForeignKey> {
        self.expect(REFERENCES)?;
        let parent = self.table_name()?;
        let parent_columns = self.optional_names()?;
        self.after(MATCH, Self::name)?;
        let mut on_delete = ReferenceAction::NoAction;
        let mut on_update = ReferenceAction::NoAction;
        while self.eat(ON) {
            let is_delete = self.expect_choice(&[(DELETE, true), (UPDATE, false)])?;
            let event = if is_delete { &mut on_delete } else { &mut on_update };
            *event = self.reference_action()?;
        }
        Ok(ForeignKey { name, index_name, columns, parent, parent_columns, on_delete, on_update })
    }

    fn reference_action(&mut self) -> Result<ReferenceAction> {
        use ReferenceAction::*;
        if self.eat_phrase(&[NO, ACTION])? {
            Ok(NoAction)
        } else if self.eat(SET) {
            self.expect_choice(&[(NULL, SetNull), (DEFAULT, SetDefault)])
        } else {
            self.expect_choice(&[(RESTRICT, Restrict), (CASCADE, Cascade)])
        }
    }
}

fn index(kind: IndexKind, name: Option<String>, parts: Vec<KeyPart>) -> IndexDef {
    IndexDef { kind, name, parts, invisible: false, names_btree: false, comment: None }
}

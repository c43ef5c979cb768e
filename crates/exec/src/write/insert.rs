use reckon_error::Result;
use reckon_expr::Expr;
use reckon_plan::{Insert, InsertRows};
use reckon_types::{Batch, Column, ColumnBuilder, DataType, Value};

use super::Written;
use super::assign::Assigner;
use super::auto_increment::AutoIncrement;
use super::writer::Writer;
use crate::Execution;

struct Inserter<'a> {
    plan: &'a Insert,
    assigner: Assigner<'a>,
    /// A row before the statement's values go in. It is empty until there is a row to insert.
    defaults: Vec<Value>,
    auto_increment: Option<AutoIncrement>,
    writer: Writer<'a>,
    written: Written,
}

impl Execution {
    pub fn insert(&self, plan: &Insert) -> Result<Written> {
        let table = &*plan.table;
        let refuses_null = matches!(&plan.rows, InsertRows::Values(rows) if rows.len() == 1);
        let assigner = Assigner { table, cx: &self.cx, generates_ids: true, refuses_null };
        let (auto_increment, writer) = (AutoIncrement::of(table, self)?, Writer::new(self, table));
        let mut inserter = Inserter {
            plan,
            assigner,
            defaults: Vec::new(),
            auto_increment,
            writer,
            written: Written::default(),
        };
        match &plan.rows {
            InsertRows::Values(rows) => {
                for rows in rows.chunks(self.cx.batch_rows) {
                    self.cx.check()?;
                    inserter.insert_values(rows)?;
                }
            }
            InsertRows::Query { source, types } => {
                let mut source = self.build(source)?;
                while let Some(batch) = source.next(&self.cx)? {
                    inserter.insert_batch(batch, types)?;
                }
            }
        }
        Ok(inserter.written)
    }
}

impl Inserter<'_> {
    /// A column that has no default is an error, or one warning, only if a row lacks it.
    fn find_defaults(&mut self) -> Result<()> {
        let (Self { plan, assigner, .. }, columns) = (&*self, &self.plan.table.columns);
        let default = |position| match plan.columns.contains(&position) {
            true => Ok(assigner
                .declared_default(position)?
                .unwrap_or_else(|| columns[position].data_type.zero())),
            false => assigner.default(position),
        };
        if self.defaults.is_empty() {
            self.defaults = (0..columns.len()).map(default).collect::<Result<_>>()?;
        }
        Ok(())
    }

    fn insert_values(&mut self, rows: &[Vec<Option<Expr>>]) -> Result<()> {
        self.find_defaults()?;
        let builder =
            |column: &reckon_catalog::Column| ColumnBuilder::new(&column.data_type, rows.len());
        let mut builders: Vec<ColumnBuilder> =
            self.plan.table.columns.iter().map(builder).collect();
        let mut good_rows = 0;
        let evaluated =
            rows.iter().zip(self.written.added + 1..).try_for_each(|(exprs, number)| {
                let row = self.evaluate(exprs, number)?;
                builders.iter_mut().zip(&row).for_each(|(builder, value)| builder.push(value));
                good_rows += 1;
                Ok(())
            });
        // A repeated key in an earlier row is the error that MySQL meets first.
        if good_rows > 0 {
            self.store(builders.into_iter().map(ColumnBuilder::finish).collect(), good_rows)?;
        }
        evaluated
    }

    fn evaluate(&self, exprs: &[Option<Expr>], number: u64) -> Result<Vec<Value>> {
        let mut row = self.defaults.clone();
        for (expr, &position) in exprs.iter().zip(&self.plan.columns) {
            row[position] = match expr {
                Some(expr) => {
                    let value = expr.eval_row(&row, self.assigner.cx)?;
                    self.assigner.value(position, &value, &expr.data_type, number)?
                }
                None => self.assigner.default(position)?,
            };
        }
        Ok(row)
    }

    fn insert_batch(&mut self, batch: Batch, types: &[DataType]) -> Result<()> {
        self.find_defaults()?;
        let column = |(position, column): (usize, &reckon_catalog::Column)| match self
            .plan
            .columns
            .iter()
            .position(|target| *target == position)
        {
            Some(given) => self.assigner.column(
                position,
                batch.column(given).clone(),
                &types[given],
                self.written.added + 1,
            ),
            None => Ok(Column::repeat(&self.defaults[position], &column.data_type, batch.len())),
        };
        let columns =
            self.plan.table.columns.iter().enumerate().map(column).collect::<Result<_>>()?;
        self.store(columns, batch.len())
    }

    fn store(&mut self, mut columns: Vec<Column>, rows: usize) -> Result<()> {
        if let Some(auto_increment) = &self.auto_increment {
            let ids = &mut columns[auto_increment.position];
            *ids = auto_increment.fill(ids, &mut self.written)?;
        }
        let stored = columns
            .into_iter()
            .enumerate()
            .map(|(position, column)| self.assigner.stored(position, column));
        self.writer.insert(&Batch::new(stored.collect(), rows))?;
        self.written.added += rows as u64;
        Ok(())
    }
}

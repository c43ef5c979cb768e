//! CREATE, ALTER and DROP DATABASE.

use reckon_catalog::Schema;
use reckon_error::Result;
use reckon_sql::ast::Encoding;

use crate::statement::check_changeable;
use crate::{Ddl, Done, errors};

impl Ddl<'_> {
    pub(crate) fn create_database(
        &self,
        name: &str,
        if_not_exists: bool,
        encoding: &Encoding,
    ) -> Result<Done> {
        check_changeable(name)?;
        let collation = self.collation(encoding)?.unwrap_or(self.server_collation);
        let existed = self.catalog.change(|edit| {
            let exists = edit.schema().database(name).is_some();
            if !exists {
                edit.put_database(name, collation);
            }
            Ok(exists)
        })?;
        match (existed, if_not_exists) {
            (true, false) => return Err(errors::database_exists(name)),
            (true, true) => self.note(errors::database_exists(name)),
            (false, _) => {}
        }
        Ok(Done { affected_rows: 1, ..Done::default() })
    }

    pub(crate) fn alter_database(&self, name: &str, encoding: &Encoding) -> Result<Done> {
        check_changeable(name)?;
        let collation = self.collation(encoding)?;
        self.catalog.change(|edit| {
            let database = edit.schema().database(name);
            let old = database.ok_or_else(|| errors::no_database_to_alter(name))?.collation;
            edit.put_database(name, collation.unwrap_or(old));
            Ok(())
        })?;
        Ok(Done { affected_rows: 1, ..Done::default() })
    }

    pub(crate) fn drop_database(&self, name: &str, if_exists: bool) -> Result<Done> {
        check_changeable(name)?;
        let tables = |schema: &Schema| -> Option<Vec<_>> {
            Some(schema.database(name)?.tables().cloned().collect())
        };
        let (dropped, views) = self.change_locked(
            |schema| tables(schema).unwrap_or_default(),
            |edit| {
                let dropped = tables(edit.schema());
                let views = edit.schema().database(name).map_or(0, |it| it.views().count());
                edit.drop_database(name);
                for table in dropped.iter().flatten() {
                    self.check_unreferenced(edit.schema(), table)?;
                }
                Ok((dropped, views))
            },
        )?;
        match (&dropped, if_exists) {
            (None, false) => return Err(errors::no_database_to_drop(name)),
            (None, true) => self.note(errors::no_database_to_drop(name)),
            (Some(_), _) => {}
        }
        let dropped: Vec<_> = dropped.iter().flatten().map(|table| table.storage()).collect();
        Ok(Done { affected_rows: (dropped.len() + views) as u64, dropped, ..Done::default() })
    }
}

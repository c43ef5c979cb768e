//! OPTIMIZE TABLE, and FLUSH of anything but tables.

use reckon_error::Result;

use super::Parser;
use crate::ast::Statement;
use crate::token::Kind::*;

impl Parser<'_> {
    pub(super) fn flush(&mut self) -> Result<Statement> {
        self.expect(FLUSH)?;
        self.eat_any(&[NO_WRITE_TO_BINLOG, LOCAL]);
        Ok(Statement::Flush { privileges: self.list(Self::flush_option)?.contains(&true) })
    }

    /// Returns whether it is PRIVILEGES.
    fn flush_option(&mut self) -> Result<bool> {
        if self.one_of(&["BINARY", "ENGINE", "ERROR", "GENERAL", "RELAY", "SLOW"]).is_some() {
            return self.expect(LOGS).map(|()| false);
        }
        let options = ["LOGS", "OPTIMIZER_COSTS", "PRIVILEGES", "STATUS", "USER_RESOURCES"];
        Ok(self.expect_one_of(&options)? == "PRIVILEGES")
    }

    pub(super) fn optimize_table(&mut self) -> Result<Statement> {
        self.expect(OPTIMIZE)?;
        self.eat_any(&[NO_WRITE_TO_BINLOG, LOCAL]);
        self.expect_any(&[TABLE, TABLES])?;
        self.list(Self::table_name).map(Statement::OptimizeTable)
    }
}

//! KILL

use reckon_error::Result;
use reckon_sql::ast::{self, Privileges};
use reckon_types::convert;

use crate::frame::Frame;
use crate::{errors, planning};

pub(crate) fn run(frame: &Frame, connection: &ast::Expr, query_only: bool) -> Result<()> {
    let (value, data_type) = planning::evaluate(frame, connection)?;
    let id = if value.is_null() { 0 } else { convert::to_uint(&value, &data_type).0 };
    let unknown = || errors::unknown_thread(id);
    let id = u32::try_from(id).map_err(|_| unknown())?;
    authorize(frame, id)?;
    if !frame.session.server.insight.kill_anywhere(id, query_only)? {
        return Err(unknown());
    }
    frame.cx.check()
}

/// Anyone may end their own user's connections. There may be no connection `id`.
fn authorize(frame: &Frame, id: u32) -> Result<()> {
    let server = &frame.session.server;
    let rights = &frame.rights;
    let user = server.insight.latest_statement_anywhere(id)?.map(|latest| latest.user);
    let Some(user) = user.filter(|user| *user != rights.client.user) else { return Ok(()) };
    if !rights.has_any(Privileges::SUPER | Privileges::CONNECTION_ADMIN)
        || (server.accounts.is_system_user(&user) && !rights.has_any(Privileges::SYSTEM_USER))
    {
        return Err(errors::not_owner(id));
    }
    Ok(())
}

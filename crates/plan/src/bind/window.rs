//! Window functions. Calls over the same partitioning and order share one pass.

use reckon_catalog::same_name;
use reckon_error::{Result, unsupported};
use reckon_expr::Expr;
use reckon_operators::{Bound, Frame, Units, Window, WindowCall};
use reckon_sql::ast;

use super::Binder;
use super::scope::{Block, Clause};
use crate::columns::Origin;
use crate::errors;

impl Binder<'_> {
    pub(super) fn window_call(
        &mut self,
        block: &mut Block,
        clause: Clause,
        function: &ast::Function,
        spec: &ast::WindowSpec,
    ) -> Result<Expr> {
        if !clause.allows_windows() {
            return Err(errors::misplaced_window_function(function.name.to_lowercase()));
        }
        if function.distinct {
            return Err(unsupported("<window function>(DISTINCT ..)"));
        }
        let spec = inherit(spec, block.named_windows, 0)?;
        let partition_by = self.exprs(block, Clause::Window, &spec.partition_by)?;
        let order_by = self.sort_keys(block, Clause::Window, &spec.order_by)?;
        let args = self.exprs(block, Clause::Window, &function.args)?;
        let frame = spec.frame.map(|frame| self.frame(&frame)).transpose()?;
        let call =
            WindowCall::new(&function.name, args, frame, &order_by, &self.settings.expressions)?;

        let id = self.columns.add(call.data_type().clone(), call.nullable(), Origin::Computed);
        let same =
            |window: &Window| window.partition_by == partition_by && window.order_by == order_by;
        match block.windows.iter_mut().find(|(window, _)| same(window)) {
            Some((window, defines)) => {
                window.calls.push(call);
                defines.push(id);
            }
            None => {
                block.windows.push((Window { partition_by, order_by, calls: vec![call] }, vec![id]))
            }
        }
        Ok(self.columns.reference(id))
    }

    fn frame(&mut self, frame: &ast::Frame) -> Result<Frame> {
        let mut offset = |offset: &ast::FrameOffset| match offset.unit {
            Some(_) => Err(unsupported("INTERVAL in a window frame")),
            None => self.expr(&mut Block::default(), Clause::Value, &offset.amount),
        };
        let mut bound = |bound: &ast::FrameBound| -> Result<Bound> {
            Ok(match bound {
                ast::FrameBound::UnboundedPreceding => Bound::UnboundedPreceding,
                ast::FrameBound::Preceding(amount) => Bound::Preceding(offset(amount)?),
                ast::FrameBound::CurrentRow => Bound::CurrentRow,
                ast::FrameBound::Following(amount) => Bound::Following(offset(amount)?),
                ast::FrameBound::UnboundedFollowing => Bound::UnboundedFollowing,
            })
        };
        let units = if frame.units == ast::FrameUnits::Rows { Units::Rows } else { Units::Range };
        Ok(Frame { units, start: bound(&frame.start)?, end: bound(&frame.end)? })
    }
}

/// `spec` with what it takes from the named window that it builds on.
fn inherit(
    spec: &ast::WindowSpec,
    named: &[(String, ast::WindowSpec)],
    depth: usize,
) -> Result<ast::WindowSpec> {
    let Some(name) = &spec.base else { return Ok(spec.clone()) };
    let (_, base) = named
        .iter()
        .find(|(other, _)| same_name(other, name))
        .ok_or_else(|| errors::unknown_window(name))?;
    // MySQL allows 127 windows, so a longer chain can only be a cycle.
    if depth > named.len().min(127) {
        return Err(errors::window_cycle());
    }
    let mut merged = inherit(base, named, depth + 1)?;
    if !spec.partition_by.is_empty() {
        return Err(errors::window_repartitioned());
    }
    if merged.frame.is_some() && (spec.frame.is_some() || !spec.order_by.is_empty()) {
        return Err(errors::window_with_frame_inherited(name));
    }
    if !merged.order_by.is_empty() && !spec.order_by.is_empty() {
        return Err(errors::window_reordered(name));
    }
    merged.order_by.extend(spec.order_by.iter().cloned());
    merged.frame = merged.frame.or_else(|| spec.frame.clone());
    Ok(merged)
}

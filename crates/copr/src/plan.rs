use std::sync::Arc;

use reckon_catalog::Decoder;
use reckon_operators::Step;
use reckon_store::Direction;

/// The part of a plan that runs beside the data: a scan, then steps over its rows.
///
/// The steps run afresh on every page, so each must be one whose results the root can combine:
/// a filter, a projection, a partial aggregate, a top-N or a limit.
#[derive(Clone)]
pub struct PushedPlan {
    pub decoder: Arc<Decoder>,
    pub direction: Direction,
    pub steps: Vec<Arc<Step>>,
}

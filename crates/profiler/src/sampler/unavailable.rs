//! Stands in for the sampler on systems that have none.

use std::time::Duration;

use crate::Unavailable;
use crate::label::Tag;
use crate::symbols::Image;

pub(crate) enum Sampler {}

pub(crate) enum Registration {}

impl Sampler {
    pub(crate) fn start(_period: Duration) -> Result<Sampler, Unavailable> {
        Err(Unavailable::Platform)
    }

    pub(crate) fn register_thread(&self) -> Registration {
        match *self {}
    }

    pub(crate) fn adopt_threads(&self) {}

    pub(crate) fn set_paused(&self, _paused: bool) {}

    pub(crate) fn is_paused(&self) -> bool {
        match *self {}
    }

    pub(crate) fn images(&self) -> &'static [Image] {
        match *self {}
    }

    pub(crate) fn take_samples(&self, _visit: impl FnMut(Tag, u64, &[u64])) -> u64 {
        match *self {}
    }
}

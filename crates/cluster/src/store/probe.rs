//! Asks every shard that has blocks whether it is there. The heartbeat meets only the primary shard.

use std::sync::Arc;
use std::time::Duration;

use mongodb::bson::doc;
use reckon_error::{Result, internal};
use reckon_meter::{NextRound, Worker};

use super::BLOCKS;
use crate::engine::{Engine, THREAD_NAME, find, with};
use crate::pulse::Pulse;

const PAUSE: Duration = Duration::from_secs(1);

pub(super) struct ShardProbe {
    engine: Arc<Engine>,
    pulse: Pulse,
    worker: Worker,
}

impl ShardProbe {
    pub(super) fn start(engine: Arc<Engine>) -> Result<Arc<Self>> {
        let worker = Worker::new(THREAD_NAME, THREAD_NAME);
        let probe = Arc::new(Self { engine, pulse: Pulse::new(), worker });
        probe.worker.start_on(&probe, NextRound::Now, |it| it.ask()).map_err(internal)?;
        Ok(probe)
    }

    pub(super) fn problem(&self) -> Option<String> {
        self.pulse.problem(|| self.engine.silence("a shard does not answer"))
    }

    fn ask(&self) -> NextRound {
        // To sort, mongos needs each shard's first key.
        let options = doc! { "sort": { "_id": 1 }, "projection": { "_id": 1 } };
        match self.engine.run(with(find(BLOCKS, doc! {}, 1), options)) {
            Ok(_) => self.pulse.succeed(),
            Err(failure) => self.pulse.fail(self.engine.error(failure).message()),
        }
        NextRound::After(PAUSE)
    }
}

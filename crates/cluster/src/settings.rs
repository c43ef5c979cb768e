//! Sets up a new database, and keeps the one document that describes it.

use mongodb::bson::doc;
use reckon_error::{Result, internal};
use serde::Deserialize;

use crate::engine::{
    Attempt, Engine, Failure, code, documents, find, modified, modify, parsed, with,
};
use crate::store::{BLOCKS, PIECES, first_block};
use crate::transport::Credentials;
use crate::{errors, heads, members};

/// Of the collections and their documents. `docs/formats.md` describes them.
const FORMAT: i32 = 1;
const SETTINGS: &str = "settings";
const COLLECTIONS: [&str; 5] = [BLOCKS, PIECES, heads::HEADS, members::NODES, SETTINGS];

#[derive(Deserialize)]
pub(crate) struct Settings {
    pub(crate) credentials: Credentials,
    #[serde(rename = "half_filled")]
    pub(crate) is_half_filled: bool,
}

impl Settings {
    /// Every step of setting up can be repeated, so nodes may start together or stop halfway.
    pub(crate) fn open(engine: &Engine) -> Result<Self> {
        engine.retry(None, || {
            let reply = engine.run(find(SETTINGS, doc! { "_id": SETTINGS }, 1))?;
            let format = documents(&reply)?.first().map(|it| it.get_i32("format")).transpose()?;
            if let Some(newer) = format.filter(|format| *format > FORMAT) {
                let reason =
                    format!("it is in format {newer}, and this version reads up to {FORMAT}");
                return Err(errors::unusable(&engine.url, reason).into());
            }
            parsed(&reply)?.pop().map_or_else(|| Self::create(engine), Ok)
        })
    }

    pub(crate) fn set_half_filled(engine: &Engine, is_half_filled: bool) -> Result<()> {
        let update = doc! { "$set": { "half_filled": is_half_filled } };
        let command = modify(SETTINGS, doc! { "_id": SETTINGS }, update);
        engine.retry(None, || engine.run(command.clone()).map(drop))
    }

    fn create(engine: &Engine) -> Attempt<Self> {
        let listed = engine.run(doc! { "listCollections": 1, "nameOnly": true })?;
        for collection in documents(&listed)? {
            let name = collection.get_str("name")?;
            if !COLLECTIONS.contains(&name) && !name.starts_with("system.") {
                let reason =
                    format!("the database is another program's, with its collection `{name}`");
                return Err(errors::unusable(&engine.url, reason).into());
            }
        }
        // A transaction cannot make a collection, and a snapshot cannot read one younger than itself.
        for name in COLLECTIONS {
            match engine.run(doc! { "create": name, "writeConcern": { "w": "majority" } }) {
                Err(failure) if !failure.is(code::NAMESPACE_EXISTS) => return Err(failure),
                _ => {}
            }
        }
        for name in [BLOCKS, PIECES].into_iter().filter(|_| engine.is_sharded) {
            let name = format!("{}.{name}", engine.url.database);
            match engine.run_as_admin(doc! { "shardCollection": name, "key": { "_id": 1 } }) {
                Err(Failure::Unauthorized(_)) => {
                    let reason = "MongoDB does not let it shard the collections";
                    return Err(engine.missing_role("enableSharding", reason).into());
                }
                outcome => outcome?,
            };
        }
        let insert_once = |collection, id, fields| {
            let command = modify(collection, doc! { "_id": id }, doc! { "$setOnInsert": fields });
            engine.run(with(command, doc! { "upsert": true }))
        };
        insert_once(BLOCKS, "", first_block())?;
        let Credentials { certificate, key } = Credentials::new()?;
        let credentials = doc! { "certificate": certificate, "key": key };
        let fields = doc! { "format": FORMAT, "credentials": credentials, "half_filled": false };
        let settings = modified(&insert_once(SETTINGS, SETTINGS, fields)?)?;
        Ok(settings.ok_or_else(|| internal("the settings were not stored"))?)
    }
}

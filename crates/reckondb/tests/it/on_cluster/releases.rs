//! The collections that released nodes have stored still open. See `tests/releases/README.md`.

use std::path::Path;

use mongodb::bson::{Document, doc};
use tempfile::TempDir;

use super::Mongo;
use crate::releases::{check_answers, check_folder, start_in_the_past, unpack};

/// Fills the database from a folder that has a file of BSON for each collection.
fn restore(mongo: &Mongo, folder: &Path) {
    let client = mongodb::sync::Client::with_uri_str(mongo.url()).unwrap();
    for name in ["blocks", "pieces"] {
        let collection = format!("{}.{name}", mongo.database);
        mongo.admin(doc! { "shardCollection": collection, "key": { "_id": 1 } });
    }
    for file in folder.read_dir().unwrap() {
        let path = file.unwrap().path();
        let bytes = std::fs::read(&path).unwrap();
        let mut unread = &bytes[..];
        let mut documents = Vec::new();
        while !unread.is_empty() {
            documents.push(Document::from_reader(&mut unread).unwrap());
        }
        let name = path.file_stem().unwrap().to_str().unwrap();
        client.database(&mongo.database).collection(name).insert_many(documents).run().unwrap();
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn the_collections_of_format_1_open_whole() {
    let mongo = Mongo::shared();
    restore(&mongo, unpack("format-1/cluster.tar.gz").path());
    let backups = TempDir::new().unwrap();
    let node = start_in_the_past(&[
        ("RECKONDB_STORE", &mongo.url()),
        ("RECKONDB_PEER_PORT", "0"),
        ("RECKONDB_BACKUP_DIR", backups.path().to_str().unwrap()),
    ]);
    check_answers(&node, "format-1/cluster.answers");

    // A backup reads every key, and is a folder that `reckondb check` can open.
    node.connect().run("BACKUP DATABASE * TO 'all'");
    assert!(check_folder(&backups.path().join("all")).contains("is sound; tables: 13"));
}

//! `reckondb migrate`, and the way back through a backup.

use std::process::Output;

use mongodb::bson::doc;
use tempfile::TempDir;

use super::refusals::refusal;
use super::{Mongo, fill, run_at};
use crate::harness::{Server, reckondb};

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_folder_moves_into_a_cluster_and_back() {
    let (mongo, mut embedded, backups) =
        (Mongo::shared(), Server::start(), TempDir::new().unwrap());
    let mut client = embedded.connect();
    fill(&mut client, 3);
    client.run(
        "CREATE TABLE b (id INT AUTO_INCREMENT PRIMARY KEY, v LONGBLOB); CREATE VIEW v AS SELECT MAX(a) FROM t;
         INSERT INTO b (v) VALUES (REPEAT('x', 9000000)), (''); CREATE USER ann IDENTIFIED BY 'pw'; ANALYZE TABLE t",
    );
    let state = "CHECKSUM TABLE t, b; CHECK TABLE t; SELECT * FROM v; SHOW STATS_BUCKETS";
    let before = client.rows(state);
    let migrate = |server: &Server| {
        let command = reckondb()
            .args(["migrate", "--store", &mongo.url(), "--data-dir"])
            .arg(server.data_dir())
            .output();
        let Output { status, stdout, stderr } = command.unwrap();
        (status.success(), String::from_utf8([stderr, stdout].concat()).unwrap())
    };
    assert!(
        matches!(migrate(&embedded), (false, said) if said.contains("another server is using it"))
    );
    embedded.crash();
    assert!(
        matches!(migrate(&embedded), (true, said) if said.contains("Verifying: ") && said.contains("tables: 2"))
    );
    assert!(matches!(migrate(&embedded), (false, said) if said.contains("has data already")));

    // As if that run had been cut short.
    let mark = doc! { "q": {}, "u": { "$set": { "half_filled": true } } };
    run_at(&mongo.url(), &mongo.database, doc! { "update": "settings", "updates": [mark] })
        .unwrap();
    assert!(refusal(&mongo.url()).contains("has not finished"));
    assert!(matches!(migrate(&embedded), (true, said) if said.contains("an earlier run")));

    let node = mongo.node(&[("RECKONDB_BACKUP_DIR", backups.path().to_str().unwrap())]);
    let mut client = node.connect();
    assert!(client.rows(state) == before && node.log_in("ann", "pw").is_ok());
    assert!(matches!(migrate(&embedded), (false, said) if said.contains("stop the nodes")));
    client.run("BACKUP DATABASE * TO 'back'; INSERT INTO b (v) VALUES ('')");
    assert!(client.number("SELECT LAST_INSERT_ID()") > 2.0);
    let back =
        Server::start_with(&[("RECKONDB_DATA_DIR", backups.path().join("back").to_str().unwrap())]);
    assert!(back.connect().rows(state) == before);
}

//! What upserts and scans ask of MongoDB.

use mongodb::bson::{Bson, doc};

use super::{Mongo, Pair, admin_url, fill, run_at};
use crate::fixtures::outcome;
use crate::harness::{Client, Server, eventually};
use crate::transactions::seed;

/// Every read of the latest commit begins with one of these.
fn reads_of_heads(mongo: &Mongo) -> i64 {
    let pipeline = [doc! { "$collStats": { "latencyStats": {} } }];
    let command = doc! { "aggregate": "heads", "pipeline": &pipeline[..], "cursor": {} };
    let reply = Bson::from(run_at(&admin_url(), &mongo.database, command).unwrap());
    let field = |of: &Bson, name: &str| of.as_document().unwrap().get(name).unwrap().clone();
    let stats = field(&field(&reply, "cursor"), "firstBatch").as_array().unwrap()[0].clone();
    field(&field(&field(&stats, "latencyStats"), "reads"), "ops").as_i64().unwrap()
}

/// All that a client can tell of a statement.
fn effects(client: &mut Client, sql: &str) -> String {
    let ended = outcome(client, sql);
    let counts = (client.0.affected_rows(), client.0.last_insert_id());
    format!("{ended} {counts:?} {}", client.text("SHOW WARNINGS"))
}

/// Tables `(id, u, k, v)` with each kind of key, and parents for `k`.
const TABLES: [(&str, &str); 5] = [
    ("plain", "PRIMARY KEY (id), KEY (k)"),
    ("two_keys", "PRIMARY KEY (id), UNIQUE (u), KEY (v)"),
    ("hidden", "UNIQUE (u)"),
    ("child", "PRIMARY KEY (id), FOREIGN KEY (k) REFERENCES parent (id)"),
    ("counted", "PRIMARY KEY (id), UNIQUE (u)"),
];
const UPSERTS: [(&str, &str); 3] =
    [("INSERT IGNORE", ""), ("REPLACE", ""), ("INSERT", "ON DUPLICATE KEY UPDATE v = v + 1")];

fn create_tables(client: &mut Client) {
    client
        .run("SET GLOBAL tidb_enable_auto_analyze = OFF; CREATE TABLE parent (id INT PRIMARY KEY)");
    client.run("INSERT INTO parent VALUES (0), (1), (2), (3), (4)");
    for (name, keys) in TABLES {
        let id = if name == "counted" { "AUTO_INCREMENT" } else { "" };
        client.run(&format!("CREATE TABLE {name} (id INT {id}, u INT, k INT, v TINYINT, {keys})"));
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn upserts_read_for_many_rows_at_once() {
    const ROWS: usize = 300;
    let mongo = Mongo::shared();
    let node = mongo.node(&[]);
    let mut client = node.connect();
    create_tables(&mut client);
    // With a snapshot, each row would also ask whether that has grown old.
    client.run("BEGIN; SELECT * FROM parent");
    for (table, _) in TABLES {
        // The rows are new at first, and then old and new by turns.
        for ((verb, ending), step) in UPSERTS.into_iter().zip([4, 2, 1]) {
            let row = |n| match table {
                "counted" => format!("(NULL, {n}, 1, 0)"),
                _ => format!("({n}, {n}, {}, {step})", n % 5),
            };
            let rows = Vec::from_iter((0..).step_by(step).take(ROWS).map(row)).join(",");
            let before = reads_of_heads(&mongo);
            client.run(&format!("{verb} INTO {table} VALUES {rows} {ending}"));
            let reads = reads_of_heads(&mongo) - before;
            println!("{verb} INTO {table}: {reads} reads");
            assert!(reads < ROWS as i64 / 4, "{verb} INTO {table}: {reads} reads");
            client.run("COMMIT; BEGIN; SELECT * FROM parent");
        }
    }
}

/// The embedded store takes each row alone.
#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn upserts_do_what_they_do_row_by_row() {
    let (mongo, embedded) = (Mongo::shared(), Server::start());
    let node = mongo.node(&[]);
    let mut clients = [node.connect(), embedded.connect()];
    let mut others = [node.connect(), embedded.connect()];
    clients.iter_mut().for_each(create_tables);
    let mut random = fastrand::Rng::with_seed(seed());
    let statement = |random: &mut fastrand::Rng, table: &str| {
        let (verb, ending) = match random.usize(..6) {
            at @ 0..3 => UPSERTS[at],
            3 => ("INSERT IGNORE", "ON DUPLICATE KEY UPDATE u = u + 1, v = VALUES(v)"),
            4 => ("INSERT IGNORE", "ON DUPLICATE KEY UPDATE id = id + 1"),
            _ => ("INSERT", "ON DUPLICATE KEY UPDATE k = VALUES(k), u = NULL"),
        };
        let is_lax = verb.ends_with("IGNORE") || random.u8(..8) == 0;
        let (generates, count) =
            (if table == "counted" { random.u8(..3) } else { 0 }, random.u8(4..16));
        let rows = Vec::from_iter((0..count).map(|_| {
            let id = if random.u8(..2) < generates {
                "NULL".into()
            } else {
                random.u8(1..40).to_string()
            };
            let (k, v) =
                if is_lax { (random.u8(..6), random.u8(..140)) } else { (1, random.u8(..9)) };
            format!("ROW({id}, NULLIF({}, 0), {k}, {v})", random.u8(..40))
        }));
        match random.bool() {
            true => format!("{verb} INTO {table} VALUES {} {ending}", rows.join(",")),
            false => format!(
                "{verb} INTO {table} SELECT * FROM (VALUES {}) AS r {ending}",
                rows.join(",")
            ),
        }
    };
    let alike = |clients: &mut [Client; 2], sql: &str| {
        let [ours, expected] = clients.each_mut().map(|client| effects(client, sql));
        assert!(ours == expected && !ours.starts_with("error 1064"), "{sql}\n{ours}\n{expected}");
    };
    for (table, _) in TABLES.repeat(2) {
        // Another's commit makes the snapshot old.
        alike(&mut clients, "BEGIN; SELECT * FROM parent");
        alike(&mut others, &statement(&mut random, table));
        (0..2).for_each(|_| alike(&mut clients, &statement(&mut random, table)));
        let reads = format!("SELECT * FROM {table}; SELECT u FROM {table} ORDER BY u");
        alike(&mut clients, &format!("{reads}; COMMIT; CHECK TABLE {table}"));
    }
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn upserts_on_two_nodes_lose_no_update() {
    let pair = Pair::start();
    let [mut client, _] = pair.clients();
    client.run("CREATE TABLE n (id INT PRIMARY KEY, v INT, KEY (v))");
    let rows = Vec::from_iter((0..8).map(|id| format!("({id}, 1)"))).join(",");
    let sql = &format!("INSERT INTO n VALUES {rows} ON DUPLICATE KEY UPDATE v = v + 1");
    std::thread::scope(|scope| {
        for mut client in pair.clients() {
            scope.spawn(move || (0..10).for_each(|_| client.run(sql)));
        }
    });
    assert_eq!(client.text("SELECT COUNT(*), MIN(v), MAX(v) FROM n"), "8 20 20");
}

#[test]
#[ignore = "needs `cargo xtask cluster up`"]
fn a_write_on_either_node_costs_the_column_caches_only_its_rows() {
    let mut pair = Pair::start();
    let mut clients = pair.clients();
    let rows = fill(&mut clients[0], 4);
    // That cache keeps whatever a node has fetched, and is far from full.
    let fetched = |clients: &mut [Client; 2]| -> f64 {
        let sql =
            "SELECT bytes FROM information_schema.memory_consumers WHERE name = 'block cache'";
        clients.iter_mut().map(|client| client.number(sql)).sum()
    };
    let scan = |clients: &mut [Client; 2], changed: u64| {
        let before = fetched(clients);
        let sql = "SELECT COUNT(s), SUM(s = 'changed') FROM t";
        assert_eq!(clients[0].text(sql), format!("{rows} {changed}"));
        fetched(clients) - before
    };
    let whole = scan(&mut clients, 0);
    eventually("both nodes have their blocks", || {
        scan(&mut clients, 0) == 0.0 && {
            clients[0].figure("SELECT COUNT(s) FROM t", "peer_cpu_ns") > 0.0
        }
    });
    // On a busy machine an answer may come too late, so it is the least for each writer that counts.
    let mut least = [whole; 2];
    for changed in 1..=6 {
        let writer = changed as usize % 2;
        let sql = format!("UPDATE t SET s = 'changed' WHERE id = {}", changed * 2500);
        clients[writer].run(&sql);
        least[writer] = least[writer].min(scan(&mut clients, changed));
    }
    println!("{least:?} bytes, of {whole}");
    // A row is stored in over 40 bytes.
    assert!(least.iter().all(|bytes| *bytes < 20.0 * rows as f64), "{least:?} bytes, of {whole}");

    // Nobody can list the keys of a commit that is large, or whose node has gone.
    clients[1].run("UPDATE t SET s = 'changed' WHERE id <= 5000");
    scan(&mut clients, 5004);
    clients[1].run("UPDATE t SET s = 'changed' WHERE id BETWEEN 5001 AND 7500 AND id % 100 = 1");
    pair.nodes[1].stop_and_restart();
    clients[1] = pair.nodes[1].connect();
    scan(&mut clients, 5029);
}

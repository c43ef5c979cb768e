//! The tables of TPC-H, with an index on each primary and foreign key.

use anyhow::Result;
use tpchgen::distribution::Distributions;
use tpchgen::generators as g;
use tpchgen::text::TextPool;

use crate::client::Client;

/// Comments are cut from this much text. The standard's 300 MB would take longer than the load.
const TEXT_POOL_BYTES: i32 = 4 << 20;
const ROWS_PER_INSERT: usize = 2000;

const TABLES: [(&str, &str); 8] = [
    ("region", "r_regionkey INT PRIMARY KEY, r_name CHAR(25), r_comment VARCHAR(152)"),
    (
        "nation",
        "n_nationkey INT PRIMARY KEY, n_name CHAR(25), n_regionkey INT, n_comment VARCHAR(152),
         KEY (n_regionkey)",
    ),
    (
        "part",
        "p_partkey INT PRIMARY KEY, p_name VARCHAR(55), p_mfgr CHAR(25), p_brand CHAR(10),
         p_type VARCHAR(25), p_size INT, p_container CHAR(10), p_retailprice DECIMAL(15,2),
         p_comment VARCHAR(23)",
    ),
    (
        "supplier",
        "s_suppkey INT PRIMARY KEY, s_name CHAR(25), s_address VARCHAR(40), s_nationkey INT,
         s_phone CHAR(15), s_acctbal DECIMAL(15,2), s_comment VARCHAR(101), KEY (s_nationkey)",
    ),
    (
        "partsupp",
        "ps_partkey INT, ps_suppkey INT, ps_availqty INT, ps_supplycost DECIMAL(15,2),
         ps_comment VARCHAR(199), PRIMARY KEY (ps_partkey, ps_suppkey), KEY (ps_suppkey)",
    ),
    (
        "customer",
        "c_custkey INT PRIMARY KEY, c_name VARCHAR(25), c_address VARCHAR(40), c_nationkey INT,
         c_phone CHAR(15), c_acctbal DECIMAL(15,2), c_mktsegment CHAR(10), c_comment VARCHAR(117),
         KEY (c_nationkey)",
    ),
    (
        "orders",
        "o_orderkey INT PRIMARY KEY, o_custkey INT, o_orderstatus CHAR(1), o_totalprice DECIMAL(15,2),
         o_orderdate DATE, o_orderpriority CHAR(15), o_clerk CHAR(15), o_shippriority INT,
         o_comment VARCHAR(79), KEY (o_custkey)",
    ),
    (
        "lineitem",
        "l_orderkey INT, l_partkey INT, l_suppkey INT, l_linenumber INT, l_quantity DECIMAL(15,2),
         l_extendedprice DECIMAL(15,2), l_discount DECIMAL(15,2), l_tax DECIMAL(15,2),
         l_returnflag CHAR(1), l_linestatus CHAR(1), l_shipdate DATE, l_commitdate DATE,
         l_receiptdate DATE, l_shipinstruct CHAR(25), l_shipmode CHAR(10), l_comment VARCHAR(44),
         PRIMARY KEY (l_orderkey, l_linenumber), KEY (l_partkey, l_suppkey), KEY (l_suppkey)",
    ),
];

/// Leaves the client in `database`. The table `loaded` is made last, and tells the scale.
pub(super) fn load(client: &mut Client, database: &str, scale: f64) -> Result<()> {
    let loaded = client.text(&format!("SELECT scale FROM {database}.loaded"));
    if loaded.is_ok_and(|loaded| loaded == scale.to_string()) {
        return client.run(&format!("USE {database}"));
    }
    for statement in ["DROP DATABASE IF EXISTS", "CREATE DATABASE", "USE"] {
        client.run(&format!("{statement} {database}"))?;
    }
    let text = TextPool::new(TEXT_POOL_BYTES, Distributions::static_default());
    for (table, columns) in TABLES {
        client.run(&format!("CREATE TABLE {table} ({columns})"))?;
        // A row prints as its fields, each followed by `|`. None holds a quote.
        let mut rows = rows(table, scale, &text)
            .map(|row| format!("('{}')", row.strip_suffix('|').unwrap_or(&row).replace('|', "','")))
            .peekable();
        while rows.peek().is_some() {
            let values: Vec<String> = rows.by_ref().take(ROWS_PER_INSERT).collect();
            client.run(&format!("INSERT INTO {table} VALUES {}", values.join(",")))?;
        }
        client.run(&format!("ANALYZE TABLE {table}"))?;
    }
    client.run("CREATE TABLE loaded (scale VARCHAR(30))")?;
    client.run(&format!("INSERT INTO loaded VALUES ('{scale}')"))
}

fn rows<'a>(table: &str, scale: f64, text: &'a TextPool) -> Box<dyn Iterator<Item = String> + 'a> {
    let words = Distributions::static_default();
    macro_rules! printed {
        ($generator:ident $(, $size:expr)*) => {{
            let rows = g::$generator::new_with_distributions_and_text_pool($($size,)* words, text);
            Box::new(rows.iter().map(|row| row.to_string()))
        }};
    }
    match table {
        "region" => printed!(RegionGenerator),
        "nation" => printed!(NationGenerator),
        "part" => printed!(PartGenerator, scale, 1, 1),
        "supplier" => printed!(SupplierGenerator, scale, 1, 1),
        "customer" => printed!(CustomerGenerator, scale, 1, 1),
        "orders" => printed!(OrderGenerator, scale, 1, 1),
        "lineitem" => printed!(LineItemGenerator, scale, 1, 1),
        _ => {
            let rows = g::PartSuppGenerator::new_with_text_pool(scale, 1, 1, text);
            Box::new(rows.iter().map(|row| row.to_string()))
        }
    }
}

//! The queries of the `tpchgen` crate, with the parameters that TPC-H gives for validation.

use anyhow::{Context, Result};

/// For each query: its parameters, its limit, and columns that settle ties in its order.
const QUERIES: [(&str, Option<u32>, &str); 22] = [
    ("90", None, ""),
    ("15,BRASS,EUROPE", Some(100), ""),
    ("BUILDING,1995-03-15", Some(10), ", l_orderkey"),
    ("1993-07-01", None, ""),
    ("ASIA,1994-01-01", None, ""),
    ("1994-01-01,0.06,24", None, ""),
    ("FRANCE,GERMANY", None, ""),
    ("BRAZIL,AMERICA,ECONOMY ANODIZED STEEL", None, ""),
    ("green", None, ""),
    ("1993-10-01", Some(20), ", c_custkey"),
    ("GERMANY,FRACTION", None, ", ps_partkey"),
    ("MAIL,SHIP,1994-01-01", None, ""),
    ("special,requests", None, ""),
    ("1995-09-01", None, ""),
    ("1996-01-01", None, ""),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", None, ""),
    ("Brand#23,MED BOX", None, ""),
    ("300", Some(100), ""),
    ("Brand#12,Brand#23,Brand#34,1,10,20", None, ""),
    ("forest,1994-01-01,CANADA", None, ""),
    ("SAUDI ARABIA", Some(100), ""),
    ("13,31,23,29,30,18,17", None, ""),
];

pub(super) fn query(number: usize, scale: f64) -> Result<String> {
    let (parameters, limit, tie_breakers) = QUERIES[number - 1];
    let template = tpchgen::q_and_a::queries::query(number as i32).context("no such query")?;
    let mut sql = template.replace(":s", "").replace(" day (3)", " day");
    // From the last, so that `:10` is not taken for `:1`.
    for (position, value) in Vec::from_iter(parameters.split(',').enumerate()).into_iter().rev() {
        sql = sql.replace(&format!(":{}", position + 1), value);
    }
    let sql = sql.replace("FRACTION", &format!("{:.10}", 0.0001 / scale));
    // TPC-H lets a common table take the place of the view in Q15.
    let sql = match sql.split(';').collect::<Vec<_>>()[..] {
        [view, query, _, _] if let Some((head, body)) = view.split_once(") as") => {
            format!("{}) as ({body}) {query}", head.replace("create view", "with"))
        }
        _ => sql.trim_end_matches(';').to_owned(),
    };
    Ok(sql + tie_breakers + &limit.map_or(String::new(), |rows| format!(" limit {rows}")))
}

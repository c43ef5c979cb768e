//! `reckondb import`, run as its user does.

use std::io::Write;
use std::process::Command;

use flate2::write::GzEncoder;

use crate::harness::{Client, Server};

const TABLE: &str = "CREATE TABLE people (id INT PRIMARY KEY, full_name VARCHAR(12) NOT NULL, \
    born DATE, balance DECIMAL(8, 2), active BOOL, note TEXT)";
const PEOPLE: &str = "id,full_name,born,balance,active,note\n\
    1,Zoë Müller,1990-03-25,1234.50,true,\"a, b\"\n\
    2,José,1985-11-04,-0.75,false,\"say \"\"hi\"\"\"\n\
    3,Bo,,,,\n";
const ROWS: &str = "1 Zoë Müller 1990-03-25 1234.50 1 a, b; 2 José 1985-11-04 -0.75 0 say \"hi\"; \
    3 Bo NULL NULL NULL NULL";

struct Bench {
    server: Server,
    client: Client,
}

impl Bench {
    fn new() -> Self {
        let server = Server::start();
        let mut client = server.connect();
        client.run(TABLE);
        Self { server, client }
    }

    /// What it printed, as `Err` if it failed.
    fn import(&self, name: &str, bytes: &[u8], flags: &str) -> Result<String, String> {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join(name), bytes).unwrap();
        let mut command = Command::new(env!("CARGO_BIN_EXE_reckondb"));
        command.args(["import", name, "-P", &self.server.port.to_string()]);
        let output = command.args(flags.split_whitespace()).current_dir(&folder).output().unwrap();
        let text = String::from_utf8([output.stderr, output.stdout].concat()).unwrap();
        if output.status.success() { Ok(text) } else { Err(text) }
    }

    fn people(&self, bytes: impl AsRef<[u8]>, flags: &str) -> Result<String, String> {
        self.import("people.csv", bytes.as_ref(), &format!("--table people {flags}"))
    }

    fn take_rows(&mut self) -> String {
        self.client.text("SELECT * FROM people; DELETE FROM people")
    }
}

fn changed(changes: &[(&str, &str)]) -> Vec<u8> {
    changes.iter().fold(PEOPLE.to_owned(), |text, (old, new)| text.replace(old, new)).into()
}

fn latin1(text: &str) -> Vec<u8> {
    text.chars().map(|letter| letter as u8).collect()
}

#[test]
fn the_same_table_saved_in_many_ways_gives_the_same_rows() {
    let mut bench = Bench::new();
    let mut zipped = GzEncoder::new(Vec::new(), <_>::default());
    zipped.write_all(PEOPLE.as_bytes()).unwrap();
    let utf16 = format!("\u{feff}{PEOPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let separated_by = |mark| changed(&[(",", mark), (&format!("a{mark} b"), "a, b")]);
    let german = [(",", ";"), ("a; b", "a, b"), ("1234.50", "1.234,50"), ("0.75", "0,75")];
    let body = PEOPLE.split_once('\n').unwrap().1;
    for (file, flags, note) in [
        (changed(&[]), "", ""),
        (changed(&[("id,", "\u{feff}id,")]), "", ""),
        (changed(&[("\n", "\r\n")]), "", ""),
        (changed(&[("\n", "\r")]), "", ""),
        (changed(&[(",,,,\n", ",,,,"), ("\n2", "\n\n ,,,,,\n2")]), "", ""),
        (changed(&[("\n", ",\n")]), "", ""),
        (changed(&[("id,full_name", "ID , Full Name")]), "", ""),
        (changed(&[("id,", "The \"A\" list\n\nid,")]), "", "above the header in line 3"),
        (changed(&[("\n", ",x\n")]), "", "skipped x"),
        (changed(&[(",José,", ", José ,")]), "", "dropped the spaces"),
        (changed(&[("1990-03-25", "25/03/1990"), ("1985-11-04", "04/11/1985")]), "", ""),
        (changed(&[("1990-03-25", "3/25/1990"), ("1985-11-04", "11/4/1985")]), "", ""),
        (
            changed(&[("1990-03-25", "25 Mar 1990"), ("1985-11-04", "4.11.1985")]),
            "--dates day-first",
            "",
        ),
        (changed(&[("1234.50", "\"1,234.5\""), ("-0.75", "(0.75)"), ("true", "YES")]), "", ""),
        (changed(&[(",,,,", ",NULL,\\N,NULL,NULL")]), "--null NULL", ""),
        (changed(&german), "", ""),
        (separated_by("\t"), "", ""),
        (separated_by("^"), "--separator ^", ""),
        (format!("{PEOPLE}Total,,,1233.75,,\n").into(), "--skip-footer 1", ""),
        (body.into(), "--no-header", ""),
        (latin1(PEOPLE), "--encoding windows-1252", ""),
        (utf16, "", ""),
        (zipped.finish().unwrap(), "", ""),
    ] {
        let shown = String::from_utf8_lossy(&file);
        let said = bench.people(&file, flags).unwrap_or_else(|error| panic!("{shown}\n{error}"));
        assert!(said.contains(note) && said.ends_with("Imported 3 rows into people.\n"), "{said}");
        assert_eq!(said.lines().count(), if note.is_empty() { 1 } else { 2 }, "{said}");
        assert_eq!(bench.take_rows(), ROWS, "{shown}");
    }
}

#[test]
fn what_is_wrong_or_ambiguous_is_named_and_nothing_is_imported() {
    let mut bench = Bench::new();
    let (two_lines, semicolons) = (("a, b", "a\r\nb"), (",", ";"));
    for (file, message) in [
        (latin1(PEOPLE), "line 2, column full_name: \"Zo\u{fffd} M\u{fffd}ller\" is not UTF-8"),
        (changed(&[("1985-11-04", "04/11/1985")]), "(line 3, column born) can be read in two ways"),
        (
            changed(&[("1990-03-25", "25/03/1990"), ("1985-11-04", "11/14/1985")]),
            "line 3, column born",
        ),
        (changed(&[("1985-11-04", "04/11/85")]), "a year of four digits"),
        (changed(&[("1985-11-04", "31355")]), "count of days"),
        (changed(&[("1985-11-04", "1985-11-04 10:00")]), "has a time of day"),
        (
            changed(&[two_lines, ("1985-11-04", "1985-02-30")]),
            "line 4, column born: Incorrect date",
        ),
        (changed(&[semicolons, ("1234.50", "1.234"), ("-0.75", "0")]), "--decimal comma"),
        (changed(&[("1234.50", "1.234")]), "line 2, column balance: \"1.234\" has more decimals"),
        (changed(&[("1234.50", "n/a")]), "line 2, column balance: \"n/a\" is not a number"),
        (changed(&[("1234.50", "1,234.50")]), "line 2 has 7 fields"),
        (changed(&[("\n2,", "\n1.23457E+15,")]), "has lost its last digits"),
        (changed(&[two_lines, ("\n3,", "\n1,")]), "line 5: Duplicate entry '1'"),
        (changed(&[("\n3,", "\n,")]), "line 4, column id"),
        (changed(&[("José", "José María García")]), "line 3, column full_name: Data too long"),
        (changed(&[("Bo,", "\"Bo,")]), "line 4: a quote opens here"),
        (changed(&[("\"\"hi\"\"", "\"hi\"")]), "line 3: text follows the quote"),
        (changed(&[("born", "birthday")]), "no column for birthday"),
        (changed(&[(",,,,\n", ",,,,\nTotal,,,1,,\n")]), "--skip-footer 1"),
        (b"1,2\n".into(), "--no-header"),
        (b"PK\x03\x04".into(), "spreadsheet"),
        (Vec::new(), "empty"),
    ] {
        let said = bench.people(&file, "").unwrap_err();
        assert!(said.contains(message), "{said}");
        assert_eq!(bench.take_rows(), "");
    }
}

#[test]
fn every_kind_of_column_gets_its_value() {
    let mut bench = Bench::new();
    bench.client.run(
        "CREATE TABLE t (id INT AUTO_INCREMENT KEY, b BIT(9), e ENUM('5', 'x'), j JSON, y YEAR, \
         at DATETIME(1), span TIME, f DOUBLE, n DECIMAL(3, 1), s TEXT, twice INT AS (e * 2))",
    );
    let file = "id,b,e,j,y,at,span,f,n,s\n,266,5,[1],2024,2024-01-02T03:04:05.6,1:30 pm,1e-7,1.25,\"\\N\t\n\"";
    bench.import("t.csv", file.as_bytes(), "-t test.t --round").unwrap();
    assert_eq!(
        bench.client.text("SELECT id, b + 0, e, j, y, at, span, f * 1e7, n, s, twice FROM t"),
        "1 266 5 [1] 2024 2024-01-02 03:04:05.6 13:30:00 1 1.3 \\N\t\n 2"
    );
    assert!(bench.import("t.csv", b"e\n2", "-t t").unwrap_err().contains("is not in enum"));
    bench
        .import("t.tsv", b"id\ts\n7\t\"a\\tb\\\\\n8\t\\N\n9\t\n", "-t t --backslash-escapes")
        .unwrap();
    assert_eq!(bench.client.text("SELECT s FROM t WHERE id > 1"), "\"a\tb\\; NULL; ");
}

#[test]
fn a_file_far_beyond_the_quota_is_all_or_nothing() {
    let mut bench = Bench::new();
    bench.people(PEOPLE, "").unwrap();
    bench.client.run("SET GLOBAL tidb_mem_quota_query = 2 << 20");
    let rows: String = (4..10_004).map(|id| format!("{id},name,{id:0>1000}\n")).collect();
    let said = bench.people(format!("id,full_name,note\n{rows}2,again,\n"), "").unwrap_err();
    assert!(said.contains("line 10002: Duplicate entry '2'"), "{said}");
    assert_eq!(bench.client.text("SELECT * FROM people"), ROWS);
    bench.people(format!("id,full_name,note\n{rows}"), "").unwrap();
    assert_eq!(bench.client.number("SELECT COUNT(*) FROM people"), 10_003.0);
}

#[test]
fn a_dump_runs_up_to_its_first_failure_and_says_how_far_it_got() {
    let mut bench = Bench::new();
    let start =
        b"-- MySQL dump\r\nCREATE DATABASE IF NOT EXISTS d; USE d; DROP TABLE IF EXISTS t;\n\
        CREATE TABLE t (b BLOB);\nINSERT INTO t VALUES (_binary '\xff;\\''), ('');\n";
    let dump = |end: &str| bench.import("d.sql", &[start, end.as_bytes()].concat(), "");
    assert_eq!(dump("-- Dump completed").unwrap(), "Ran 5 statements, which wrote 2 rows.\n");
    let trigger = "DELIMITER ;;\n/*!50003 CREATE*/ /*!50017 DEFINER=`a`@`b`*/ \
        /*!50003 TRIGGER `stamp` BEFORE INSERT ON t FOR EACH ROW BEGIN DO 1; END */;;";
    for (end, message) in [
        ("", "cut short"),
        ("DELETE FROM t", "line 5: the dump is cut short"),
        ("\nINSERT INTO nothing VALUES (1);", "line 6, \"INSERT INTO nothing"),
        ("DO nothing;", "Stopped after 5 statements, which wrote 2 rows"),
        ("BEGIN; DELETE FROM t;\n-- Dump completed", "inside a transaction"),
        ("LOAD DATA LOCAL INFILE 'd.sql' INTO TABLE t;", "may not read files"),
        (trigger, "CREATE TRIGGER `stamp`"),
    ] {
        let said = dump(end).unwrap_err();
        assert!(said.contains(message), "{said}");
    }
    assert_eq!(bench.client.text("SELECT HEX(b) FROM d.t"), "FF3B27; ");
}

//! The status port over real sockets, on loopback.

use std::hint::black_box;
use std::io::{ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use flate2::read::GzDecoder;
use reckon_accounts::{Accounts, Rights};
use reckon_catalog::SystemTable;
use reckon_error::Result;
use reckon_insight::{Insight, InsightOptions, Outcome, PlanInfo, SqlInfo};
use reckon_peers::Alone;
use reckon_profiler::{Options, Profiler};
use reckon_sql::ast::ShowKind;
use reckon_sql::{Dialect, Digest};
use reckon_status::{Database, Serving, StatusOptions, StatusServer};
use reckon_store::{FileUse, Health, MemoryStore};
use tempfile::TempDir;

const MOST_CONNECTIONS: usize = 4;

/// A process has one profiler at a time.
static SAMPLING: Mutex<()> = Mutex::new(());

struct Port {
    serving: Serving,
    address: SocketAddr,
    insight: Arc<Insight>,
    health: Arc<Mutex<Health>>,
    _folder: TempDir,
}

/// The real tables are tested in the binary.
struct OnlyHealth(Arc<Mutex<Health>>);

impl Database for OnlyHealth {
    fn table(&self, _: &Arc<Rights>, _: &str, name: &str) -> Result<Arc<SystemTable>> {
        let health = self.0.lock().unwrap().clone();
        if name == "STORE_STATUS" {
            return Ok(SystemTable::of(vec![health])
                .column("STATUS", |it| if it.problem.is_some() { "failing" } else { "ok" })
                .column("REASON", |it| it.problem.clone())
                .column("DISK_BYTES", |it| Some(it.files?.disk_bytes))
                .finish());
        }
        let table = SystemTable::of(Vec::<i64>::new());
        Ok(table.column("REGRESSED", |it| *it).column("WAIT_NS", |it| *it).finish())
    }

    fn statistics(&self, rights: &Arc<Rights>, _: &ShowKind) -> Result<Arc<SystemTable>> {
        self.table(rights, "", "")
    }

    fn execute(&self, _: Rights, sql: &str) -> Result<()> {
        panic!("nothing here should run {sql}")
    }
}

struct Answer {
    status: u16,
    head: String,
    body: Vec<u8>,
}

impl Port {
    fn open(profiler: Option<Arc<Profiler>>) -> Port {
        let folder = tempfile::tempdir().unwrap();
        let store = Arc::new(MemoryStore::new());
        let slow_log = folder.path().join("slow.log");
        let options =
            InsightOptions { store, peers: Alone::named(""), profiler: profiler.clone(), slow_log };
        let insight = Insight::start(options).unwrap();
        let server = StatusServer::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = server.local_addr();
        let health = Arc::<Mutex<Health>>::default();
        let serving = server.serve(StatusOptions {
            insight: Arc::clone(&insight),
            database: Arc::new(OnlyHealth(health.clone())),
            profiler,
            version: "1.2.3".into(),
            accounts: Accounts::open(Arc::new(MemoryStore::new())).unwrap(),
            tls: None,
            advertised_host: None,
            most_connections: MOST_CONNECTIONS,
        });
        Port { serving, address, insight, health, _folder: folder }
    }

    fn send(&self, path: &str, headers: &str) -> TcpStream {
        let mut socket = TcpStream::connect(self.address).unwrap();
        write!(socket, "GET {path} HTTP/1.1\r\n{headers}Connection: close\r\n\r\n").unwrap();
        socket
    }

    fn ask(&self, path: &str) -> TcpStream {
        self.send(path, &format!("Host: {}\r\n", self.address))
    }

    fn get(&self, path: &str) -> Answer {
        Answer::read(self.ask(path))
    }
}

impl Answer {
    fn read(mut socket: TcpStream) -> Answer {
        let mut bytes = Vec::new();
        socket.read_to_end(&mut bytes).unwrap();
        let body = bytes.split_off(bytes.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
        let head = String::from_utf8(bytes).unwrap();
        Answer { status: head["HTTP/1.1 ".len()..][..3].parse().unwrap(), head, body }
    }

    fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    /// A profile's table of strings is readable as it is.
    fn unzipped(&self) -> String {
        assert_eq!(self.status, 200, "{}", self.text());
        let mut bytes = Vec::new();
        GzDecoder::new(&self.body[..]).read_to_end(&mut bytes).unwrap();
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

fn sql(text: &str) -> Arc<SqlInfo> {
    Arc::new(SqlInfo::new(text.as_bytes(), &Dialect::default(), "Select"))
}

fn wait_until(what: &str, is_so: impl Fn() -> bool) {
    let give_up = Instant::now() + Duration::from_secs(60);
    while !is_so() {
        assert!(Instant::now() < give_up, "{what} never happened");
        thread::sleep(Duration::from_millis(5));
    }
}

#[test]
fn every_file_of_the_page_is_served_under_the_policy() {
    let port = Port::open(None);
    let web = Path::new(env!("CARGO_MANIFEST_DIR")).join("web");
    let files = [web.clone(), web.join("views")].into_iter().flat_map(|it| it.read_dir().unwrap());
    for file in files.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
        let answer = match file.strip_prefix(&web).unwrap().to_str().unwrap() {
            "index.html" => port.get("/"),
            "types.d.ts" => continue,
            name => port.get(&format!("/web/{name}")),
        };
        assert!(answer.body == std::fs::read(&file).unwrap(), "{file:?} is not served");
        assert!(answer.head.contains("content-security-policy: default-src 'none'"));
    }
    assert!(port.get("/debug/flamegraph").text().contains("sampling is unavailable"));
    assert_eq!(port.get("/nowhere").status, 404);
}

#[test]
fn status_and_metrics_count_statements_by_kind_alone() {
    let port = Port::open(None);
    let connection = port.insight.connect("127.0.0.1:1".into(), Box::new(|| ()));
    for number in 0..100 {
        let mut running = connection.start_statement();
        running.set_sql(sql(&format!("SELECT column{number}")));
        running.finish(Outcome { failed: number < 7, ..Outcome::default() });
    }
    let status: serde_json::Value = serde_json::from_slice(&port.get("/status").body).unwrap();
    assert_eq!((&status["version"], &status["connections"]), (&"1.2.3".into(), &1.into()));

    let answer = port.get("/metrics");
    let metrics = answer.text();
    assert!(answer.head.contains("application/openmetrics-text") && metrics.ends_with("# EOF\n"));
    let value = |series: &str| -> f64 {
        let value = metrics.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
        value.unwrap_or_else(|| panic!("no {series} in\n{metrics}")).parse().unwrap()
    };
    assert_eq!(value("reckondb_connections"), 1.0);
    assert_eq!(value("reckondb_build_info{version=\"1.2.3\"}"), 1.0);
    assert_eq!(value("reckondb_statements_total{kind=\"Select\"}"), 100.0);
    assert_eq!(value("reckondb_statement_errors_total{kind=\"Select\"}"), 7.0);
    assert_eq!(
        value("reckondb_statement_duration_seconds_bucket{le=\"+Inf\",kind=\"Select\"}"),
        100.0
    );
    assert!(!metrics.contains("column"));
}

#[test]
fn status_and_metrics_say_when_the_store_fails() {
    let port = Port::open(None);
    let files = Some(FileUse { disk_bytes: 7, ..FileUse::default() });
    for (problem, files) in [(Some("\"full\""), files), (Some("gone"), None), (None, files)] {
        *port.health.lock().unwrap() = Health { problem: problem.map(Into::into), files };
        let (code, word, up) = if problem.is_some() { (503, "failing", 0) } else { (200, "ok", 1) };
        let answer = port.get("/status");
        let status: serde_json::Value = serde_json::from_slice(&answer.body).unwrap();
        assert_eq!((answer.status, status["status"].as_str()), (code, Some(word)));
        assert_eq!(status["reason"].as_str(), problem);
        let metrics = port.get("/metrics").text();
        assert!(metrics.contains(&format!("\nreckondb_store_up {up}")), "{metrics}");
        for of_own_files in ["\nreckondb_store_disk_bytes 7", "\nreckondb_lock_waits 0"] {
            assert_eq!(metrics.contains(of_own_files), files.is_some(), "{metrics}");
        }
    }
}

#[test]
fn idle_connections_make_way_for_a_request() {
    let port = Port::open(None);
    let idle = |_| {
        let mut socket = TcpStream::connect(port.address).unwrap();
        write!(socket, "HEAD /status HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
        socket.read_exact(&mut [0]).unwrap();
        socket
    };
    let mut idle = Vec::from_iter((0..2 * MOST_CONNECTIONS).map(idle));
    assert_eq!(port.get("/status").status, 200);
    for oldest in &mut idle[..=MOST_CONNECTIONS] {
        oldest.read_to_end(&mut Vec::new()).unwrap();
    }
    let mut newest = idle.pop().unwrap();
    write!(newest, "GET /status HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    assert!(std::io::read_to_string(newest).unwrap().contains("uptime_seconds"));
}

#[test]
fn a_bad_parameter_is_named() {
    let port = Port::open(None);
    let refused = |path: String, reason: &str| {
        let answer = port.get(&path);
        assert_eq!((answer.status, answer.text().trim_end()), (400, reason), "{path}");
    };
    for seconds in ["0", "301", "-1", "1.5", "", "soon", "99999999999999999999", "%FF"] {
        let reason = "seconds must be a whole number from 1 to 300";
        refused(format!("/debug/pprof/profile?seconds={seconds}"), reason);
    }
    for digest in ["", "abc", &"g".repeat(64), &"a".repeat(65), "%3Cscript%3E"] {
        for route in ["/debug/pprof/profile", "/debug/flamegraph"] {
            let reason = "sql_digest must be 64 hexadecimal digits";
            refused(format!("{route}?sql_digest={digest}"), reason);
        }
    }
}

#[test]
fn a_foreign_host_or_origin_is_rejected() {
    let port = Port::open(None);
    for (headers, status) in [
        ("Host: localhost\r\n", 200),
        ("Host: [::1]:8080\r\n", 200),
        ("Host: [::1]\r\n", 200),
        ("Host: LocalHost:9\r\nOrigin: http://localhost:9\r\n", 200),
        ("", 400),
        ("Host: localhost\r\nHost: other.test\r\n", 400),
        ("Host: other.test\r\n", 403),
        ("Host: localhost.other.test\r\n", 403),
        ("Host: 127.0.0.1.other.test:80\r\n", 403),
        ("Host: localhost:80@other.test\r\n", 403),
        ("Host: localhost:9\r\nOrigin: http://other.test\r\n", 403),
        ("Host: localhost:9\r\nOrigin: http://localhost:10\r\n", 403),
        ("Host: localhost:9\r\nOrigin: null\r\n", 403),
    ] {
        assert_eq!(Answer::read(port.send("/status", headers)).status, status, "{headers}");
    }
}

#[test]
fn binding_says_why_it_fails() {
    let port = Port::open(None);
    let error = StatusServer::bind(port.address).unwrap_err();
    assert_eq!(error.kind(), ErrorKind::AddrInUse);
    assert!(error.to_string().contains(&format!("status port {}", port.address)), "{error}");
}

#[inline(never)]
fn count_apples(is_done: &AtomicBool) {
    while !is_done.load(Relaxed) {
        black_box(1);
    }
}

#[inline(never)]
fn count_pears(is_done: &AtomicBool) {
    while !is_done.load(Relaxed) {
        black_box(2);
    }
}

#[test]
fn overlapping_profiles_each_get_their_own_samples() {
    let _alone = SAMPLING.lock();
    let port = Port::open(Some(Profiler::start(Options::default()).unwrap()));
    let apples = sql("SELECT apples");
    let pears = sql("SELECT pears");
    let is_done = Arc::new(AtomicBool::new(false));
    let plan_digest = Digest::of(b"scan");
    let statements = [(&apples, count_apples as fn(&AtomicBool)), (&pears, count_pears)];
    let threads = statements.map(|(sql, work)| {
        let insight = port.insight.clone();
        let sql = sql.clone();
        let is_done = is_done.clone();
        thread::spawn(move || {
            let mut running = insight.internal().start_statement();
            running.set_sql(sql);
            let (text, tables, indexes) = Default::default();
            let plan = PlanInfo { digest: plan_digest, text, tables, indexes };
            running.set_plan(Some(Arc::new(plan)), false);
            work(&is_done);
        })
    });
    let all = port.ask("/debug/pprof/profile?seconds=2");
    let one = port.ask(&format!("/debug/pprof/profile?seconds=2&sql_digest={}", pears.digest));
    let all = Answer::read(all);
    let one = Answer::read(one);
    is_done.store(true, Relaxed);
    threads.into_iter().for_each(|thread| thread.join().unwrap());

    let [apples, pears, plan] = [apples.digest, pears.digest, plan_digest].map(|it| it.to_string());
    let holds = |text: String| {
        ["count_apples", "count_pears", &apples, &pears, &plan].map(|word| text.contains(word))
    };
    assert_eq!(holds(all.unzipped()), [true; 5]);
    assert_eq!(holds(one.unzipped()), [false, true, false, true, true]);
    assert_eq!(holds(port.get("/debug/flamegraph").text())[..2], [true, true]);
    let narrowed = port.get(&format!("/debug/flamegraph?sql_digest={apples}"));
    assert!(narrowed.head.contains("image/svg+xml"));
    assert_eq!(holds(narrowed.text())[..2], [true, false]);

    port.insight.set_top_sql(false);
    let paused = port.get("/debug/pprof/profile?seconds=1");
    assert!(paused.status == 503 && paused.text().contains("tidb_enable_top_sql"));
}

#[test]
fn a_subscription_ends_with_its_client_or_with_the_server() {
    let _alone = SAMPLING.lock();
    let profiler = Profiler::start(Options::default()).unwrap();
    let port = Port::open(Some(Arc::clone(&profiler)));
    let at_rest = Arc::strong_count(&profiler);
    // Each subscription holds one reference.
    let subscriptions = || Arc::strong_count(&profiler) - at_rest;
    let [leaves, mut stays] = [(); 2].map(|()| port.ask("/debug/pprof/profile?seconds=300"));
    wait_until("subscribing", || subscriptions() == 2);
    drop(leaves);
    wait_until("unsubscribing", || subscriptions() == 1);
    port.serving.stop();
    assert_eq!(stays.read(&mut [0]).unwrap(), 0);
}

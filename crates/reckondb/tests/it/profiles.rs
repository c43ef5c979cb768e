//! Profiles of real statements, from the status port.

use std::io::{Read, Write};
use std::net::TcpStream;

use crate::harness::Server;

fn ask(server: &Server, path: &str) -> TcpStream {
    let mut socket = TcpStream::connect(("127.0.0.1", server.status_port)).unwrap();
    write!(socket, "GET {path} HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n").unwrap();
    socket
}

fn answer(mut socket: TcpStream) -> (u16, Vec<u8>) {
    let mut bytes = Vec::new();
    socket.read_to_end(&mut bytes).unwrap();
    let body = bytes.split_off(bytes.windows(4).position(|it| it == b"\r\n\r\n").unwrap() + 4);
    (String::from_utf8_lossy(&bytes[9..12]).parse().unwrap(), body)
}

#[test]
fn a_bad_request_is_told_why() {
    let server = Server::start();
    for (path, subject) in [
        ("pprof/profile?seconds=0", "seconds"),
        ("pprof/profile?seconds=301", "seconds"),
        ("pprof/profile?seconds=soon", "seconds"),
        ("pprof/profile?seconds=1&sql_digest=abc", "sql_digest"),
        ("flamegraph?sql_digest=xyz", "sql_digest"),
    ] {
        let (status, body) = answer(ask(&server, &format!("/debug/{path}")));
        assert!(status == 400 && String::from_utf8_lossy(&body).contains(subject), "{path}");
    }
}

#[cfg(all(target_os = "linux", any(target_arch = "x86_64", target_arch = "aarch64")))]
mod sampled {
    use prost::Message;

    use super::*;
    use crate::fixtures::{ENDLESS, assert_near};
    use crate::harness::eventually;

    const ON_ITS_OWN_THREAD: &str = "SELECT BENCHMARK(100000000000, a + 1) FROM t WHERE id = 1";

    /// The fields of pprof's `profile.proto` that are read here.
    #[derive(Message)]
    struct Profile {
        #[prost(message, repeated, tag = "2")]
        samples: Vec<Sample>,
        #[prost(message, repeated, tag = "5")]
        functions: Vec<Pair>,
        #[prost(string, repeated, tag = "6")]
        strings: Vec<String>,
    }

    #[derive(Message)]
    struct Sample {
        #[prost(uint64, repeated, tag = "1")]
        locations: Vec<u64>,
        #[prost(uint64, repeated, tag = "2")]
        values: Vec<u64>,
        #[prost(message, repeated, tag = "3")]
        labels: Vec<Pair>,
    }

    /// A label, or a function's id and name.
    #[derive(Message)]
    struct Pair {
        #[prost(uint64, tag = "1")]
        key: u64,
        #[prost(uint64, tag = "2")]
        value: u64,
    }

    struct Stack {
        labels: String,
        /// The outermost first.
        functions: Vec<String>,
        cpu_ns: f64,
    }

    fn stacks(socket: TcpStream) -> Vec<Stack> {
        let ((status, zipped), mut bytes) = (answer(socket), Vec::new());
        assert_eq!(status, 200);
        flate2::read::GzDecoder::new(&zipped[..]).read_to_end(&mut bytes).unwrap();
        let Profile { samples, functions, strings } = Profile::decode(&bytes[..]).unwrap();
        let text = |index| strings[index as usize].clone();
        let name = |id: &u64| text(functions.iter().find(|it| it.key == *id).unwrap().value);
        let label = |label: &Pair| format!("{}={} ", text(label.key), text(label.value));
        let stack = |sample: &Sample| Stack {
            labels: sample.labels.iter().map(label).collect(),
            functions: sample.locations.iter().rev().map(name).collect(),
            cpu_ns: sample.values[1] as f64,
        };
        samples.iter().map(stack).collect()
    }

    #[test]
    fn overlapping_profiles_each_have_whole_labelled_stacks() {
        let server = Server::start();
        let mut client = server.connect();
        client.create_numbers(4);
        let running = [ENDLESS, ON_ITS_OWN_THREAD].map(|sql| server.begin(server.connect(), sql));
        let (digest, ids) = (client.digest(ENDLESS), running.each_ref().map(|running| running.id));
        let mut cpu_ns = || ids.map(|id| client.process(id, "cpu_ns").parse::<f64>().unwrap());
        eventually("the scan reaches the pool", || cpu_ns()[0] > 3e8);
        let before = cpu_ns();
        let requests = [String::new(), format!("&sql_digest={digest}")]
            .map(|only| ask(&server, &format!("/debug/pprof/profile?seconds=3{only}")));
        let [everything, one_digest] = requests.map(stacks);
        let after = cpu_ns();

        let [pool, own] = running.map(|running| {
            client.run(&format!("KILL QUERY {}", running.id));
            let ledger = running.end().0.last_query_info();
            let label = |key| format!("{key}={} ", ledger[key].as_str().unwrap());
            label("sql_digest") + &label("plan_digest")
        });
        let sampled_ns = |stacks: &[Stack], labels: &str, thread: &str| -> f64 {
            let has = |stack: &Stack, part| stack.functions.iter().any(|name| name.contains(part));
            let is_whole = |stack: &&Stack| {
                ["thread_start", thread, "reckon_operators::", "reckon_expr::"]
                    .iter()
                    .all(|part| has(stack, *part))
            };
            let labelled = || stacks.iter().filter(|stack| stack.labels == labels);
            let total: f64 = labelled().map(|stack| stack.cpu_ns).sum();
            let example = labelled().next().map(|stack| &stack.functions);
            let whole: f64 = labelled().filter(is_whole).map(|stack| stack.cpu_ns).sum();
            assert!(whole > total * 0.9, "{whole} of {total} in {thread}, such as {example:#?}");
            total
        };
        // The statements ran a little longer than the profiles.
        let on_pool = sampled_ns(&everything, &pool, "reckon_copr::pool");
        assert_near("samples of the pool", on_pool, after[0] - before[0], 0.35);
        let on_own = sampled_ns(&everything, &own, "reckon_wire::connection");
        assert_near("samples of the connection", on_own, after[1] - before[1], 0.35);
        assert_near(
            "the other profile",
            sampled_ns(&one_digest, &pool, "reckon_copr::pool"),
            on_pool,
            0.2,
        );
        assert!(one_digest.iter().all(|stack| stack.labels.contains(&digest)));

        let (status, picture) =
            answer(ask(&server, &format!("/debug/flamegraph?sql_digest={digest}")));
        assert!(status == 200 && String::from_utf8_lossy(&picture).contains("reckon_copr::pool"));
    }
}

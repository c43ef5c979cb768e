//! A server on a temporary folder, watched from outside. Ours is a release build.

use std::io::{BufRead, BufReader};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;

use crate::client::Client;
use crate::programs::{output_of, outside_cargo};

/// Names a server to measure instead of a new build, such as an earlier one.
const BINARY: &str = "RECKON_BENCH_BINARY";
/// Linux reports CPU time in these, whatever the kernel's own tick is.
const TICKS_PER_SECOND: f64 = 100.0;
/// Three times what the server gives its running statements.
const STOP_WITHIN: Duration = Duration::from_secs(30);

/// Starts a server on a folder, and returns once it listens on the port.
type Launch = Box<dyn Fn(&Path) -> Result<(Child, u16)> + Sync>;

pub(crate) struct Server {
    process: Child,
    pub(crate) port: u16,
    folder: TempDir,
    launch: Launch,
}

/// Where cargo builds. Data goes here too, because the system's temporary folder may be in memory.
pub(crate) fn target_dir() -> PathBuf {
    let program = std::env::current_exe().unwrap_or_default();
    program.ancestors().nth(2).unwrap_or(Path::new("target")).into()
}

impl Server {
    pub(crate) fn start() -> Result<Self> {
        Self::start_with(&[])
    }

    pub(crate) fn start_with(flags: &[&str]) -> Result<Self> {
        Self::start_binary(binary()?, flags)
    }

    pub(crate) fn start_binary(binary: PathBuf, flags: &[&str]) -> Result<Self> {
        let flags: Vec<String> = flags.iter().map(ToString::to_string).collect();
        Self::launch(move |folder| {
            let mut command = Command::new(&binary);
            command.arg("serve").args(&flags);
            command.env("RECKONDB_STATUS_PORT", "0");
            command.args(["--port=0", "--log-level=warn", "--data-dir"]);
            let mut process = command.arg(folder).stdout(Stdio::piped()).spawn()?;
            let banner = BufReader::new(process.stdout.take().context("no output")?).lines();
            let port = banner
                .map_while(Result::ok)
                .find_map(|line| line.split_once(" -P")?.1.split(' ').next()?.parse().ok());
            Ok((process, port.context("the server did not start")?))
        })
    }

    pub(crate) fn launch(
        launch: impl Fn(&Path) -> Result<(Child, u16)> + Sync + 'static,
    ) -> Result<Self> {
        let folder = TempDir::new_in(target_dir())?;
        let (process, port) = launch(folder.path())?;
        Ok(Self { process, port, folder, launch: Box::new(launch) })
    }

    pub(crate) fn restart(&mut self) -> Result<()> {
        self.restart_after(|_| Ok(()))
    }

    /// `change` gets the folder while no server has it open.
    pub(crate) fn restart_after(&mut self, change: impl Fn(&Path) -> Result<()>) -> Result<()> {
        self.signal("TERM")?;
        self.process.wait()?;
        change(self.folder.path())?;
        (self.process, self.port) = (self.launch)(self.folder.path())?;
        Ok(())
    }

    pub(crate) fn restart_with_memory_limit(&mut self, bytes: u64) -> Result<()> {
        self.connect()?
            .run(&format!("SET GLOBAL tidb_server_memory_limit = '{}MB'", bytes >> 20))?;
        self.restart()
    }

    /// Fails unless SIGTERM ends it soon and cleanly.
    pub(crate) fn stop(&mut self) -> Result<()> {
        self.signal("TERM")?;
        let started = Instant::now();
        while started.elapsed() < STOP_WITHIN {
            if let Some(status) = self.process.try_wait()? {
                ensure!(status.success(), "the server ended with {status}");
                return Ok(());
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        bail!("the server still runs {STOP_WITHIN:?} after SIGTERM")
    }

    /// Returns the report of `reckondb check`, and fails if that does.
    pub(crate) fn stop_and_check(&mut self, binary: &Path) -> Result<String> {
        self.stop()?;
        output_of(Command::new(binary).args(["check", "--data-dir"]).arg(self.folder.path()))
    }

    pub(crate) fn pause(&self, is_paused: bool) -> Result<()> {
        self.signal(if is_paused { "STOP" } else { "CONT" })
    }

    /// Lets flushes and compactions end, for up to two minutes.
    pub(crate) fn wait_until_idle(&self) -> Result<()> {
        for _ in 0..600 {
            let before = self.cpu_seconds()?;
            std::thread::sleep(Duration::from_millis(200));
            if self.cpu_seconds()? - before < 0.015 {
                break;
            }
        }
        Ok(())
    }

    fn signal(&self, name: &str) -> Result<()> {
        output_of(Command::new("kill").args(["-s", name, &self.process.id().to_string()])).map(drop)
    }

    pub(crate) fn connect(&self) -> Result<Client> {
        Client::connect(self.port)
    }

    /// User and system time so far, as the kernel counts them.
    pub(crate) fn cpu_seconds(&self) -> Result<f64> {
        let stat = std::fs::read_to_string(self.proc("stat"))?;
        let after_name = stat.rsplit_once(')').context("an unknown form of /proc/PID/stat")?.1;
        let ticks = after_name.split_whitespace().skip(11).take(2).map(str::parse::<f64>);
        Ok(ticks.sum::<Result<f64, _>>()? / TICKS_PER_SECOND)
    }

    pub(crate) fn resident_bytes(&self) -> Result<u64> {
        self.memory("VmRSS:")
    }

    /// Since the last [`Self::reset_peak`].
    pub(crate) fn peak_resident_bytes(&self) -> Result<u64> {
        self.memory("VmHWM:")
    }

    pub(crate) fn reset_peak(&self) -> Result<()> {
        Ok(std::fs::write(self.proc("clear_refs"), "5")?)
    }

    /// What its folder takes of the disk, without the slow log. A file that is deleted but still open
    /// counts, since its blocks are not free.
    pub(crate) fn disk_bytes(&self) -> Result<u64> {
        let open = std::fs::read_dir(self.proc("fd"))?.flatten();
        let open = open.filter_map(|link| std::fs::metadata(link.path()).ok());
        let deleted = open.filter(|file| file.is_file() && file.nlink() == 0);
        let blocks = blocks_under(self.folder.path()) + deleted.map(|it| it.blocks()).sum::<u64>();
        Ok(blocks * 512)
    }

    pub(crate) fn descriptors(&self) -> Result<u64> {
        Ok(std::fs::read_dir(self.proc("fd"))?.count() as u64)
    }

    fn memory(&self, field: &str) -> Result<u64> {
        let status = std::fs::read_to_string(self.proc("status"))?;
        let line =
            status.lines().find_map(|line| line.strip_prefix(field)).context("no such field")?;
        Ok(line.trim().trim_end_matches(" kB").parse::<u64>()? << 10)
    }

    fn proc(&self, file: &str) -> String {
        format!("/proc/{}/{file}", self.process.id())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

/// What vanishes during the walk counts as nothing.
fn blocks_under(folder: &Path) -> u64 {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let data = entries.filter(|it| !it.file_name().as_encoded_bytes().starts_with(b"slow.log"));
    let blocks = data.map(|entry| match entry.metadata() {
        Ok(found) if found.is_dir() => blocks_under(&entry.path()),
        found => found.map_or(0, |file| file.blocks()),
    });
    blocks.sum()
}

pub(crate) fn binary() -> Result<PathBuf> {
    std::env::var_os(BINARY).map_or_else(build, |path| Ok(path.into()))
}

/// Builds the server, and returns where cargo put it.
fn build() -> Result<PathBuf> {
    let mut cargo = outside_cargo(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    cargo.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..")).stderr(Stdio::inherit());
    let output = cargo
        .args([
            "build",
            "--release",
            "--package=reckondb",
            "--message-format=json-render-diagnostics",
        ])
        .output()?;
    ensure!(output.status.success(), "the server does not build");
    let messages =
        serde_json::Deserializer::from_slice(&output.stdout).into_iter::<serde_json::Value>();
    let executables =
        messages.filter_map(|message| message.ok()?["executable"].as_str().map(PathBuf::from));
    executables.last().context("cargo named no binary")
}

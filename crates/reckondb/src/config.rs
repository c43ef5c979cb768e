//! The settings of `reckondb serve`. A flag wins over a variable, and both over the file.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Deserializer, de};
use tracing::level_filters::LevelFilter;

#[derive(clap::Args, Deserialize, Default)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub(crate) struct Options {
    /// A TOML file whose keys are the names of these flags
    #[arg(long, env = "RECKONDB_CONFIG", value_name = "FILE")]
    #[serde(skip)]
    config: Option<PathBuf>,
    /// Where the data is kept. Made if it is missing [default: reckondb-data]
    #[arg(long, env = "RECKONDB_DATA_DIR", value_name = "DIR")]
    #[serde(alias = "data_dir")]
    data_dir: Option<PathBuf>,
    /// The folder that BACKUP writes into. Made if it is missing [default: BACKUP is refused]
    #[arg(long, env = "RECKONDB_BACKUP_DIR", value_name = "DIR")]
    #[serde(alias = "backup_dir")]
    backup_dir: Option<PathBuf>,
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, env = "RECKONDB_HOST")]
    host: Option<String>,
    /// The port of the MySQL protocol. 0 picks a free one [default: 4000]
    #[arg(long, env = "RECKONDB_PORT")]
    #[serde(deserialize_with = "as_flag")]
    port: Option<u16>,
    /// The HTTP port of profiles and metrics. 0 picks a free one [default: 10080]
    #[arg(long, env = "RECKONDB_STATUS_PORT", value_name = "PORT")]
    #[serde(alias = "status_port", deserialize_with = "as_flag")]
    status_port: Option<u16>,
    /// The address of that port [default: 127.0.0.1]
    #[arg(long, env = "RECKONDB_STATUS_HOST", value_name = "HOST")]
    #[serde(alias = "status_host")]
    status_host: Option<String>,
    /// The name that clients reach this server by
    #[arg(long, env = "RECKONDB_ADVERTISE_HOST", value_name = "HOST")]
    #[serde(alias = "advertise_host")]
    advertise_host: Option<String>,
    /// A Unix socket to listen on as well
    #[arg(long, env = "RECKONDB_SOCKET", value_name = "FILE")]
    socket: Option<PathBuf>,
    /// A certificate and its chain, in PEM [default: one that is made in the data folder]
    #[arg(long, env = "RECKONDB_TLS_CERT", value_name = "FILE")]
    #[serde(alias = "tls_cert")]
    tls_cert: Option<PathBuf>,
    /// That certificate's private key, in PEM
    #[arg(long, env = "RECKONDB_TLS_KEY", value_name = "FILE")]
    #[serde(alias = "tls_key")]
    tls_key: Option<PathBuf>,
    /// The cache of stored data, such as 512MB or 4GB [default: a quarter of the memory limit, at most 8GB]
    #[arg(long, env = "RECKONDB_CACHE_SIZE", value_name = "SIZE")]
    #[serde(alias = "cache_size", deserialize_with = "as_flag")]
    cache_size: Option<ByteSize>,
    /// Where statements spill when memory is short [default: the data folder]
    #[arg(long, env = "RECKONDB_TEMP_DIR", value_name = "DIR")]
    #[serde(alias = "temp_dir")]
    temp_dir: Option<PathBuf>,
    /// off, error, warn, info, debug or trace [default: info]
    #[arg(long, env = "RECKONDB_LOG_LEVEL", value_name = "LEVEL")]
    #[serde(alias = "log_level", deserialize_with = "as_flag")]
    log_level: Option<LevelFilter>,
}

pub(crate) struct Config {
    pub(crate) data_dir: PathBuf,
    pub(crate) backup_dir: Option<PathBuf>,
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) status_port: u16,
    pub(crate) status_host: String,
    pub(crate) advertise_host: Option<String>,
    pub(crate) socket: Option<PathBuf>,
    /// A certificate and its key.
    pub(crate) tls_files: Option<(PathBuf, PathBuf)>,
    pub(crate) cache_bytes: Option<u64>,
    pub(crate) temp_dir: Option<PathBuf>,
    pub(crate) log_level: LevelFilter,
}

impl Options {
    pub(crate) fn resolve(self) -> Result<Config> {
        let file = match &self.config {
            Some(path) => {
                Self::read(path).with_context(|| format!("cannot use {}", path.display()))?
            }
            None => Self::default(),
        };
        Ok(Config {
            data_dir: self.data_dir.or(file.data_dir).unwrap_or_else(|| "reckondb-data".into()),
            backup_dir: self.backup_dir.or(file.backup_dir),
            host: self.host.or(file.host).unwrap_or_else(|| "127.0.0.1".into()),
            port: self.port.or(file.port).unwrap_or(4000),
            status_port: self.status_port.or(file.status_port).unwrap_or(10080),
            status_host: self
                .status_host
                .or(file.status_host)
                .unwrap_or_else(|| "127.0.0.1".into()),
            advertise_host: self.advertise_host.or(file.advertise_host),
            socket: self.socket.or(file.socket),
            tls_files: match (self.tls_cert.or(file.tls_cert), self.tls_key.or(file.tls_key)) {
                (Some(certificate), Some(key)) => Some((certificate, key)),
                (None, None) => None,
                _ => bail!("--tls-cert and --tls-key must be given together"),
            },
            cache_bytes: self.cache_size.or(file.cache_size).map(|size| size.0),
            temp_dir: self.temp_dir.or(file.temp_dir),
            log_level: self.log_level.or(file.log_level).unwrap_or(LevelFilter::INFO),
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8(std::fs::read(path)?).context("it must be saved as UTF-8")?;
        let settings: toml::Table = toml::from_str(&text)?;
        match settings.iter().find(|(_, value)| value.as_str() == Some("")) {
            Some((key, _)) => bail!("{key} is empty; leave it out to get its default"),
            None => Ok(toml::from_str(&text)?),
        }
    }
}

/// Reads a number or a string as the flag would.
fn as_flag<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(
    input: D,
) -> Result<Option<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "expected a whole number or a string")]
    enum Written {
        Number(i64),
        Text(String),
    }
    let text = match Written::deserialize(input)? {
        Written::Number(number) => number.to_string(),
        Written::Text(text) => text,
    };
    text.trim().parse().map(Some).map_err(de::Error::custom)
}

#[derive(Clone, Copy)]
struct ByteSize(u64);

impl FromStr for ByteSize {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let bytes = reckon_govern::parse_bytes(text);
        bytes.map(Self).context("expected a whole number and a unit, such as 512MB or 4GB")
    }
}

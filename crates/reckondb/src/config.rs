//! The settings of `reckondb serve`. A flag wins over a variable, and both over the file.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Deserializer, de};
use tracing::level_filters::LevelFilter;

const LARGEST_DEFAULT_CACHE_BYTES: u64 = 8 << 30;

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
    /// The address to listen on [default: 127.0.0.1]
    #[arg(long, env = "RECKONDB_HOST")]
    host: Option<String>,
    /// The port of the MySQL protocol. 0 picks a free one [default: 4000]
    #[arg(long, env = "RECKONDB_PORT")]
    #[serde(deserialize_with = "as_flag")]
    port: Option<u16>,
    /// The HTTP port of profiles and metrics, on loopback. 0 picks a free one [default: 10080]
    #[arg(long, env = "RECKONDB_STATUS_PORT", value_name = "PORT")]
    #[serde(alias = "status_port", deserialize_with = "as_flag")]
    status_port: Option<u16>,
    /// The cache of stored data, such as 512MB or 4GB [default: a quarter of memory, at most 8GB]
    #[arg(long, env = "RECKONDB_CACHE_SIZE", value_name = "SIZE")]
    #[serde(alias = "cache_size", deserialize_with = "as_flag")]
    cache_size: Option<ByteSize>,
    /// off, error, warn, info, debug or trace [default: info]
    #[arg(long, env = "RECKONDB_LOG_LEVEL", value_name = "LEVEL")]
    #[serde(alias = "log_level", deserialize_with = "as_flag")]
    log_level: Option<LevelFilter>,
}

pub(crate) struct Config {
    pub(crate) data_dir: PathBuf,
    pub(crate) host: String,
    pub(crate) port: u16,
    pub(crate) status_port: u16,
    pub(crate) cache_bytes: u64,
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
        let default_cache =
            || (reckon_meter::machine_memory_bytes() / 4).min(LARGEST_DEFAULT_CACHE_BYTES);
        Ok(Config {
            data_dir: self.data_dir.or(file.data_dir).unwrap_or_else(|| "reckondb-data".into()),
            host: self.host.or(file.host).unwrap_or_else(|| "127.0.0.1".into()),
            port: self.port.or(file.port).unwrap_or(4000),
            status_port: self.status_port.or(file.status_port).unwrap_or(10080),
            cache_bytes: self
                .cache_size
                .or(file.cache_size)
                .map_or_else(default_cache, |size| size.0),
            log_level: self.log_level.or(file.log_level).unwrap_or(LevelFilter::INFO),
        })
    }

    fn read(path: &Path) -> Result<Self> {
        let text = String::from_utf8(std::fs::read(path)?).context("it must be saved as UTF-8")?;
        Ok(toml::from_str(&text)?)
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

/// A number of bytes, with an optional unit. As in MySQL, each unit is 1024 of the one before.
#[derive(Clone, Copy, Debug, PartialEq)]
struct ByteSize(u64);

impl FromStr for ByteSize {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (digits, unit) =
            text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
        let shift = match unit.trim().to_ascii_uppercase().as_str() {
            "" | "B" => 0,
            "K" | "KB" | "KIB" => 10,
            "M" | "MB" | "MIB" => 20,
            "G" | "GB" | "GIB" => 30,
            "T" | "TB" | "TIB" => 40,
            _ => bail!("expected a whole number and a unit, such as 512MB or 4GB"),
        };
        let count: u64 = digits.parse().context("expected a size, such as 512MB or 4GB")?;
        count.checked_mul(1 << shift).map(Self).context("the size is too large")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_take_units() {
        let size = |text: &str| text.parse::<ByteSize>().ok().map(|size| size.0);
        assert_eq!(
            [size("100"), size("2kb"), size("512 MiB"), size("4G")],
            [100, 2048, 512 << 20, 4 << 30].map(Some)
        );
        assert_eq!([size(""), size("1.5GB"), size("-1"), size("99999999TB")], [None; 4]);
    }
}

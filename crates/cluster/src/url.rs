//! The store's URL, which never shows its password.

use std::fmt;

use reckon_error::Result;

use crate::errors;

/// `mongodb://[user:password@]host:port[,host:port]/name[?options]`
///
/// It prints without the user, the password and the options, some of which are secrets too.
#[derive(Clone)]
pub struct StoreUrl {
    whole: String,
    hosts: String,
    pub(crate) database: String,
}

impl StoreUrl {
    /// No error repeats any part of `text`.
    pub fn parse(text: &str) -> Result<Self> {
        let whole = text.trim();
        let Some(rest) = whole.strip_prefix("mongodb://") else {
            return Err(match whole.starts_with("mongodb+srv://") {
                true => reckon_error::unsupported("mongodb+srv:// URLs; list the hosts"),
                false => errors::bad_url("must begin with mongodb://"),
            });
        };
        // A password with an unescaped `/` or `?` would otherwise pass for hosts.
        let (login, place) = rest.rsplit_once('@').unwrap_or(("", rest));
        if login.contains(['/', '?', '@']) {
            return Err(errors::bad_url("has a /, ? or @ that must be written as %2F, %3F or %40"));
        }
        let (hosts, database) = place.split('?').next().unwrap_or(place).split_once('/').unzip();
        let is_host = |host: &str| {
            let port = host.rsplit_once(':').filter(|_| !host.ends_with(']')).map(|it| it.1);
            !host.is_empty() && port.is_none_or(|port| port.parse::<u16>().is_ok())
        };
        match (hosts, database) {
            (Some(hosts), Some(database))
                if hosts.split(',').all(is_host) && !database.is_empty() =>
            {
                Ok(Self { whole: whole.into(), hosts: hosts.into(), database: database.into() })
            }
            _ => Err(errors::bad_url("must name a database, as mongodb://host:27017/name does")),
        }
    }

    pub(crate) fn with_secrets(&self) -> &str {
        &self.whole
    }

    /// For the driver's messages, which may quote the URL.
    pub(crate) fn without_secrets(&self, text: &str) -> String {
        let login = self.whole["mongodb://".len()..].rsplit_once('@').map(|(login, _)| login);
        let password = login.and_then(|login| login.split_once(':')).map(|(_, password)| password);
        let options = self.whole.split(['?', '&']).skip(1).filter_map(|it| it.split_once('='));
        let is_secret = |name: &str| ["password", "properties"].iter().any(|it| name.contains(it));
        let options = options.filter(|(name, _)| is_secret(&name.to_lowercase())).map(|it| it.1);
        let secrets = password.into_iter().chain(options).filter(|secret| !secret.is_empty());
        secrets.fold(text.into(), |text, secret| text.replace(secret, "***"))
    }
}

impl fmt::Display for StoreUrl {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mongodb://{}/{}", self.hosts, self.database)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_form_shows_a_secret() {
        let url = "mongodb://me:s3cret@a:1,[::1]/db?tlsCertificateKeyFilePassword=k3y&w=1";
        let parsed = StoreUrl::parse(url).unwrap();
        assert_eq!(parsed.to_string(), "mongodb://a:1,[::1]/db");
        assert_eq!(parsed.without_secrets("s3cret k3y w=1"), "*** *** w=1");
        for bad in [
            "mongodb://me:s3cret@a:1",
            "mongodb://me:s3cret@a:1/?w=1",
            "mongodb://me:s3cret/x@a:1/db",
            "mongodb://me:s3cret/db",
            "mongodb+srv://me:s3cret@a/db",
            "mysql://me:s3cret@a/db",
        ] {
            let error = StoreUrl::parse(bad).err().unwrap();
            assert!(!error.message().contains("s3cret"), "{error}");
        }
    }
}

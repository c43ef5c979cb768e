//! The patterns that name hosts and databases.

use std::net::{IpAddr, Ipv4Addr};

/// As in LIKE, but case matters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Pattern {
    pub(crate) text: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Piece {
    Exactly(char),
    AnyOne,
    AnyRun,
}

impl Pattern {
    pub(crate) fn new(text: &str) -> Self {
        let mut characters = text.chars();
        let pieces = std::iter::from_fn(|| {
            Some(match characters.next()? {
                '%' => Piece::AnyRun,
                '_' => Piece::AnyOne,
                '\\' => Piece::Exactly(characters.next().unwrap_or('\\')),
                other => Piece::Exactly(other),
            })
        });
        Self { text: text.into(), pieces: pieces.collect() }
    }

    pub(crate) fn matches(&self, name: &str) -> bool {
        self.fits(name.chars().map(Piece::Exactly))
    }

    /// Whether it matches every name that `other` does. Matching the other's text is not enough:
    /// the holder of `a_` could then grant `a%`.
    pub(crate) fn covers(&self, other: &Self) -> bool {
        self.fits(other.pieces.iter().copied())
    }

    /// Higher for a pattern whose first wildcard comes later.
    pub(crate) fn narrowness(&self) -> (usize, usize) {
        let is_wild = |piece: &Piece| !matches!(piece, Piece::Exactly(_));
        (self.pieces.iter().position(is_wild).unwrap_or(usize::MAX), self.pieces.len())
    }

    /// After a mismatch, only the latest `%` needs to take one more piece.
    fn fits(&self, mut subject: impl Iterator<Item = Piece> + Clone) -> bool {
        let mut pattern = self.pieces.iter();
        let mut latest_run = None;
        loop {
            let wanted = pattern.next();
            if wanted == Some(&Piece::AnyRun) {
                latest_run = Some((pattern.clone(), subject.clone()));
                continue;
            }
            match (wanted, subject.next()) {
                (_, None) => return wanted.is_none(),
                (Some(Piece::AnyOne), Some(Piece::Exactly(_))) => {}
                (Some(wanted), Some(found)) if *wanted == found => {}
                _ => {
                    let Some((after, rest)) = &mut latest_run else { return false };
                    rest.next();
                    pattern = after.clone();
                    subject = rest.clone();
                }
            }
        }
    }
}

pub(crate) const LOCALHOST: &str = "localhost";

/// `None` is the Unix socket.
pub(crate) fn is_local(client: Option<IpAddr>) -> bool {
    client.is_none_or(|address| address.is_loopback())
}

/// How narrowly an account's host matches a client, if it does: an address or `localhost`, then a
/// network, then a pattern. No name is ever looked up.
pub(crate) fn host_match(host: &str, client: Option<IpAddr>) -> Option<(u8, (usize, usize))> {
    if let Some((network, mask)) = network(host) {
        let Some(IpAddr::V4(address)) = client else { return None };
        return (address & mask == network).then_some((1, (mask.to_bits() as usize, 0)));
    }
    let pattern = Pattern::new(if host.is_empty() { "%" } else { host });
    let matches = (is_local(client) && pattern.matches(LOCALHOST))
        || client.is_some_and(|address| pattern.matches(&address.to_string()));
    let narrowness = pattern.narrowness();
    matches.then_some((if narrowness.0 == usize::MAX { 2 } else { 0 }, narrowness))
}

/// Whether it could match only by a look-up in DNS.
pub(crate) fn is_host_name(host: &str) -> bool {
    let is_numeric = |c: char| c.is_ascii_digit() || "./%_".contains(c);
    !host.contains(':') && !host.chars().all(is_numeric) && !Pattern::new(host).matches(LOCALHOST)
}

/// `10.0.0.0/8` or `10.0.0.0/255.0.0.0`
fn network(host: &str) -> Option<(Ipv4Addr, Ipv4Addr)> {
    let (address, mask) = host.split_once('/')?;
    let mask = match mask.parse::<u32>() {
        Ok(bits @ 0..=32) => u32::MAX.unbounded_shl(32 - bits).into(),
        _ => mask.parse().ok()?,
    };
    Some((address.parse().ok()?, mask))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn patterns_match_names_and_cover_narrower_patterns() {
        for (pattern, other, matches, covers) in [
            ("app", "app", true, true),
            ("app", "App", false, false),
            ("app", "apps", false, false),
            ("a%c%", "abbcd", true, true),
            ("a%c", "acb", false, false),
            ("%", "", true, true),
            ("a_", "a%", true, false),
            ("a%", "a_", true, true),
            ("a\\_", "a_", true, false),
            ("a\\_", "ab", false, false),
        ] {
            let pattern = Pattern::new(pattern);
            let found = (pattern.matches(other), pattern.covers(&Pattern::new(other)));
            assert_eq!(found, (matches, covers), "{} and {other}", pattern.text);
        }
    }

    #[test]
    fn the_narrowest_host_ranks_highest() {
        let client = "10.1.2.3".parse().ok();
        let hosts = ["%", "10.%", "10.1.2._", "10.0.0.0/8", "10.1.0.0/255.255.0.0", "10.1.2.3"];
        let ranks = hosts.map(|host| host_match(host, client).unwrap());
        assert!(ranks.is_sorted_by(|a, b| a < b), "{ranks:?}");
        for host in ["localhost", "127.0.0.1", "10.1.2.30", "10.2.0.0/16", "10.0.0.0/33", "l%"] {
            assert_eq!(host_match(host, client), None, "{host}");
        }
        assert!(host_match("localhost", None).is_some() && host_match("127.0.0.1", None).is_none());
    }
}

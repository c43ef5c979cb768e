//! MySQL's character sets and collations.
//!
//! Text inside the server is UTF-8 whatever its [`Charset`]; only `binary` holds raw bytes.
//! A [`Collation`] compares such text, matches patterns in it and turns it into index keys.
//! Every function accepts malformed UTF-8.

mod charset;
mod collation;
mod key;
mod latin1;
mod pattern;
mod utf8;

pub use charset::{Charset, InvalidAt};
pub use collation::Collation;

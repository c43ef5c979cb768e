//! MySQL's character sets and collations.
//!
//! Text inside the server is UTF-8 whatever its [`Charset`]; only `binary` holds raw bytes.
//! A [`Collation`] compares such text, matches patterns in it and turns it into index keys.
//! Every function accepts malformed UTF-8.
//!
//! ```
//! use reckon_collation::Collation;
//!
//! assert!(Collation::DEFAULT.compare("Straße".as_bytes(), b"STRASSE").is_eq());
//! assert!(Collation::DEFAULT.like("Café".as_bytes(), b"c%e", '\\'));
//! ```

mod charset;
mod collation;
mod key;
mod latin1;
mod pattern;
mod scheme;
mod simple;
mod table;
mod uca;
mod utf8;

pub use charset::{Charset, InvalidAt};
pub use collation::Collation;

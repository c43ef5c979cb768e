//! Hides passwords in text that is about to be stored, logged or quoted in an error.
//!
//! In a statement that parses, the grammar says where they are. In any other text nothing does, so
//! much more is hidden.

mod clues;
mod masked;
mod parsed;
mod unparsed;

pub use masked::Masked;
pub use parsed::mask_passwords;
pub use unparsed::{mask_unparsed, text_near};

mod target;

pub use target::{KeyOf, Link, Target, TargetId};

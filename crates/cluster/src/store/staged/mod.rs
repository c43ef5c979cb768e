//! Commits that are too large for one MongoDB transaction.
//!
//! Such a commit goes through three stages, each made of ordinary commits:
//!
//! 1. Its parts are *staged* under keys of the store's own, where no reader looks.
//! 2. One write of its record *publishes* it. From then on, snapshots lay the parts over the blocks.
//! 3. Each part is *applied*: written into its blocks and deleted, which no reader can tell.
//!
//! Any node can apply any part, and whoever writes among a published part's keys applies it first.
//! So nothing relies on the locks of the commit's node once it is published, and the others finish
//! or discard what a failed node has left.

mod apply;
mod format;
mod parts;
mod publish;
mod recovery;
mod view;

pub(super) use format::{Record, Records, is_own_key};
pub(super) use parts::PartCache;
pub(super) use recovery::Recovery;
pub(super) use view::with_published;

mod access_paths;
mod analyze;
mod docs;
mod harness;
mod serve;
mod slt;

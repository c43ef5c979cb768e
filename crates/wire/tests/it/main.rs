//! The protocol over loopback, against a mock backend.

mod commands;
mod extensions;
mod lifecycle;
mod login;
mod malformed;
mod mock;
mod prepared;
mod raw;
mod results;
mod samples;

mod analyze;
mod harness;
mod serve;

mod harness;
mod serve;

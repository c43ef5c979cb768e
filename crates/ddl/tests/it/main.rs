mod harness;
mod scripts;

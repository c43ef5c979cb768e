#![no_main]

use reckon_fuzz::{sql, plant};

libfuzzer_sys::fuzz_target!(init: plant("sql", sql::seeds()), |bytes: &[u8]| _ = sql::run(bytes));

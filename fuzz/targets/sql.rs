#![no_main]

use reckon_fuzz::{plant, sql};

libfuzzer_sys::fuzz_target!(init: plant("sql", sql::seeds()), |bytes: &[u8]| {
    sql::run(bytes);
});

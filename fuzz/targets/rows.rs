#![no_main]

use reckon_fuzz::{rows, plant};

libfuzzer_sys::fuzz_target!(init: plant("rows", rows::seeds()), |bytes: &[u8]| {
    rows::run(bytes);
});

#![no_main]

use reckon_fuzz::{json, plant};

libfuzzer_sys::fuzz_target!(init: plant("json", json::seeds()), |bytes: &[u8]| {
    json::run(bytes);
});

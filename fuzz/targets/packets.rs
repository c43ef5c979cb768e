#![no_main]

use reckon_fuzz::{packets, plant};

libfuzzer_sys::fuzz_target!(init: plant("packets", packets::seeds()), |bytes: &[u8]| {
    packets::run(bytes);
});

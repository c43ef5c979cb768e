/// MySQL's generator, so that a seed gives the same numbers there and here.
pub(crate) struct SeededRandom(u64, u64);

impl SeededRandom {
    const MODULUS: u64 = 0x3FFF_FFFF;

    pub(super) fn new(seed: u32) -> Self {
        let first = seed.wrapping_mul(0x1_0001).wrapping_add(55_555_555);
        let second = seed.wrapping_mul(0x1000_0001);
        Self(u64::from(first) % Self::MODULUS, u64::from(second) % Self::MODULUS)
    }

    pub(super) fn next(&mut self) -> f64 {
        self.0 = (self.0 * 3 + self.1) % Self::MODULUS;
        self.1 = (self.0 + self.1 + 33) % Self::MODULUS;
        self.0 as f64 / Self::MODULUS as f64
    }
}

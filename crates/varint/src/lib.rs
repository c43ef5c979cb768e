//! Variable-length integers (LEB128): seven bits in each byte, the lowest first, and the top bit set
//! in all bytes but the last.
//!
//! **Rows, JSON documents and a cluster's blocks store these bytes, so they never change.**

#[inline]
pub fn write(mut value: u64, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// Takes one off the front of `bytes`. `None` if it is cut short, or runs past ten bytes.
#[inline(always)]
pub fn read(bytes: &mut &[u8]) -> Option<u64> {
    let mut value = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        value |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(value);
        }
    }
    None
}

/// As [`read`], for a length.
#[inline(always)]
pub fn read_length(bytes: &mut &[u8]) -> Option<usize> {
    read(bytes)?.try_into().ok()
}

/// Maps 0, -1, 1, -2 and so on to 0, 1, 2, 3, so that a number near zero takes few bytes.
#[inline]
pub fn zigzag(value: i64) -> u64 {
    ((value << 1) ^ (value >> 63)).cast_unsigned()
}

/// Undoes [`zigzag`].
#[inline]
pub fn unzigzag(value: u64) -> i64 {
    (value >> 1).cast_signed() ^ -(value & 1).cast_signed()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bytes_never_change() {
        let largest = [0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0xFF, 0x01];
        let cases: [(u64, &[u8]); 4] =
            [(0, &[0]), (127, &[0x7F]), (300, &[0xAC, 0x02]), (u64::MAX, &largest)];
        for (value, mut bytes) in cases {
            let mut written = Vec::new();
            write(value, &mut written);
            assert_eq!(written, bytes);
            assert_eq!(read(&mut bytes), Some(value));
            assert!(bytes.is_empty());
        }
        for (signed, unsigned) in [(0, 0), (-1, 1), (1, 2), (i64::MIN, u64::MAX)] {
            assert_eq!(zigzag(signed), unsigned);
            assert_eq!(unzigzag(unsigned), signed);
        }
    }

    #[test]
    fn one_that_does_not_end_is_refused() {
        assert_eq!(read(&mut &[0x80][..]), None);
        assert_eq!(read(&mut &[0x80; 11][..]), None);
    }
}

use reckon_store::Key;

/// The keys that cut `lower..upper` into `regions` even parts, judged by the 8 bytes after the
/// bounds' common prefix. `lower` must be below `upper`.
pub fn interpolate(lower: &[u8], upper: &[u8], regions: u64) -> Vec<Key> {
    let common = lower.iter().zip(upper).take_while(|(a, b)| a == b).count();
    let number = |key: &[u8]| {
        let mut bytes = [0; 8];
        bytes.iter_mut().zip(&key[common..]).for_each(|(to, from)| *to = *from);
        u64::from_be_bytes(bytes)
    };
    let first = number(lower);
    let step = (number(upper) - number(lower)) / regions;
    let point = |k: u64| [&lower[..common], &(first + k * step).to_be_bytes()].concat();
    (1..regions).map(|k| Key::from(&point(k)[..])).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn points_are_even_after_the_common_prefix() {
        let points = super::interpolate(b"ka", b"ke", 4);
        let points: Vec<&[u8]> = points.iter().map(|key| &key[..]).collect();
        assert_eq!(points, [b"kb\0\0\0\0\0\0\0", b"kc\0\0\0\0\0\0\0", b"kd\0\0\0\0\0\0\0"]);
    }
}

//! Turns weights into prefix-free keys.

pub(crate) fn write(weights: impl Iterator<Item = u8>, pads: bool, out: &mut Vec<u8>) {
    let mut spaces = 0;
    for weight in weights {
        match weight {
            b' ' if pads => spaces += 1,
            0 | 1 if !pads => out.extend([1, weight + 1]),
            _ => {
                for _ in 0..std::mem::take(&mut spaces) {
                    out.extend([b' ', if weight < b' ' { 1 } else { 3 }]);
                }
                out.push(weight);
            }
        }
    }
    out.extend_from_slice(if pads { b" \x02" } else { b"\0" });
}

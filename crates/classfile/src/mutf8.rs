//! Modified UTF-8: each UTF-16 unit is encoded alone, and NUL takes two bytes.

/// The UTF-16 units of `bytes`. A byte that starts no whole sequence stands for itself.
pub fn units(mut bytes: &[u8]) -> impl Iterator<Item = u16> {
    let bits = |byte: u8, count: u32| u16::from(byte) & ((1 << count) - 1);
    std::iter::from_fn(move || {
        let (unit, length) = match *bytes {
            [] => return None,
            [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (bits(a, 5) << 6 | bits(b, 6), 2),
            [a @ 0xe0..=0xef, b @ 0x80..=0xbf, c @ 0x80..=0xbf, ..] => {
                (bits(a, 4) << 12 | bits(b, 6) << 6 | bits(c, 6), 3)
            }
            [a, ..] => (a.into(), 1),
        };
        bytes = &bytes[length..];
        Some(unit)
    })
}

pub fn decode(bytes: &[u8]) -> Vec<u16> {
    if bytes.is_ascii() { bytes.iter().map(|&byte| byte.into()).collect() } else { units(bytes).collect() }
}

pub fn encode(units: &[u16]) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(units.len());
    let continuation = |bits: u16| 0x80 | (bits & 0x3f) as u8;
    for &unit in units {
        match unit {
            1..=0x7f => bytes.push(unit as u8),
            0 | 0x80..=0x7ff => bytes.extend([0xc0 | (unit >> 6) as u8, continuation(unit)]),
            _ => bytes.extend([0xe0 | (unit >> 12) as u8, continuation(unit >> 6), continuation(unit)]),
        }
    }
    bytes
}

/// Lossy: an unpaired surrogate becomes U+FFFD.
pub fn to_string(bytes: &[u8]) -> String {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf16_lossy(&decode(bytes)), str::to_owned)
}

/// Whether `bytes` is well formed. Class files before version 48 may use longer sequences than needed.
pub fn is_valid(mut bytes: &[u8], allow_overlong: bool) -> bool {
    if bytes.iter().fold(true, |plain, &byte| plain & (byte as i8 > 0)) {
        return true;
    }
    loop {
        let (length, overlong) = match *bytes {
            [] => return true,
            [1..=0x7f, ..] => (1, false),
            [a @ 0xc0..=0xdf, b @ 0x80..=0xbf, ..] => (2, a < 0xc2 && (a, b) != (0xc0, 0x80)),
            [a @ 0xe0..=0xef, b @ 0x80..=0xbf, 0x80..=0xbf, ..] => (3, a == 0xe0 && b < 0xa0),
            _ => return false,
        };
        if overlong && !allow_overlong {
            return false;
        }
        bytes = &bytes[length..];
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_survives_a_round_trip() {
        let all: Vec<u16> = (0..=u16::MAX).collect();
        let bytes = encode(&all);
        assert!(is_valid(&bytes, false) && !bytes.contains(&0));
        assert_eq!(decode(&bytes), all);
    }

    #[test]
    fn surrogate_pairs_join() {
        assert_eq!(to_string(b"\xed\xa0\xbd\xed\xb8\x80\xc0\x80"), "\u{1f600}\0");
    }
}

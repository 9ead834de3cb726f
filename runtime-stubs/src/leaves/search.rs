//! Finds one string in another. Sixteen bytes of positions at a time are filtered by the needle's first and last
//! characters, and only those that pass are compared.

use crate::arch::vectors::matches;

/// A string's character: Latin-1 or UTF-16.
pub trait Unit: Copy + Into<u16> {}

impl Unit for u8 {}
impl Unit for u16 {}

/// The needle is not empty.
pub fn find<H: Unit, N: Unit>(haystack: &[H], needle: &[N]) -> Option<usize> {
    let positions = (haystack.len() + 1).checked_sub(needle.len())?;
    let is_at =
        |&position: &usize| haystack[position..].iter().zip(needle).all(|(&one, &other)| one.into() == other.into());
    let (last, lanes) = (needle.len() - 1, 16 / size_of::<H>());
    let whole = positions / lanes * lanes;
    for start in (0..whole).step_by(lanes) {
        let mut bits =
            matches(&haystack[start..], needle[0].into()) & matches(&haystack[start + last..], needle[last].into());
        while bits != 0 {
            let position = start + bits.trailing_zeros() as usize / size_of::<H>();
            if is_at(&position) {
                return Some(position);
            }
            bits &= bits - 1;
        }
    }
    (whole..positions).find(|position| haystack[*position].into() == needle[0].into() && is_at(position))
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn agrees_with_a_plain_search() {
        let text: Vec<u8> = (0..90u32).map(|index| (index * index / 7 % 3) as u8).collect();
        let wide: Vec<u16> = text.iter().map(|&byte| byte.into()).collect();
        for (start, length, end) in
            (0..80).flat_map(|start| [1, 2, 5, 9].map(|length| (start, length, 90 - start % 50)))
        {
            let needle = &text[start..start + length];
            let expected = text[..end].windows(length).position(|window| window == needle);
            assert_eq!((find(&text[..end], needle), find(&wide[..end], needle)), (expected, expected));
        }
    }
}

//! Loops over strings and arrays. Long inputs go to a copy of each that uses the widest vectors that the processor has.

use multiversion::multiversion;

/// In elements. Below this, choosing the wide code costs more than it saves.
const LONG: usize = 64;

/// Defines a function that does its work in wide vectors if `$length` is long.
macro_rules! wide {
    ($(#[$doc:meta])* fn $name:ident [$($generics:tt)*] ($($arg:ident: $ty:ty),*) -> $result:ty, by $length:expr, $body:block) => {
        $(#[$doc])*
        #[inline]
        pub fn $name<$($generics)*>($($arg: $ty),*) -> $result {
            #[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2", "x86_64+avx2"))]
            fn widely<$($generics)*>($($arg: $ty),*) -> $result $body
            if $length >= LONG { widely($($arg),*) } else $body
        }
    };
}

wide! {
    /// How many units come before the first that is above `greatest`, which is a run of low bits.
    fn leading[U: Copy + Default + Ord + std::ops::BitOr<Output = U>](units: &[U], greatest: U) -> usize, by units.len(), {
        let fits = |chunk: &[U]| chunk.iter().fold(U::default(), |bits, &unit| bits | unit) <= greatest;
        let whole = LONG * units.as_chunks::<LONG>().0.iter().take_while(|chunk| fits(*chunk)).count();
        let rest = &units[whole..units.len().min(whole + LONG)];
        whole + if fits(rest) { rest.len() } else { rest.iter().take_while(|&&unit| unit <= greatest).count() }
    }
}

wide! {
    fn widen[](bytes: &[u8], chars: &mut [u16]) -> (), by bytes.len(), {
        chars.iter_mut().zip(bytes).for_each(|(unit, &byte)| *unit = byte.into());
    }
}

wide! {
    fn narrow[](chars: &[u16], bytes: &mut [u8]) -> (), by chars.len(), {
        bytes.iter_mut().zip(chars).for_each(|(byte, &unit)| *byte = unit as u8);
    }
}

wide! {
    /// The first index at which the two have different characters.
    fn first_unlike[](bytes: &[u8], chars: &[u16]) -> Option<usize>, by bytes.len(), {
        let is_alike = |(bytes, chars): &(&[u8; 16], &[u16; 16])| {
            bytes.iter().zip(*chars).fold(0, |bits, (&byte, &unit)| bits | (u16::from(byte) ^ unit)) == 0
        };
        let whole = 16 * bytes.as_chunks().0.iter().zip(chars.as_chunks().0).take_while(is_alike).count();
        bytes[whole..].iter().zip(&chars[whole..]).position(|(&byte, &unit)| u16::from(byte) != unit).map(|at| whole + at)
    }
}

wide! {
    fn position[](chars: &[u16], wanted: u16) -> Option<usize>, by chars.len(), {
        let lacks = |chunk: &&[u16; 16]| !chunk.iter().fold(false, |has, &unit| has | (unit == wanted));
        let whole = 16 * chars.as_chunks().0.iter().take_while(lacks).count();
        chars[whole..].iter().position(|&unit| unit == wanted).map(|at| whole + at)
    }
}

wide! {
    fn fill[T: Copy](elements: &mut [T], value: T) -> (), by elements.len(), {
        elements.fill(value);
    }
}

/// Goes on with the hash of `String` and `Arrays`.
#[inline]
pub fn hash<U: Copy + Into<i32>>(start: i32, units: &[U]) -> u32 {
    const LANES: usize = 64;
    #[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2", "x86_64+avx2"))]
    fn widely<U: Copy + Into<i32>>(start: i32, groups: &[[U; LANES]]) -> i32 {
        const WEIGHTS: [i32; LANES] = {
            let (mut weights, mut lane) = ([1i32; LANES], LANES - 1);
            while lane > 0 {
                weights[lane - 1] = weights[lane].wrapping_mul(31);
                lane -= 1;
            }
            weights
        };
        let mut sums = [0; LANES];
        sums[LANES - 1] = start;
        for group in groups {
            for (sum, &unit) in sums.iter_mut().zip(group) {
                *sum = sum.wrapping_mul(WEIGHTS[0].wrapping_mul(31)).wrapping_add(unit.into());
            }
        }
        sums.iter().zip(WEIGHTS).fold(0, |hash, (sum, weight)| hash.wrapping_add(sum.wrapping_mul(weight)))
    }
    let (groups, rest) = units.as_chunks();
    let start = if groups.is_empty() { start } else { widely(start, groups) };
    // Four at a time shorten the chain of multiplications.
    let step = |hash: i32, &unit: &U| hash.wrapping_mul(31).wrapping_add(unit.into());
    let (fours, rest) = rest.as_chunks::<4>();
    let whole =
        fours.iter().fold(start, |hash, four| hash.wrapping_mul(31i32.pow(4)).wrapping_add(four.iter().fold(0, step)));
    rest.iter().fold(whole, step) as u32
}

/// Of two that are equally long. It goes a word at a time, and the last word overlaps the one before.
#[inline]
pub fn first_difference(one: &[u8], other: &[u8]) -> Option<usize> {
    fn by_words<const N: usize>(one: &[u8], other: &[u8], start: usize) -> Option<usize> {
        let word = |bytes: &[u8], offset: usize| {
            let mut word = [0; 16];
            word[..N].copy_from_slice(&bytes[offset..offset + N]);
            u128::from_le_bytes(word)
        };
        let at = |offset| {
            let difference = word(one, offset) ^ word(other, offset);
            (difference != 0).then(|| offset + difference.trailing_zeros() as usize / 8)
        };
        (start / N..one.len() / N).find_map(|index| at(index * N)).or_else(|| at(one.len() - N))
    }
    #[multiversion(targets("x86_64+avx512f+avx512bw+avx512vl+avx2", "x86_64+avx2"))]
    fn equal_blocks(one: &[[u8; 128]], other: &[[u8; 128]]) -> usize {
        let is_equal = |(one, other): &(&[u8; 128], &[u8; 128])| {
            one.iter().zip(*other).fold(0, |bits, (a, b)| bits | (a ^ b)) == 0
        };
        one.iter().zip(other).take_while(is_equal).count()
    }
    match one.len() {
        256.. => by_words::<16>(one, other, 128 * equal_blocks(one.as_chunks().0, other.as_chunks().0)),
        16.. => by_words::<16>(one, other, 0),
        8.. => by_words::<8>(one, other, 0),
        4.. => by_words::<4>(one, other, 0),
        _ => one.iter().zip(other).position(|(one, other)| one != other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_an_odd_unit_anywhere() {
        for length in (0..70).chain([127, 128, 255, 256, 257, 400]) {
            let (one, chars) = (vec![7; length], vec![7; length]);
            assert_eq!(
                (first_difference(&one, &one), first_unlike(&one, &chars), leading(&one, 0x7f)),
                (None, None, length)
            );
            for offset in 0..length {
                let (mut other, mut wide) = (one.clone(), chars.clone());
                other[offset..].fill(0x87);
                wide[offset] = 0x107;
                let found = [first_difference(&one, &other), first_unlike(&one, &wide), position(&wide, 0x107)];
                assert_eq!((found, leading(&other, 0x7f), leading(&wide, 0xff)), ([Some(offset); 3], offset, offset));
            }
        }
    }
}

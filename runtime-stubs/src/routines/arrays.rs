//! Comparing, searching, hashing and sorting strings and arrays.

use super::encodings::narrow;
use super::objects::{Array, Object, Span};
use super::typed::{Routine, reading, writing};
use crate::text;
use davit_runtime::vm;
use smallvec::SmallVec;

/// In elements. The library's own loops take longer arrays, since they reach safepoints.
const LONGEST: usize = 1 << 21;

type Bytes = Array<u8>;
type Chars = Array<u16>;

pub static LATIN1: &[Routine] = &[
    reading("compareTo([B[B)I", |one: Bytes, other: Bytes| compare(one, other, text::first_difference)),
    reading("compareToUTF16([B[B)I", |one: Bytes, other: Chars| compare(one, other, text::first_unlike)),
    reading("lastIndexOf([BII)I", |bytes: Bytes, wanted: i32, last: i32| {
        let bytes = bytes.all()?.read();
        let searched = &bytes[..usize::try_from(last).map_or(0, |last| bytes.len().min(last + 1))];
        Some(index(u8::try_from(wanted).ok().and_then(|wanted| memchr::memrchr(wanted, searched))))
    }),
];

pub static UTF16: &[Routine] = &[
    reading("compareTo([B[B)I", |one: Chars, other: Chars| {
        compare(one, other, |one, other| {
            Some(text::first_difference(bytemuck::cast_slice(one), bytemuck::cast_slice(other))? / 2)
        })
    }),
    reading("compareToLatin1([B[B)I", |one: Chars, other: Bytes| Some(-compare(other, one, text::first_unlike)?)),
    reading("indexOfChar([BIII)I", |chars: Chars, wanted: i32, start: i32, end: i32| {
        let found = text::position(chars.range(start, end)?.read(), wanted.try_into().ok()?);
        Some(index(found.map(|at| start as usize + at)))
    }),
    writing("compress([CI[BII)I", compress),
    writing("compress([BI[BII)I", compress),
    writing("getChars([BII[CI)V", |string: Chars, start: i32, end: i32, chars: Chars, to: i32| {
        let (string, chars) = string.range(start, end)?.into(chars.span(to, end - start)?)?;
        chars.copy_from_slice(string);
        Some(())
    }),
];

pub static ARRAYS: &[Routine] = &[
    writing("fill([BB)V", |array: Array<i8>, value: i32| fill(array.all(), value as i8)),
    writing("fill([CC)V", |array: Array<u16>, value: i32| fill(array.all(), value as u16)),
    writing("fill([II)V", |array: Array<i32>, value: i32| fill(array.all(), value)),
    writing("fill([JJ)V", |array: Array<i64>, value: i64| fill(array.all(), value)),
    writing("fill([DD)V", |array: Array<f64>, value: f64| fill(array.all(), value)),
    reading("hashCode([B)I", hash_all::<i8>),
    reading("hashCode([C)I", hash_all::<u16>),
    reading("hashCode([I)I", hash_all::<i32>),
];

pub static SUPPORT: &[Routine] = &[reading("vectorizedHashCode(Ljava/lang/Object;IIII)I", hash_range)];

pub static SORTS: &[Routine] = &[
    writing(
        "sort(Ljava/util/DualPivotQuicksort$Sorter;[IIII)V",
        |sorter: Object, array: Array<i32>, depth: i32, start: i32, end: i32| {
            to_sort(sorter, array, depth, start, end).map(sort)
        },
    ),
    writing(
        "sort(Ljava/util/DualPivotQuicksort$Sorter;[JIII)V",
        |sorter: Object, array: Array<i64>, depth: i32, start: i32, end: i32| {
            to_sort(sorter, array, depth, start, end).map(sort)
        },
    ),
    writing(
        "sort(Ljava/util/DualPivotQuicksort$Sorter;[FIII)V",
        |sorter: Object, array: Array<i32>, depth: i32, start: i32, end: i32| {
            to_sort(sorter, array, depth, start, end).map(sort_reals)
        },
    ),
    writing(
        "sort(Ljava/util/DualPivotQuicksort$Sorter;[DIII)V",
        |sorter: Object, array: Array<i64>, depth: i32, start: i32, end: i32| {
            to_sort(sorter, array, depth, start, end).map(sort_reals)
        },
    ),
];

fn compress(chars: Chars, from: i32, bytes: Bytes, to: i32, count: i32) -> Option<i32> {
    match vm().config.release {
        17 => narrow::<0xff>(chars, from, bytes, to, count).map(|done| if done == count { done } else { 0 }),
        // Its updates differ in what they give for a character that does not fit.
        21 if text::leading(chars.span(from, count)?.read(), 0xff) < count as usize => None,
        _ => narrow::<0xff>(chars, from, bytes, to, count),
    }
}

fn fill<T: Copy>(elements: Option<Span<T>>, value: T) -> Option<()> {
    Some(elements?.write()).filter(|elements| elements.len() <= LONGEST).map(|elements| text::fill(elements, value))
}

fn index(found: Option<usize>) -> i32 {
    found.map_or(-1, |index| index as i32)
}

#[inline(always)]
fn compare<A: Copy + Into<i32>, B: Copy + Into<i32>>(
    one: Array<A>,
    other: Array<B>,
    differ: impl Fn(&[A], &[B]) -> Option<usize>,
) -> Option<i32> {
    let (one, other) = (one.all()?.read(), other.all()?.read());
    let common = one.len().min(other.len());
    let at =
        if common > 0 && one[0].into() != other[0].into() { Some(0) } else { differ(&one[..common], &other[..common]) };
    Some(at.map_or(one.len() as i32 - other.len() as i32, |at| one[at].into() - other[at].into()))
}

fn hash<U: Copy + Into<i32>>(seed: i32, elements: &[U]) -> Option<i32> {
    (elements.len() <= LONGEST).then(|| text::hash(seed, elements) as i32)
}

fn hash_all<U: Copy + Into<i32>>(array: Array<U>) -> Option<i32> {
    array.all().map_or(Some(0), |all| hash(1, all.read()))
}

/// The type is numbered as `newarray` has it, and `boolean` stands for bytes without a sign.
fn hash_range(array: Object, start: i32, count: i32, hash: i32, ty: i32) -> Option<i32> {
    fn of<U: Copy + Into<i32>>(array: Object, start: i32, count: i32, seed: i32) -> Option<i32> {
        self::hash(seed, array.as_array::<U>()?.span(start, count)?.read())
    }
    match ty {
        4 => of::<u8>(array, start, count, hash),
        5 => of::<u16>(array, start, count, hash),
        8 => of::<i8>(array, start, count, hash),
        9 => of::<i16>(array, start, count, hash),
        10 => of::<i32>(array, start, count, hash),
        _ => None,
    }
}

/// The library keeps parallel sorts, its first look for runs to merge, and what is long enough to hold up a collection.
fn to_sort<'a, T: Copy>(sorter: Object, array: Array<T>, depth: i32, start: i32, end: i32) -> Option<&'a mut [T]> {
    let longest = if depth == 0 { 1 << 9 } else { 1 << 18 };
    Some(array.range(start, end)?.write()).filter(|part| sorter.class().is_none() && part.len() <= longest)
}

/// Works on a copy, because Rust's sort is safe only while no other thread changes the elements.
fn sort<T: Copy + Ord>(elements: &mut [T]) {
    let mut own = SmallVec::<[T; 64]>::from_slice(elements);
    own.sort_unstable();
    elements.copy_from_slice(&own);
}

/// Takes the bits of numbers, of which none is NaN. Those of negative ones are in the reverse of their order.
fn sort_reals<T: Copy + Ord + Default>(bits: &mut [T]) {
    sort(bits);
    let negatives = bits.partition_point(|bits| *bits < T::default());
    bits[..negatives].reverse();
}

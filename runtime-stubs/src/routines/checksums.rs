//! `java.util.zip`'s checksums.

use super::objects::Array;
use super::typed::{Routine, pure, reading};
use crc_fast::{CrcAlgorithm, Digest};

pub static ADLER32: &[Routine] = &[
    pure("update(II)I", |sum: i32, byte: i32| adler32(sum, &[byte as u8])),
    reading("updateBytes(I[BII)I", |sum: i32, bytes: Array<u8>, start: i32, count: i32| {
        Some(adler32(sum, bytes.span(start, count)?.read()))
    }),
];

pub static CRC32: &[Routine] = &[
    pure("update(II)I", |sum: i32, byte: i32| {
        !(zlib_rs::crc32::get_crc_table()[usize::from((!sum ^ byte) as u8)] ^ !sum as u32 >> 8) as i32
    }),
    reading("updateBytes0(I[BII)I", |sum: i32, bytes: Array<u8>, start: i32, count: i32| {
        Some(crc32(sum, bytes.span(start, count)?.read()))
    }),
];

pub static CRC32C: &[Routine] = &[
    reading("updateBytes(I[BII)I", |state: i32, bytes: Array<u8>, start: i32, end: i32| {
        Some(crc32c(state, bytes.range(start, end)?.read()))
    }),
    reading("updateDirectByteBuffer(IJII)I", |state: i32, address: i64, start: i32, end: i32| {
        let (first, count) =
            ((address + i64::from(start)) as *const u8, usize::try_from(end.checked_sub(start)?).ok()?);
        // SAFETY: the class library has checked the range, and keeps the buffer alive.
        Some(crc32c(state, unsafe { std::slice::from_raw_parts(first, count) }))
    }),
];

pub fn adler32(sum: i32, bytes: &[u8]) -> i32 {
    zlib_rs::adler32::adler32(sum as u32, bytes) as i32
}

pub fn crc32(sum: i32, bytes: &[u8]) -> i32 {
    !advance(CrcAlgorithm::Crc32IsoHdlc, !sum, bytes)
}

/// The JDK keeps this one inverted between updates.
fn crc32c(state: i32, bytes: &[u8]) -> i32 {
    advance(CrcAlgorithm::Crc32Iscsi, state, bytes)
}

#[inline(always)]
fn advance(algorithm: CrcAlgorithm, state: i32, bytes: &[u8]) -> i32 {
    let mut digest = Digest::new_with_init_state(algorithm, (state as u32).into());
    digest.update(bytes);
    digest.get_state() as i32
}

//! The checksums, and `Inflater`, which every class of a jar goes through. zlib-rs is about twice as fast as the JDK's zlib.

use super::inflated_classes::Memo;
use crate::support::{illegal_argument, range_within};
use crate::typed::{Native, native};
use davit_runtime::services::objects::exceptions::{ILLEGAL_ARGUMENT, INTERNAL};
use davit_runtime::{Handle, Result, Thread};
use davit_runtime_stubs::routines::checksums;
use std::cell::Cell;
use zlib_rs::{Inflate, InflateError, InflateFlush, Status};

davit_runtime::known! {
    INFLATER = "java/util/zip/Inflater" { INPUT_CONSUMED: i32 = "inputConsumed", OUTPUT_CONSUMED: i32 = "outputConsumed" }
    DATA_FORMAT = "java/util/zip/DataFormatException" {}
}

const WINDOW_BITS: u8 = 15;
/// Many windows long, since zlib-rs copies one window of each piece, and short enough to stay in the cache.
const LARGEST_PIECE: usize = 256 << 10;
/// The states that `inflate` reports.
const ENDED: u64 = 1;
const NEEDS_DICTIONARY: u64 = 2;

/// Routines do the rest.
pub static CRC32: &[Native] = &[native("updateByteBuffer0", |sum: i32, address: i64, start: i32, count: i32| {
    // SAFETY: a buffer does not move.
    checksums::crc32(sum, unsafe { Bytes::at(address + i64::from(start), count).slice() })
})];

pub static ADLER32: &[Native] = &[native("updateByteBuffer", |sum: i32, address: i64, start: i32, count: i32| {
    // SAFETY: as above.
    checksums::adler32(sum, unsafe { Bytes::at(address + i64::from(start), count).slice() })
})];

pub static INFLATING: &[Native] = &[
    native("initIDs", || ()),
    native("init", |is_raw: bool| {
        Box::into_raw(Box::new(Stream::over(Inflate::new(!is_raw, WINDOW_BITS), !is_raw))) as i64
    }),
    native("reset", |stream: i64| {
        let stream = Stream::at(stream);
        stream.inflate.reset(stream.has_header);
        (stream.checksum, stream.reported, stream.memo) =
            (stream.has_header.into(), None, Memo::new(stream.has_header));
    }),
    // SAFETY: `init` made the box, and the class library ends a stream once.
    native("end", |stream: i64| drop(unsafe { Box::from_raw(stream as *mut Stream) })),
    native("getAdler", |stream: i64| Stream::at(stream).reported.unwrap_or(Stream::at(stream).checksum) as i32),
    native("setDictionary", |thread: &Thread, stream: i64, array: Handle, start: i32, count: i32| {
        set_dictionary(thread, stream, Bytes::of(thread, array, start, count)?)
    }),
    native("setDictionaryBuffer", |thread: &Thread, stream: i64, address: i64, count: i32| {
        set_dictionary(thread, stream, Bytes::at(address, count))
    }),
    native(
        "inflateBytesBytes",
        |thread: &Thread,
         this: Handle,
         stream: i64,
         from: Handle,
         at: i32,
         count: i32,
         to: Handle,
         start: i32,
         room: i32| {
            inflate(thread, this, stream, Bytes::of(thread, from, at, count)?, Bytes::of(thread, to, start, room)?)
        },
    ),
    native(
        "inflateBytesBuffer",
        |thread: &Thread, this: Handle, stream: i64, from: Handle, at: i32, count: i32, to: i64, room: i32| {
            inflate(thread, this, stream, Bytes::of(thread, from, at, count)?, Bytes::at(to, room))
        },
    ),
    native(
        "inflateBufferBytes",
        |thread: &Thread, this: Handle, stream: i64, from: i64, count: i32, to: Handle, start: i32, room: i32| {
            inflate(thread, this, stream, Bytes::at(from, count), Bytes::of(thread, to, start, room)?)
        },
    ),
    native(
        "inflateBufferBuffer",
        |thread: &Thread, this: Handle, stream: i64, from: i64, count: i32, to: i64, room: i32| {
            inflate(thread, this, stream, Bytes::at(from, count), Bytes::at(to, room))
        },
    ),
];

struct Stream {
    inflate: Inflate,
    has_header: bool,
    /// Of the output so far. zlib-rs keeps its own to itself.
    checksum: u32,
    /// The checksum of the dictionary that is needed, until output follows.
    reported: Option<u32>,
    memo: Memo,
}

impl Stream {
    fn over(inflate: Inflate, has_header: bool) -> Stream {
        Stream { inflate, has_header, checksum: has_header.into(), reported: None, memo: Memo::new(has_header) }
    }

    fn at<'a>(address: i64) -> &'a mut Stream {
        // SAFETY: the class library passes only a stream that has not ended, and holds its lock.
        unsafe { &mut *(address as *mut Stream) }
    }
}

/// Part of an array or a direct buffer, until the next safepoint.
#[derive(Clone, Copy)]
struct Bytes(*mut u8, usize);

impl Bytes {
    fn of(thread: &Thread, array: Handle, start: i32, count: i32) -> Result<Bytes> {
        let range = range_within(start, count, array.length()).ok_or_else(|| illegal_argument(thread, "Bad range"))?;
        Ok(array.with_elements(|bytes: &mut [u8]| Bytes(bytes[range].as_mut_ptr(), count as usize)))
    }

    fn at(address: i64, count: i32) -> Bytes {
        Bytes(if count == 0 { std::ptr::dangling_mut() } else { address as *mut u8 }, count as usize)
    }

    fn overlaps(self, other: Bytes) -> bool {
        self.0 < other.0.wrapping_add(other.1) && other.0 < self.0.wrapping_add(self.1)
    }

    /// # Safety
    /// No safepoint lies between making `self` and the result's last use, and no other slice of it is written meanwhile.
    unsafe fn slice<'a>(self) -> &'a mut [u8] {
        // SAFETY: an array's range has been checked, and the class library checks a buffer's and keeps it alive.
        unsafe { std::slice::from_raw_parts_mut(self.0, self.1) }
    }
}

fn set_dictionary(thread: &Thread, stream: i64, dictionary: Bytes) -> Result<()> {
    let stream = Stream::at(stream);
    if !matches!(stream.memo, Memo::Recalled { .. }) {
        stream.memo = Memo::Off;
    }
    // SAFETY: callers have just made it, and zlib-rs copies it.
    let set = stream.inflate.set_dictionary(unsafe { dictionary.slice() });
    set.map(drop).map_err(|_| thread.throw_without_message(&ILLEGAL_ARGUMENT))
}

/// Gives the bytes read, the bytes written, and whether the stream has ended or needs a dictionary, packed together.
fn inflate(thread: &Thread, this: Handle, stream: i64, input: Bytes, output: Bytes) -> Result<i64> {
    let stream = Stream::at(stream);
    // SAFETY: callers have just made both.
    let copy = input.overlaps(output).then(|| unsafe { input.slice() }.to_vec());
    // SAFETY: they are now apart, and only throwing reaches a safepoint, after their last use.
    let (input, output) = unsafe { (copy.as_deref().unwrap_or_else(|| input.slice()), output.slice()) };
    if let Some((read, written, has_ended)) = stream.memo.recall(input, output) {
        return Ok(packed(read, written, if has_ended { ENDED } else { 0 }));
    }
    let (status, read, written) = inflate_exactly(&mut stream.inflate, input, output);
    stream.memo.record(input, read, &output[..written], matches!(status, Ok(Status::StreamEnd)));
    if stream.has_header {
        stream.checksum = zlib_rs::adler32::adler32(stream.checksum, &output[..written]);
        stream.reported = None;
    }
    let state = match status {
        Ok(Status::Ok | Status::BufError) => 0,
        Ok(Status::StreamEnd) => ENDED,
        Err(InflateError::NeedDict { dict_id }) => {
            stream.reported = Some(dict_id);
            NEEDS_DICTIONARY
        }
        Err(InflateError::DataError) => {
            this.set(&INPUT_CONSUMED, read as i32);
            this.set(&OUTPUT_CONSUMED, written as i32);
            return Err(thread.throw_with_cause(&DATA_FORMAT, stream.inflate.error_message(), None));
        }
        Err(other) => return Err(thread.throw(&INTERNAL, other.as_str())),
    };
    Ok(packed(read, written, state))
}

/// Gives the bytes read and written. zlib-rs copies whole vectors, which spoils what follows its output, so it works
/// in a scratch buffer.
fn inflate_exactly(
    inflate: &mut Inflate,
    input: &[u8],
    output: &mut [u8],
) -> (std::result::Result<Status, InflateError>, usize, usize) {
    thread_local!(static SCRATCH: Cell<Vec<u8>> = const { Cell::new(Vec::new()) });
    // A thread that is ending may have lost its buffer.
    let mut scratch = SCRATCH.try_with(Cell::take).unwrap_or_default();
    scratch.resize(output.len().min(LARGEST_PIECE).max(scratch.len()), 0);
    let (start_in, start_out, mut read, mut written) = (inflate.total_in(), inflate.total_out(), 0, 0);
    loop {
        let (start, room) = (written, scratch.len().min(output.len() - written));
        let status = inflate.decompress(&input[read..], &mut scratch[..room], InflateFlush::SyncFlush);
        (read, written) = ((inflate.total_in() - start_in) as usize, (inflate.total_out() - start_out) as usize);
        output[start..written].copy_from_slice(&scratch[..written - start]);
        if !matches!(status, Ok(Status::Ok | Status::BufError)) || written < start + room || written == output.len() {
            _ = SCRATCH.try_with(|kept| kept.set(scratch));
            return (status, read, written);
        }
    }
}

fn packed(read: usize, written: usize, state: u64) -> i64 {
    (read as u64 | (written as u64) << 31 | state << 62) as i64
}

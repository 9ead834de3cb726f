//! A chunk of a recording: one file, which other threads and processes read while it grows.

use super::constants::Pools;
use super::schema::put_number;
use davit_natives::builtin::system::{nano_time, read_clock};
use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;

pub const TICKS_PER_SECOND: i64 = 1_000_000_000;
const HEADER: usize = 68;
const STATE_AT: u64 = 64;
const UPDATING: u8 = 255;
const METADATA: u64 = 0;
const CHECKPOINT: u64 = 1;

/// A time by both clocks.
#[derive(Clone, Copy, Default)]
pub struct Moment {
    pub nanoseconds: i64,
    pub ticks: i64,
}

impl Moment {
    pub fn now() -> Moment {
        Moment { nanoseconds: read_clock(libc::CLOCK_REALTIME).unwrap_or_default(), ticks: nano_time() }
    }
}

/// Puts the size before an event, in four bytes.
pub fn put_event(out: &mut Vec<u8>, body: impl FnOnce(&mut Vec<u8>)) {
    let start = out.len();
    out.extend([0; 4]);
    body(out);
    let size = out.len() - start;
    out[start..start + 4]
        .copy_from_slice(&[0, 7, 14, 21].map(|shift| (size >> shift) as u8 & 0x7f | u8::from(shift < 21) << 7));
}

pub struct Chunk {
    file: File,
    pub start: Moment,
    pub size: u64,
    checkpoint_at: u64,
    metadata_at: u64,
    /// It differs after each update, and is 0 once the chunk is whole.
    state: u8,
    pub is_last: bool,
}

/// What a flush adds to the events.
pub struct Additions<'a> {
    pub pools: Pools,
    /// With a number that no other has, unless the chunk has it already.
    pub metadata: Option<(u64, &'a [u8])>,
    /// The type of the copy of the header, by which a remote stream follows the chunk.
    pub header_type: Option<u64>,
}

impl Chunk {
    pub fn create(path: &str, start: Moment) -> io::Result<Chunk> {
        let file = File::create(path)?;
        let chunk =
            Chunk { file, start, size: HEADER as u64, checkpoint_at: 0, metadata_at: 0, state: 1, is_last: false };
        chunk.file.write_all_at(&chunk.header(start, chunk.size), 0).map(|()| chunk)
    }

    pub fn has_metadata(&self) -> bool {
        self.metadata_at != 0
    }

    fn header(&self, now: Moment, size: u64) -> Vec<u8> {
        const HAS_SHORT_NUMBERS: u8 = 1;
        let Moment { nanoseconds, ticks } = self.start;
        let places = [size, self.checkpoint_at, self.metadata_at].map(u64::to_be_bytes);
        let times = [nanoseconds, now.nanoseconds - nanoseconds, ticks, TICKS_PER_SECOND].map(i64::to_be_bytes);
        let state = [self.state, 0, 0, HAS_SHORT_NUMBERS | u8::from(self.is_last) << 1];
        [b"FLR\0\0\x02\0\x01", places.as_flattened(), times.as_flattened(), &state].concat()
    }

    /// Readers see them after the next flush.
    pub fn append(&mut self, events: &[u8]) -> io::Result<()> {
        self.file.write_all_at(events, self.size).map(|()| self.size += events.len() as u64)
    }

    fn checkpoint(&mut self, now: Moment, kind: u8, pools: &Pools) -> Vec<u8> {
        let (mut out, earlier) = (Vec::new(), std::mem::replace(&mut self.checkpoint_at, self.size));
        let distance = if earlier == 0 { 0 } else { earlier.wrapping_sub(self.size) };
        put_event(&mut out, |out| {
            [CHECKPOINT, now.ticks as u64, 0, distance].into_iter().for_each(|number| put_number(out, number));
            out.push(kind);
            put_number(out, pools.len() as u64);
            for (&type_id, (count, entries)) in pools {
                [type_id, *count as u64].into_iter().for_each(|number| put_number(out, number));
                out.extend(entries);
            }
        });
        out
    }

    pub fn flush(&mut self, now: Moment, additions: Additions, is_end: bool) -> io::Result<()> {
        const FLUSHES: u8 = 1;
        const HAS_HEADER: u8 = 2;
        let constants = self.checkpoint(now, 0, &additions.pools);
        self.append(&constants)?;
        if let Some((id, descriptor)) = additions.metadata {
            let mut out = Vec::new();
            put_event(&mut out, |out| {
                [METADATA, now.ticks as u64, 0, id].into_iter().for_each(|number| put_number(out, number));
                out.extend(descriptor);
            });
            self.metadata_at = self.size;
            self.append(&out)?;
        }
        self.state = if is_end { 0 } else { self.state % (UPDATING - 1) + 1 };
        if let Some(header_type) = additions.header_type {
            let entry = [&[1, HEADER as u8][..], &[0; HEADER]].concat();
            let mut out = self.checkpoint(
                now,
                HAS_HEADER | if is_end { 0 } else { FLUSHES },
                &[(header_type, (1, entry))].into(),
            );
            let size = out.len();
            out[size - HEADER..].copy_from_slice(&self.header(now, self.size + size as u64));
            self.append(&out)?;
        }
        let header = self.header(now, self.size);
        let (fields, state) = header.split_at(STATE_AT as usize);
        self.file.write_all_at(&[UPDATING, 0, 0, state[3]], STATE_AT)?;
        self.file.write_all_at(fields, 0)?;
        self.file.write_all_at(&state[..1], STATE_AT)
    }
}

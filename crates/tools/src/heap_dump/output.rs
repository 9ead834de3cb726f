//! Gathers a dump's records in blocks, which another thread compresses and writes.

use flate2::{Compression, GzBuilder};
use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{Receiver, SyncSender};

/// Analysers seek in a compressed dump by blocks of at most this size.
pub const BLOCK: usize = 1 << 20;
pub const BLOCKS_IN_FLIGHT: usize = 4;
const SEGMENT: u8 = 0x1c;
const RECORD_HEADER: usize = 9;

pub struct Output {
    block: Vec<u8>,
    /// Where the segment that is being filled starts in the block.
    segment: Option<usize>,
    full: SyncSender<Vec<u8>>,
    empty: Receiver<Vec<u8>>,
    /// The writer has given up, so no more need be gathered.
    pub has_failed: bool,
}

/// Gives the file's size.
pub fn write_blocks(
    mut file: File,
    level: u32,
    full: Receiver<Vec<u8>>,
    empty: SyncSender<Vec<u8>>,
) -> io::Result<u64> {
    let mut comment = Some(format!("HPROF BLOCKSIZE={BLOCK}"));
    for mut block in full {
        if level == 0 {
            file.write_all(&block)?;
        } else {
            let header = comment.take().into_iter().fold(GzBuilder::new(), GzBuilder::comment);
            let mut member = header.write(&mut file, Compression::new(level));
            member.write_all(&block).and_then(|()| member.try_finish())?;
        }
        block.clear();
        _ = empty.try_send(block);
    }
    file.metadata().map(|metadata| metadata.len())
}

impl Output {
    pub fn new(full: SyncSender<Vec<u8>>, empty: Receiver<Vec<u8>>) -> Output {
        Output { block: Vec::with_capacity(BLOCK), segment: None, full, empty, has_failed: false }
    }

    fn end_segment(&mut self) {
        if let Some(start) = self.segment.take() {
            let length = (self.block.len() - start - RECORD_HEADER) as u32;
            self.block[start + RECORD_HEADER - 4..][..4].copy_from_slice(&length.to_be_bytes());
        }
    }

    pub fn send(&mut self) {
        self.end_segment();
        let next = self.empty.try_recv().unwrap_or_else(|_| Vec::with_capacity(BLOCK));
        self.has_failed |= self.full.send(std::mem::replace(&mut self.block, next)).is_err();
    }

    /// Starts a record with so many bytes to follow.
    pub fn record(&mut self, tag: u8, length: usize) -> &mut Output {
        self.end_segment();
        self.put(&[tag]).int(0).int(length as u32)
    }

    /// Starts an entry of the heap, with so many bytes in all.
    #[inline]
    pub fn entry(&mut self, tag: u8, size: usize) -> &mut Output {
        if self.segment.is_none() || self.block.len() + size > BLOCK {
            self.begin_segment(size);
        }
        self.put(&[tag])
    }

    #[cold]
    fn begin_segment(&mut self, size: usize) {
        if self.block.len() + RECORD_HEADER + size > BLOCK {
            self.send();
        }
        let start = self.block.len();
        // One that takes several blocks is alone in its segment.
        self.record(SEGMENT, size).segment = (RECORD_HEADER + size <= BLOCK).then_some(start);
    }

    #[inline(always)]
    pub fn put(&mut self, bytes: &[u8]) -> &mut Output {
        match self.block.len() + bytes.len() <= BLOCK {
            true => self.block.extend_from_slice(bytes),
            false => self.put_across_blocks(bytes),
        }
        self
    }

    #[cold]
    fn put_across_blocks(&mut self, bytes: &[u8]) {
        for part in bytes.chunks(BLOCK) {
            self.send();
            self.block.extend_from_slice(part);
        }
    }

    #[inline(always)]
    pub fn int(&mut self, value: u32) -> &mut Output {
        self.put(&value.to_be_bytes())
    }

    #[inline(always)]
    pub fn id(&mut self, value: usize) -> &mut Output {
        self.put(&(value as u64).to_be_bytes())
    }

    /// Turns values of this many bytes into big-endian ones.
    pub fn elements<const SIZE: usize>(&mut self, bytes: &[u8]) {
        for part in bytes.chunks(BLOCK / 16) {
            let end = self.put(part).block.len();
            let (values, _) = self.block[end - part.len()..].as_chunks_mut::<SIZE>();
            values.iter_mut().filter(|_| cfg!(target_endian = "little")).for_each(|value| value.reverse());
        }
    }
}

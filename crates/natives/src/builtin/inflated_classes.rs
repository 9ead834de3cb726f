//! Class files that earlier runs have inflated, by the hash of their deflated bytes. Reading one back takes a fifth of
//! the time. Only what a program goes on to define is kept, so none of its data is.

use davit_runtime::classes::ClassBytes;
use davit_runtime::{stats, vm};
use std::cell::Cell;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::xxh3_128;

const MAGIC: [u8; 4] = 0xcafe_babe_u32.to_be_bytes();
/// No larger input is hashed. Jars give their inflater at most this much at once.
const LARGEST: usize = 64 << 10;

#[derive(Clone, Copy)]
struct Inflated {
    deflated: u128,
    read: u32,
    content: u128,
    cost: Duration,
}

thread_local! {
    static LAST: Cell<Option<Inflated>> = const { Cell::new(None) };
}

/// For the first input of a stream without a header. Gives the bytes read and written, if that was the whole stream.
pub fn recall(input: &[u8], output: &mut [u8]) -> Option<(u64, u64)> {
    let record = vm().policy.filter(|_| input.len() <= LARGEST)?.inflation(xxh3_128(input))?;
    let (class, read) = record.split_last_chunk()?;
    output.get_mut(..class.len())?.copy_from_slice(class);
    stats::CLASS_FILES_REUSED.add(1);
    Some((u32::from_le_bytes(*read).into(), class.len() as u64))
}

/// The first `read` bytes of such an input have been a whole stream.
pub fn note(input: &[u8], read: u64, output: &[u8], started: Instant) {
    if output.starts_with(&MAGIC) && input.len() <= LARGEST && vm().policy.is_some() {
        let cost = started.elapsed();
        LAST.set(Some(Inflated { deflated: xxh3_128(input), read: read as u32, content: xxh3_128(output), cost }));
    }
}

/// The program is defining this class.
pub fn keep(bytes: &ClassBytes) {
    if let (Some(last), Some(archive)) = (LAST.take().filter(|last| last.content == bytes.content()), vm().policy) {
        archive.keep_inflation(last.deflated, &[bytes, &last.read.to_le_bytes()[..]].concat(), last.cost);
    }
}

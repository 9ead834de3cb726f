//! An image that is being used: its file, and which parts of that have been read and which records taken.
//!
//! It is read rather than mapped. Every byte must be checked anyway, and so a file that is damaged later changes nothing.

use super::{MAPPED, ZONE_SIZE, zone_start};
use crate::base::os::spawn_native;
use crate::base::parker::Parker;
use davit_archive::{Seal, Volume};
use davit_heap::memory::{self, HUGE_PAGE, PAGE};
use serde::{Deserialize, Serialize};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicUsize};
use std::time::{Duration, Instant, SystemTime};

/// The index is a volume's first part, and each of the others has this many bytes of the memory.
const CHUNK: usize = 128 << 10;
/// How many chunks the reader stays ahead of the program, which may need only the start of the image.
const LEAD: usize = 32;
const PATIENCE: Duration = Duration::from_secs(2);

#[derive(Serialize, Deserialize)]
pub(crate) struct Record {
    /// The class's `name_hash`. No two records have the same.
    #[serde(with = "postcard::fixint::le")]
    pub key: u64,
    /// A hash of all else that the class depends on, but for its file and its supertypes.
    #[serde(with = "postcard::fixint::le")]
    pub setting: u64,
    /// Which of its superclasses are in its run-time package.
    pub kinship: u64,
    /// If the class is a secret: the seal's name, and the nonce.
    pub seal: Option<[[u8; 8]; 2]>,
    #[serde(with = "postcard::fixint::le")]
    pub start: u32,
    pub length: u32,
    /// From the start to the class.
    pub class: u32,
}

impl Record {
    pub fn addresses(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.length as usize
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Index {
    pub zone: usize,
    pub length: usize,
    /// Of the JDK's `lib/modules`.
    pub stamp: Option<[i64; 3]>,
    pub written: SystemTime,
    /// How many images it follows, each soon after the one before.
    pub generation: u32,
    /// Sorted by key.
    pub records: Vec<Record>,
}

impl Index {
    pub fn parts<'a>(encoded: &'a [u8], memory: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
        [encoded].into_iter().chain(memory.chunks(CHUNK))
    }
}

pub struct Store {
    pub(crate) index: Index,
    /// Whether the JDK is the very one that the image came from, so that a name is enough to find one of its classes.
    pub(crate) has_same_jdk: bool,
    pub(crate) is_damaged: AtomicBool,
    volume: Volume,
    /// Whether each is sound, once it has been read.
    chunks: Box<[OnceLock<bool>]>,
    /// For each record.
    states: Box<[AtomicU8]>,
    furthest_needed: AtomicUsize,
    reader: Parker,
}

const CLOSED: u8 = 0;
const OPEN: u8 = 1;
const CLAIMED: u8 = 2;

/// The sole right to a record whose memory is sound and in plain form. Unless it is kept, others may claim the record.
pub(crate) struct Claim {
    pub record: &'static Record,
    state: &'static AtomicU8,
}

impl Claim {
    pub fn keep(self) {
        std::mem::forget(self);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.state.store(OPEN, Release);
    }
}

impl Store {
    /// `None` if the file is damaged or the image's addresses are taken.
    pub fn open(volume: Volume, jdk_stamp: Option<[i64; 3]>) -> Option<Store> {
        let index: Index = postcard::from_bytes(&volume.read(0)?).ok()?;
        let length = index.length.next_multiple_of(PAGE).min(ZONE_SIZE);
        let start = memory::reserve_within(zone_start(index.zone, length), length).ok()?.start;
        MAPPED[index.zone].store(length, Relaxed);
        memory::prefer_huge_pages(start..start + length / HUGE_PAGE * HUGE_PAGE);
        Some(Store {
            has_same_jdk: jdk_stamp.is_some() && index.stamp == jdk_stamp,
            is_damaged: false.into(),
            volume,
            chunks: (0..index.length.div_ceil(CHUNK)).map(|_| OnceLock::new()).collect(),
            states: index.records.iter().map(|_| CLOSED.into()).collect(),
            furthest_needed: 0.into(),
            reader: Parker::new(),
            index,
        })
    }

    /// Has another thread read ahead. Records lie in the order in which a run needed them.
    pub fn start_reader(&'static self) {
        _ = spawn_native("image reader", 0, || {
            for chunk in 0..self.chunks.len() {
                let deadline = Instant::now() + PATIENCE;
                while chunk > self.furthest_needed.load(Relaxed) + LEAD {
                    if Instant::now() > deadline {
                        return;
                    }
                    self.reader.park(Some(deadline));
                }
                self.read(chunk);
            }
        });
    }

    fn read(&self, chunk: usize) -> bool {
        *self.chunks[chunk].get_or_init(|| {
            let start = zone_start(self.index.zone, chunk * CHUNK).end;
            let length = CHUNK.min(self.index.length - chunk * CHUNK);
            memory::populate(start..start + length.next_multiple_of(PAGE));
            // SAFETY: the memory is mapped, and nothing uses a chunk before this has ended.
            let buffer = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
            let is_sound = self.volume.read_into(1 + chunk, buffer);
            self.is_damaged.fetch_or(!is_sound, Relaxed);
            is_sound
        })
    }

    fn read_all_of(&self, record: &Record) -> bool {
        let chunk_of = |address: usize| (address - zone_start(self.index.zone, 0).start) / CHUNK;
        let (first, last) = (chunk_of(record.addresses().start), chunk_of(record.addresses().end - 1));
        if self.furthest_needed.fetch_max(last, Relaxed) / (LEAD / 4) < last / (LEAD / 4) {
            self.reader.unpark();
        }
        (first..=last).all(|chunk| self.read(chunk))
    }

    /// `secret` gives what the record has been sealed with, if it has.
    pub(crate) fn claim(&'static self, key: u64, setting: u64, secret: impl FnOnce() -> u128) -> Option<Claim> {
        let position = self.index.records.binary_search_by_key(&key, |record| record.key).ok()?;
        let (record, state) = (&self.index.records[position], &self.states[position]);
        let seal = record.seal.map(|words| (Seal::new(secret()), words.map(u64::from_le_bytes)));
        if record.setting != setting || seal.as_ref().is_some_and(|(seal, [name, _])| seal.name != *name) {
            return None;
        }
        let open = || {
            // SAFETY: the memory has been read, and the state keeps every other thread from it.
            let bytes =
                || unsafe { std::slice::from_raw_parts_mut(record.start as usize as _, record.length as usize) };
            self.read_all_of(record) && seal.is_none_or(|(seal, [_, nonce])| seal.open_in_place(nonce, bytes()))
        };
        let earlier = state.swap(CLAIMED, Acquire);
        (earlier == OPEN || earlier == CLOSED && open()).then(|| Claim { record, state })
    }
}

//! An image that is being used: its file, and which parts of that have been read and which records taken.
//!
//! It is read rather than mapped. Every byte must be checked anyway, and so a file that is damaged later changes nothing.

use super::inflation::{Deflated, Inflation, seal_for};
use super::{MAPPED, largest_image, zone_start};
use crate::base::os::spawn_native;
use crate::base::parker::Parker;
use davit_abi::Header;
use davit_archive::{Seal, Volume};
use davit_heap::Helper;
use davit_heap::memory::{self, HUGE_PAGE, PAGE};
use serde::{Deserialize, Serialize};
use std::ops::{Range, RangeInclusive};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::time::{Duration, Instant, SystemTime};

/// The index is a volume's first part, and each of the others has this many bytes of the memory.
const CHUNK: usize = 128 << 10;
/// How many chunks the reader stays ahead of the program, which may need only the start of the image.
const LEAD: usize = 32;
/// Adopting a class touches about this much after it, and half as much before it.
const USED_AT_ONCE: usize = 2048;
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
    pub fn class_address(&self) -> u32 {
        self.start + self.class
    }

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
    /// Sorted by name.
    pub inflations: Vec<Inflation>,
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
    /// For each record: whether it is sound, once it has been opened, and whether it is claimed.
    states: Box<[(OnceLock<bool>, AtomicBool)]>,
    /// A bit for each place at which a class can be, set once that is in its loader's table.
    entered: Box<[AtomicU64]>,
    rebind: Rebind,
    furthest_needed: AtomicUsize,
    reader: Parker,
}

/// Gives the class at this address, which nothing else uses yet, what differs from process to process.
pub(crate) type Rebind = unsafe fn(class: u32);

/// The sole right to a record that is sound and open. Unless it is kept, others may claim the record.
pub(crate) struct Claim {
    pub record: &'static Record,
    is_claimed: &'static AtomicBool,
}

impl Claim {
    pub fn keep(self) {
        std::mem::forget(self);
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        self.is_claimed.store(false, Release);
    }
}

impl Store {
    /// `None` if the file is damaged or there is no room for the image.
    pub(crate) fn open(volume: Volume, jdk_stamp: Option<[i64; 3]>, rebind: Rebind) -> Option<Store> {
        let index: Index = postcard::from_bytes(&volume.read(0)?).ok()?;
        let length = Some(index.length.next_multiple_of(PAGE)).filter(|&length| length <= largest_image())?;
        let start = memory::reserve_within(zone_start(index.zone, length), length).ok()?.start;
        MAPPED[index.zone].store(length, Relaxed);
        memory::prefer_huge_pages(start..start + length / HUGE_PAGE * HUGE_PAGE);
        Some(Store {
            has_same_jdk: jdk_stamp.is_some() && index.stamp == jdk_stamp,
            is_damaged: false.into(),
            volume,
            chunks: (0..index.length.div_ceil(CHUNK)).map(|_| OnceLock::new()).collect(),
            states: index.records.iter().map(|_| Default::default()).collect(),
            entered: (0..length.div_ceil(64 * Header::CLASS_ALIGNMENT)).map(|_| 0.into()).collect(),
            rebind,
            furthest_needed: 0.into(),
            reader: Parker::new(),
            index,
        })
    }

    /// Has another thread read ahead. Records lie in the order in which a run needed them.
    pub fn start_reader(&'static self) {
        let (_until_placed, placed) = std::sync::mpsc::sync_channel::<()>(0);
        let read_ahead = move || {
            _ = placed.recv();
            let mut positions = Vec::from_iter(0..self.states.len());
            self.read(0);
            positions.sort_unstable_by_key(|&position| self.index.records[position].start);
            for position in positions {
                let (record, mut deadline) = (&self.index.records[position], None);
                while *self.chunks_of(record).end() > self.furthest_needed.load(Relaxed) + LEAD {
                    if *deadline.get_or_insert_with(|| Instant::now() + PATIENCE) < Instant::now() {
                        return;
                    }
                    self.reader.park(deadline);
                }
                _ = self.chunks_of(record).all(|chunk| self.read(chunk))
                    && record.seal.is_none()
                    && self.open_record(position, None);
            }
        };
        _ = spawn_native("image reader", 0, read_ahead).map(Helper::new);
    }

    fn read(&self, chunk: usize) -> bool {
        *self.chunks[chunk].get_or_init(|| {
            let start = zone_start(self.index.zone, chunk * CHUNK).end;
            let length = CHUNK.min(self.index.length - chunk * CHUNK);
            // SAFETY: the memory is mapped, and nothing uses a chunk before this has ended.
            let buffer = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, length) };
            // While a system call clears a huge page, no other thread can map memory. A fault hinders no one.
            std::hint::black_box(&mut *buffer)[0] = 1;
            memory::populate(start..start + length.next_multiple_of(PAGE));
            let is_sound = self.volume.read_into(1 + chunk, buffer);
            self.is_damaged.fetch_or(!is_sound, Relaxed);
            is_sound
        })
    }

    fn chunks_of(&self, record: &Record) -> RangeInclusive<usize> {
        let chunk_of = |address: usize| (address - zone_start(self.index.zone, 0).start) / CHUNK;
        chunk_of(record.addresses().start)..=chunk_of(record.addresses().end - 1)
    }

    /// Gives whether the record is sound. `seal` is the one that it names.
    fn open_record(&self, position: usize, seal: Option<(Seal, u64)>) -> bool {
        let record = &self.index.records[position];
        *self.states[position].0.get_or_init(|| {
            // SAFETY: the memory has been read by then, and nothing uses a record before this has ended.
            let bytes =
                || unsafe { std::slice::from_raw_parts_mut(record.start as usize as _, record.length as usize) };
            let is_sound = self.chunks_of(record).all(|chunk| self.read(chunk))
                && seal.is_none_or(|(seal, nonce)| seal.open_in_place(nonce, bytes()));
            if is_sound {
                // SAFETY: likewise.
                unsafe { (self.rebind)(record.class_address()) };
            }
            is_sound
        })
    }

    /// The record's position, if it is sound. `secret` gives what it has been sealed with, if it has.
    fn open_for_use(&self, key: u64, suits: impl Fn(&Record) -> bool, secret: impl FnOnce() -> u128) -> Option<usize> {
        let position = self.index.records.binary_search_by_key(&key, |record| record.key).ok()?;
        let record = Some(&self.index.records[position]).filter(|record| suits(record))?;
        let seal = record.seal.map(|words| (Seal::new(secret()), words.map(u64::from_le_bytes)));
        if seal.as_ref().is_some_and(|(seal, [name, _])| seal.name != *name) {
            return None;
        }
        let last = *self.chunks_of(record).end();
        if self.furthest_needed.fetch_max(last, Relaxed) / (LEAD / 8) < last / (LEAD / 8) {
            self.reader.unpark();
        }
        if record.seal.is_none() {
            // Another core has read it.
            let class = record.class_address() as usize;
            let used = (class - USED_AT_ONCE / 2).max(record.start as usize)..class + USED_AT_ONCE;
            used.step_by(64).for_each(memory::prefetch);
        }
        self.open_record(position, seal.map(|(seal, [_, nonce])| (seal, nonce))).then_some(position)
    }

    pub(crate) fn claim(&'static self, key: u64, setting: u64, secret: impl FnOnce() -> u128) -> Option<Claim> {
        let position = self.open_for_use(key, |record| record.setting == setting, secret)?;
        let (record, (_, is_claimed)) = (&self.index.records[position], &self.states[position]);
        (!is_claimed.swap(true, Acquire)).then(|| Claim { record, is_claimed })
    }

    /// The class file that bytes with this hash inflate to, and its `content`.
    pub fn inflate(&self, hash: [u8; 16]) -> Option<(&'static [u8], u128, Deflated)> {
        let (seal, all) = (seal_for(hash), &self.index.inflations);
        let inflation = &all[all.binary_search_by_key(&seal.name, |inflation| inflation.name).ok()?];
        let (content, addresses) = (inflation.content(&seal)?, &inflation.addresses);
        self.open_for_use(inflation.record, |_| true, || content)?;
        // SAFETY: the record is open, its class file is never changed, and an image is never unmapped.
        let file = unsafe { std::slice::from_raw_parts(addresses.start as usize as _, addresses.len()) };
        Some((file, content, Deflated { hash, length: inflation.deflated_length }))
    }

    fn entry_bit(&self, class: u32) -> Option<(&AtomicU64, u64)> {
        let place = (class as usize).checked_sub(zone_start(self.index.zone, 0).start)? / Header::CLASS_ALIGNMENT;
        Some((self.entered.get(place / 64).filter(|_| super::contains(class as usize))?, 1 << (place % 64)))
    }

    /// The class, which may be any, is in its loader's table for good.
    pub(crate) fn note_entered(&self, class: u32) {
        self.entry_bit(class).into_iter().for_each(|(word, bit)| _ = word.fetch_or(bit, Release));
    }

    #[inline]
    pub(crate) fn is_entered(&self, class: u32) -> bool {
        self.entry_bit(class).is_some_and(|(word, bit)| word.load(Acquire) & bit != 0)
    }
}

//! The counters, laid out as `sun.jvmstat` reads version 2.0 of its format.

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub const SIZE: usize = 32 << 10;
pub const HEADER: usize = 32;
pub const TICKS_PER_SECOND: i64 = 1_000_000_000;
/// The magic number, the byte order, the version, and that it may be read.
const START: [u8; 8] = [0xca, 0xfe, 0xc0, 0xc0, cfg!(target_endian = "little") as u8, 2, 0, 1];
const ENTRY_HEADER: usize = 20;

/// The codes of a counter's unit and of how it varies.
pub type Nature = [u8; 2];

pub struct Table {
    /// Java code writes its own counters in place.
    words: &'static [AtomicU64],
    used: usize,
    count: u32,
    /// Where the VM's own values are.
    places: FxHashMap<String, (usize, usize)>,
}

pub static TABLE: LazyLock<Mutex<Table>> = LazyLock::new(|| {
    // SAFETY: zero is a valid word.
    let words = Box::leak(unsafe { Box::new_zeroed_slice(SIZE / 8).assume_init() });
    Mutex::new(Table { words, used: HEADER, count: 0, places: FxHashMap::default() })
});

impl Table {
    pub fn address(&self) -> usize {
        self.words.as_ptr() as usize
    }

    /// Zeroes fill the last word.
    fn store(&self, offset: usize, bytes: &[u8]) {
        for (word, bytes) in self.words[offset / 8..].iter().zip(bytes.chunks(8)) {
            word.store(u64::from_ne_bytes(std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))), Relaxed);
        }
    }

    /// Gives the address of the value. One that does not fit is kept where no tool sees it.
    pub fn add(&mut self, name: &str, nature: Nature, value: &[u8], is_array: bool) -> usize {
        let data = (ENTRY_HEADER + name.len() + 1).next_multiple_of(8);
        let (start, length) = (self.used, data + value.len().next_multiple_of(8));
        if start + length > SIZE {
            return value.to_vec().leak().as_ptr() as usize;
        }
        let ints = |values: &[usize]| Vec::from_iter(values.iter().flat_map(|&it| (it as u32).to_ne_bytes()));
        let (kind, count) = if is_array { (b'B', value.len()) } else { (b'J', 0) };
        let is_supported = !name.starts_with("sun.");
        let description = [kind, is_supported.into(), nature[0], nature[1]];
        let entry = [&ints(&[length, ENTRY_HEADER, count])[..], &description, &ints(&[data]), name.as_bytes()].concat();
        self.store(start, &entry);
        self.store(start + data, value);
        (self.used, self.count) = (start + length, self.count + 1);
        self.store(0, &[&START[..], &ints(&[self.used, 0, 0, 0, HEADER, self.count as usize])].concat());
        self.address() + start + data
    }

    /// The first value decides how much room there is.
    pub fn set(&mut self, name: &str, nature: Nature, value: &[u8], is_array: bool) {
        match self.places.get(name) {
            Some(&(offset, length)) if offset < SIZE => self.store(offset, &value[..length.min(value.len())]),
            Some(_) => {}
            None => {
                let offset = self.add(name, nature, value, is_array).wrapping_sub(self.address());
                self.places.insert(name.into(), (offset, value.len()));
            }
        }
    }

    pub fn copy(&self) -> Vec<u8> {
        self.words[..self.used / 8].iter().flat_map(|word| word.load(Relaxed).to_ne_bytes()).collect()
    }
}

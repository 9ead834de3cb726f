//! A bit for each `1 << SHIFT` bytes of the address space. Threads may change different bits at once.

use super::Table;
use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub struct Bitmap<const SHIFT: u32>(Table<AtomicU64>);

impl<const SHIFT: u32> Bitmap<SHIFT> {
    /// The bytes that one word covers.
    pub const SPAN: usize = 64 << SHIFT;

    /// For the addresses up to `end`, and that one too.
    pub fn new(end: usize) -> io::Result<Self> {
        // SAFETY: zero is an integer.
        unsafe { Table::new(end / Self::SPAN + 1) }.map(Bitmap)
    }

    #[inline(always)]
    fn bit(address: usize) -> u32 {
        (address >> SHIFT) as u32 % 64
    }

    #[inline(always)]
    fn word(&self, address: usize) -> &AtomicU64 {
        &self.0[address / Self::SPAN]
    }

    #[inline(always)]
    pub fn has(&self, address: usize) -> bool {
        self.word(address).load(Relaxed) >> Self::bit(address) & 1 != 0
    }

    #[inline(always)]
    pub fn prefetch(&self, address: usize) {
        super::prefetch(self.0.as_ptr() as usize + address / Self::SPAN * size_of::<u64>());
    }

    pub fn set(&self, range: Range<usize>) {
        self.for_each_word(range, |word, bits| match bits {
            u64::MAX => word.store(bits, Relaxed),
            _ => _ = word.fetch_or(bits, Relaxed),
        });
    }

    /// It touches no page whose bits are all clear.
    pub fn unset(&self, range: Range<usize>) {
        self.for_each_word(range, |word, bits| match bits {
            _ if word.load(Relaxed) == 0 => {}
            u64::MAX => word.store(0, Relaxed),
            _ => _ = word.fetch_and(!bits, Relaxed),
        });
    }

    /// How many bytes of the range have their bits set.
    #[inline]
    pub fn measure(&self, range: Range<usize>) -> usize {
        let mut count = 0;
        self.for_each_word(range, |word, bits| count += (word.load(Relaxed) & bits).count_ones() as usize);
        count << SHIFT
    }

    #[inline(always)]
    fn for_each_word(&self, range: Range<usize>, mut visit: impl FnMut(&AtomicU64, u64)) {
        if range.is_empty() {
            return;
        }
        let last = range.end - 1;
        let (head, tail) = (u64::MAX << Self::bit(range.start), u64::MAX >> (63 - Self::bit(last)));
        match &self.0[range.start / Self::SPAN..=last / Self::SPAN] {
            [] => {}
            [only] => visit(only, head & tail),
            [first, middle @ .., last] => {
                visit(first, head);
                middle.iter().for_each(|word| visit(word, u64::MAX));
                visit(last, tail);
            }
        }
    }

    /// The first address in `range` whose bit is `set`, or else the range's end.
    #[inline(always)]
    pub fn find(&self, range: Range<usize>, set: bool) -> usize {
        let flip = if set { 0 } else { u64::MAX };
        let mut start = range.start / Self::SPAN * Self::SPAN;
        let mut bits = (self.word(start).load(Relaxed) ^ flip) & u64::MAX << Self::bit(range.start);
        while bits == 0 {
            start += Self::SPAN;
            if start >= range.end {
                return range.end;
            }
            bits = self.word(start).load(Relaxed) ^ flip;
        }
        (start + ((bits.trailing_zeros() as usize) << SHIFT)).min(range.end)
    }

    /// The longest stretches of the range whose bits are all `set`, in order.
    #[inline(always)]
    pub fn runs(&self, mut range: Range<usize>, set: bool) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.find(range.clone(), set);
            range.start = self.find(start..range.end, !set);
            (start < range.end).then_some(start..range.start)
        })
    }

    /// Clears every bit, and gives the pages back.
    pub fn clear(&self) {
        // SAFETY: the words are atomic, so they may change under any borrow.
        unsafe { super::release(self.0.addresses()) }
    }
}

/// Sets ranges that mostly lie close together, with one atomic instruction for all that fall in a word.
pub struct Setter<'a, const SHIFT: u32> {
    bitmap: &'a Bitmap<SHIFT>,
    /// An address in the word that `bits` are for.
    word: usize,
    bits: u64,
}

impl<'a, const SHIFT: u32> Setter<'a, SHIFT> {
    const SPAN: usize = Bitmap::<SHIFT>::SPAN;

    pub fn new(bitmap: &'a Bitmap<SHIFT>) -> Self {
        Setter { bitmap, word: 0, bits: 0 }
    }

    #[inline(always)]
    pub fn has(&self, address: usize) -> bool {
        let own = if (address ^ self.word) < Self::SPAN { self.bits } else { 0 };
        (self.bitmap.word(address).load(Relaxed) | own) >> Bitmap::<SHIFT>::bit(address) & 1 != 0
    }

    /// The range is not empty. Other threads may see its bits only once this is dropped.
    #[inline(always)]
    pub fn set(&mut self, range: Range<usize>) {
        let last = range.end - 1;
        if (range.start ^ last) >= Self::SPAN {
            return self.bitmap.set(range);
        } else if (range.start ^ self.word) >= Self::SPAN {
            self.flush();
            self.word = range.start;
        }
        self.bits |= u64::MAX << Bitmap::<SHIFT>::bit(range.start) & u64::MAX >> (63 - Bitmap::<SHIFT>::bit(last));
    }

    #[inline(always)]
    fn flush(&mut self) {
        if self.bits != 0 {
            self.bitmap.word(self.word).fetch_or(std::mem::take(&mut self.bits), Relaxed);
        }
    }
}

impl<const SHIFT: u32> Drop for Setter<'_, SHIFT> {
    fn drop(&mut self) {
        self.flush();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_agrees_with_a_list_of_flags() {
        const WORDS: usize = 300;
        let (bitmap, mut flags) = (Bitmap::<3>::new(8 * WORDS).unwrap(), [false; WORDS]);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..5000 {
            let start = random.usize(..WORDS);
            let words = start..random.usize(start + 1..=WORDS.min(start + (1 << random.clone().u8(..8))));
            let (range, choice) = (8 * words.start..8 * words.end, random.u8(..6));
            let set = words.clone().filter(|&word| flags[word]).map(|word| 8 * word).collect::<Vec<_>>();
            assert_eq!(bitmap.measure(range.clone()), 8 * set.len());
            assert_eq!(bitmap.runs(range.clone(), true).flat_map(|run| run.step_by(8)).collect::<Vec<_>>(), set);
            match choice {
                0 | 1 => bitmap.set(range),
                2 => {
                    let mut setter = Setter::new(&bitmap);
                    assert_eq!(setter.has(range.start), flags[start]);
                    setter.set(range.clone());
                    assert!(setter.has(range.start) && setter.has(range.end - 8));
                }
                _ => bitmap.unset(range),
            }
            flags[words].fill(choice < 3);
        }
    }
}

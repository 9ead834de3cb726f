//! Hands out pieces of a range of addresses, and joins those that come back.

use super::BATCH;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub struct Ranges {
    /// Everything above the highest piece.
    unused: Range<usize>,
    /// The gaps between pieces, by start and by size.
    gaps: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
}

impl Ranges {
    pub const fn new(all: Range<usize>) -> Ranges {
        Ranges { unused: all, gaps: BTreeMap::new(), by_size: BTreeSet::new() }
    }

    /// Adds addresses that lie above all the others.
    pub fn extend(&mut self, more: Range<usize>) {
        if self.unused.end == more.start {
            self.unused.end = more.end;
            return;
        }
        let rest = std::mem::replace(&mut self.unused, more);
        if !rest.is_empty() {
            self.open_gap(rest);
        }
    }

    /// Where the highest piece ends.
    pub fn top(&self) -> usize {
        self.unused.start
    }

    /// The start of a piece, from the smallest gap that has room. It is aligned to whatever divides all sizes.
    pub fn take(&mut self, size: usize) -> Option<usize> {
        let Some(&(room, start)) = self.by_size.range((size, 0)..).next() else {
            if size > self.unused.len() {
                return None;
            }
            self.unused.start += size;
            return Some(self.unused.start - size);
        };
        self.close_gap(start);
        if room > size {
            self.open_gap(start + size..start + room);
        }
        Some(start)
    }

    /// Takes a piece back. Gives the whole batches of pages that this leaves idle, if any.
    pub fn give_back(&mut self, piece: Range<usize>) -> Option<Range<usize>> {
        let below = self.gaps.range(..piece.start).next_back().filter(|&(start, size)| start + size == piece.start);
        let start = below.map_or(piece.start, |(&start, _)| start);
        self.close_gap(start);
        let mut end = piece.end + self.close_gap(piece.end);
        if end == self.unused.start {
            (self.unused.start, end) = (start, self.unused.end);
        } else {
            self.open_gap(start..end);
        }
        let first = start.next_multiple_of(BATCH).max(piece.start / BATCH * BATCH);
        Some(first..(end / BATCH * BATCH).min(piece.end.next_multiple_of(BATCH))).filter(|idle| !idle.is_empty())
    }

    fn open_gap(&mut self, gap: Range<usize>) {
        self.gaps.insert(gap.start, gap.len());
        self.by_size.insert((gap.len(), gap.start));
    }

    /// Gives its size, which is 0 if none starts there.
    fn close_gap(&mut self, start: usize) -> usize {
        let Some(size) = self.gaps.remove(&start) else { return 0 };
        self.by_size.remove(&(size, start));
        size
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_join_and_only_whole_batches_fall_idle() {
        const HALF: usize = BATCH / 2;
        let mut ranges = Ranges::new(0..2 * BATCH);
        assert_eq!([HALF; 5].map(|size| ranges.take(size)), [Some(0), Some(HALF), Some(BATCH), Some(3 * HALF), None]);
        assert_eq!(ranges.give_back(0..HALF), None);
        assert_eq!(ranges.give_back(BATCH..3 * HALF), None);
        assert_eq!(ranges.take(BATCH), None);
        assert_eq!(ranges.give_back(HALF..BATCH), Some(0..BATCH));
        assert_eq!(ranges.take(BATCH), Some(0));
        assert_eq!((ranges.give_back(3 * HALF..2 * BATCH), ranges.top()), (Some(BATCH..2 * BATCH), BATCH));
        ranges.extend(4 * BATCH..6 * BATCH);
        assert_eq!([2 * BATCH, BATCH, 1].map(|size| ranges.take(size)), [Some(4 * BATCH), Some(BATCH), None]);
    }
}

//! The state that a collection works on.

use super::bitmap::Bitmap;
use super::cards::Cards;
use super::pinned::Pinned;
use super::sizing::Sizing;
use super::space::Space;
use crate::trace::references::ReferenceLayout;

pub struct Spaces {
    pub pinned: Pinned,
    pub old: Space,
    pub eden: Space,
    pub from: Space,
    pub to: Space,
    pub cards: Cards,
    pub sizing: Sizing,
    pub references: ReferenceLayout,
    /// Head of the references that Java has yet to enqueue, or 0.
    pub pending: usize,
    /// How many bytes the last minor collection copied, which predicts the next.
    pub last_copied: usize,
    pub marks: Bitmap,
}

impl Spaces {
    /// What holds between collections, and takes no trace to check.
    pub fn debug_assert_sound(&self) {
        debug_assert!(self.old.top <= self.eden.start, "the old space has run into eden");
        debug_assert!(self.eden.top <= self.from.start.min(self.to.start), "eden has run into a survivor space");
        debug_assert!(self.from.used() <= self.from.start.abs_diff(self.to.start), "a survivor space has overflowed");
        debug_assert_eq!(self.to.used(), 0, "both survivor spaces are in use");
    }
}

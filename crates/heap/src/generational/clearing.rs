//! Clears the references whose referents a cycle has not marked, while the program runs.
//!
//! For the program they are all cleared at once, as the phase starts: before it reads the referent of one that is still
//! `SUSPECT`, it settles that one itself.

use super::state::{Agenda, Heap, Phase};
use crate::trace::Slot;
use crate::workers::Work;
use davit_abi::barrier::Written;
use davit_abi::layout::Shape;
use davit_abi::{Header, ObjRef};
use std::sync::atomic::Ordering::{Relaxed, Release};

const SETTLED_AT_ONCE: usize = 256;

impl Heap {
    /// For `barrier::Collector`.
    pub fn settle(&self, reference: ObjRef) {
        let is_judged = match reference.class().shape {
            Shape::FinalReference => false,
            Shape::PhantomReference => self.phase() == Phase::Purging,
            _ => matches!(self.phase(), Phase::Clearing | Phase::Purging),
        };
        if is_judged {
            self.judge(reference, &mut self.pending.lock());
        }
    }

    /// Gives the referent if it has not been marked.
    fn judge(&self, reference: ObjRef, pending: &mut usize) -> Option<usize> {
        // The phase may have changed since `settle` looked, but not before the reference had been judged.
        let is_suspect = reference.header().has(Header::SUSPECT);
        let dead =
            Some(Slot::referent(reference).target()).filter(|&referent| is_suspect && self.is_unmarked(referent));
        if dead.is_some() {
            self.reference_layout().enqueue(reference, pending, |slot, target| {
                slot.set(target);
                let written = Written { object: reference, slot: slot.address() };
                // SAFETY: the slot is one of the reference's.
                if self.needs_logging(target) && unsafe { written.claim() } {
                    self.log([written]);
                }
            });
        }
        reference.mark_word().fetch_and(!Header::SUSPECT, Release);
        dead
    }

    /// For a store into a marked object. Leaving the rest out keeps a great many references from filling the log.
    fn needs_logging(&self, target: usize) -> bool {
        target >= self.young_start || self.is_unmarked(target) || self.evacuation.batch_of(target) != 0
    }

    /// Judges a few of the suspects. False if none was left.
    pub(super) fn clear_some(&self, agenda: &mut Agenda) -> bool {
        let mut suspects = self.marking.suspects.lock();
        let is_last_round = self.phase() == Phase::Purging;
        if is_last_round {
            suspects.append(&mut agenda.phantoms);
        }
        let (first, mut pending, mut revived) =
            (suspects.len().saturating_sub(SETTLED_AT_ONCE), self.pending.lock(), Work::default());
        let has_any = !suspects.is_empty();
        for reference in suspects.drain(first..) {
            match reference.class().shape {
                Shape::PhantomReference if !is_last_round => agenda.phantoms.push(reference),
                Shape::FinalReference => revived.objects.extend(self.judge(reference, &mut pending)),
                _ => _ = self.judge(reference, &mut pending),
            }
        }
        self.marking.grey.put(revived);
        has_any
    }

    /// For a cycle that is given up. What the program may have taken to be cleared is.
    pub(super) fn acquit_suspects(&self, agenda: &mut Agenda) {
        for reference in self.marking.suspects.lock().drain(..).chain(agenda.phantoms.drain(..)) {
            self.settle(reference);
            reference.mark_word().fetch_and(!Header::SUSPECT, Relaxed);
        }
    }
}

//! Empties the sparsest blocks of the old space, one small *batch* of them in each of the pauses after a cycle's sweep.
//!
//! The blocks are chosen as the cycle starts. The marker notes each slot that refers into one, and pauses add those that
//! have been stored or copied since. A block drops out when something that cannot be updated refers into it. An object
//! that has moved loses its marks, so whatever has stayed behind is spared when the blocks are swept at last.

use super::blocks::BLOCK;
use super::space::Old;
use crate::memory::Table;
use crate::trace::Slot;
use parking_lot::Mutex;
use std::io;
use std::sync::atomic::{AtomicBool, AtomicU8, Ordering::Relaxed};

/// A batch's number, from 1.
pub type Batch = u8;
/// A batch with more slots than one for so many of its bytes has popular objects, which would take too long to move.
const BYTES_FOR_EACH_SLOT: usize = 8;

#[derive(Default)]
struct Contents {
    blocks: Vec<usize>,
    slots: Vec<Slot>,
}

#[derive(Default)]
struct Plan {
    batches: Vec<Contents>,
    /// How many of them have been dealt with.
    done: usize,
    most_slots: usize,
}

pub struct Evacuation {
    /// For each block, its batch or 0.
    batches: Table<AtomicU8>,
    is_planned: AtomicBool,
    plan: Mutex<Plan>,
}

impl Evacuation {
    pub fn new(old_end: usize) -> io::Result<Evacuation> {
        // SAFETY: zero is an integer.
        let batches = unsafe { Table::new(old_end / BLOCK)? };
        Ok(Evacuation { batches, is_planned: false.into(), plan: Mutex::default() })
    }

    pub fn is_planned(&self) -> bool {
        self.is_planned.load(Relaxed)
    }

    /// For an address below the young spaces.
    #[inline(always)]
    pub fn batch_of(&self, address: usize) -> Batch {
        self.batches[address / BLOCK].load(Relaxed)
    }

    /// Keeps what lies in the address's block where it is.
    #[inline]
    pub fn cancel(&self, address: usize) {
        if self.is_planned() && self.batch_of(address) != 0 {
            self.batches[address / BLOCK].store(0, Relaxed);
        }
    }

    /// Chooses blocks until no more than `tolerated` bytes are wasted in sparse ones.
    pub fn plan(&self, old: &mut Old, tolerated: usize, batch_size: usize) {
        let mut plan = Plan { most_slots: batch_size / BYTES_FOR_EACH_SLOT, ..Plan::default() };
        let mut live = batch_size;
        while old.sparse_waste() > tolerated && (live < batch_size || plan.batches.len() < Batch::MAX.into()) {
            let Some(block) = old.withhold_sparsest() else { break };
            if live >= batch_size {
                plan.batches.push(Contents::default());
                live = 0;
            }
            live += block.live;
            self.batches[block.start / BLOCK].store(plan.batches.len() as Batch, Relaxed);
            plan.batches.last_mut().expect("one has been started").blocks.push(block.start);
        }
        self.is_planned.store(!plan.batches.is_empty(), Relaxed);
        *self.plan.lock() = plan;
    }

    /// The slots lie in marked objects.
    pub fn note(&self, slots: &mut Vec<(Batch, Slot)>) {
        if slots.is_empty() {
            return;
        }
        let Plan { batches, most_slots, .. } = &mut *self.plan.lock();
        for (batch, slot) in slots.drain(..) {
            let contents = &mut batches[usize::from(batch) - 1];
            contents.slots.push(slot);
            if contents.slots.len() > *most_slots {
                contents.blocks.iter().for_each(|&block| self.cancel(block));
                contents.slots = Vec::new();
            }
        }
    }

    pub fn has_only(&self, is_valid: impl Fn(Slot) -> bool) -> bool {
        self.plan.lock().batches.iter().flat_map(|contents| &contents.slots).all(|&slot| is_valid(slot))
    }

    pub fn blocks(&self) -> Vec<usize> {
        self.plan.lock().batches.iter().flat_map(|contents| &contents.blocks).copied().collect()
    }

    /// The next batch to move, and the slots that may refer into it.
    pub fn take_batch(&self) -> Option<(Batch, Vec<Slot>)> {
        let plan = &mut *self.plan.lock();
        let slots = std::mem::take(&mut plan.batches.get_mut(plan.done)?.slots);
        plan.done += 1;
        Some((plan.done as Batch, slots))
    }

    /// After the pause that has moved it.
    pub fn close_batch(&self, batch: Batch) {
        self.plan.lock().batches[usize::from(batch) - 1].blocks.iter().for_each(|&block| self.cancel(block));
    }

    pub fn has_batches(&self) -> bool {
        let plan = self.plan.lock();
        plan.done < plan.batches.len()
    }

    /// Gives all the blocks, emptied or not.
    pub fn end(&self) -> Vec<usize> {
        let blocks = self.blocks();
        blocks.iter().for_each(|&block| self.cancel(block));
        self.is_planned.store(false, Relaxed);
        *self.plan.lock() = Plan::default();
        blocks
    }
}

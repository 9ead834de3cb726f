//! What the stubs do for compiled code, and what they keep with it.

mod amendments;
pub(crate) mod exit;
mod probes;
pub(crate) mod stubs;
pub mod view;

pub use exit::{DeoptimisedFrame, FAILED_GUESSES};

use davit_abi::compiled::{BUDGET_CELL, Exit, Reason, Request, When};
use davit_abi::query::{ClassKey, ObjectKey};
use davit_abi::stub::Stub;
use davit_runtime::base::metadata::Array;
use davit_runtime::base::stats::Counter;
use davit_runtime::model::{Attention, CompiledMethod, ConstantSlot, TierPolicy};
use davit_runtime::{ClassRef, Thread, vm};
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, Ordering::Relaxed};
use strum::{EnumCount, VariantArray};

static STUB_CALLS: [Counter; Stub::COUNT] = [const { Counter::new() }; Stub::COUNT];
static EXITS: [Counter; Reason::COUNT] = [const { Counter::new() }; Reason::COUNT];

fn policy() -> &'static dyn TierPolicy {
    vm().policy.expect("only a tier policy installs code")
}

/// Calls of each stub, and exits by their reason.
pub fn counters() -> Vec<(String, u64)> {
    let calls =
        Stub::VARIANTS.iter().zip(&STUB_CALLS).map(|(stub, count)| (format!("stub calls {stub:?}"), count.get()));
    let exits = Reason::VARIANTS.iter().zip(&EXITS).map(|(&reason, count)| match reason {
        Reason::Upgrade => ("loops moved to better code".to_owned(), count.get()),
        _ => (format!("deoptimisations {reason:?}"), count.get()),
    });
    calls.chain(exits).collect()
}

/// Few are ever taken, and packed they are a tenth the size.
#[derive(Serialize, Deserialize)]
pub struct PackedExits {
    /// Each exit's offset, and where it starts in the bytes.
    index: Box<[(u32, u32)]>,
    #[serde(with = "serde_bytes")]
    bytes: Box<[u8]>,
}

impl PackedExits {
    pub fn new(exits: &[Exit]) -> PackedExits {
        let mut bytes = Vec::new();
        let index = exits.iter().map(|exit| {
            let start = bytes.len() as u32;
            bytes = postcard::to_extend(exit, std::mem::take(&mut bytes)).expect("a vector grows");
            (exit.offset, start)
        });
        PackedExits { index: index.collect(), bytes: bytes.into() }
    }
}

/// What the stubs need of installed code, in its `CompiledMethod::details`.
pub struct Details {
    pub request: Request,
    /// How often `TierPolicy::set_back` has been told of it.
    pub setbacks: AtomicU32,
    /// Its frames must leave at their next poll or invalidation point.
    pub is_invalid: AtomicBool,
    exits: PackedExits,
    classes: Vec<ClassRef>,
    slots: Vec<Option<ConstantSlot>>,
    cells: Array<AtomicU64>,
}

impl Details {
    /// `classes` and `slots` are indexed by key.
    pub fn new(
        request: Request,
        exits: PackedExits,
        classes: Vec<ClassRef>,
        slots: Vec<Option<ConstantSlot>>,
        cells: u32,
    ) -> Details {
        let cells = Array::from_fn(cells as usize, |_| 0.into());
        Details { request, setbacks: 0.into(), is_invalid: false.into(), exits, classes, slots, cells }
    }

    fn exit(&self, offset: u32) -> Exit {
        let (_, start) = self.exits.index[self.exits.index.partition_point(|exit| exit.0 < offset)];
        postcard::from_bytes(&self.exits.bytes[start as usize..]).expect("`new` has written an exit there")
    }

    /// What the frame is like during the call or stub that returns here, if a debugger may know.
    pub(crate) fn frame_state(&self, offset: u32) -> Option<Exit> {
        self.exits.index.binary_search_by_key(&offset, |exit| exit.0).ok()?;
        Some(self.exit(offset)).filter(|exit| exit.when != When::Leaving)
    }

    pub fn of(code: &CompiledMethod) -> &Details {
        code.details.downcast_ref().expect("all code is installed with these")
    }

    pub fn class(&self, class: ClassKey) -> ClassRef {
        self.classes[class.0 as usize]
    }

    pub fn slot(&self, object: ObjectKey) -> ConstantSlot {
        self.slots[object.0 as usize].expect("each constant that the code uses has a slot")
    }

    pub fn cell_address(&self, cell: u32) -> u32 {
        self.cells[cell as usize].as_ptr() as usize as u32
    }

    /// For the probe of an edge.
    pub fn count_in(&self, cell: u32) -> u32 {
        self.cells[cell as usize].load(Relaxed) as u32
    }

    /// For the probe of a call: each class with its count, where `None` stands for any other.
    pub fn receivers_in(&self, first_cell: u32) -> impl Iterator<Item = (Option<ClassRef>, u32)> {
        let cells = &self.cells[first_cell as usize..][..size_of::<probes::ReceiverCells>() / size_of::<AtomicU64>()];
        // SAFETY: the sizes agree, and nothing takes these cells whole.
        probes::receivers(unsafe { &*cells.as_ptr().cast() })
    }

    /// Whether this thread's frame of the code must go on in the interpreter, which can throw at a poll.
    fn must_leave(&self, thread: &Thread) -> bool {
        let is_wanted = thread.attention().intersects(Attention::CALLS | Attention::HALT);
        self.is_invalid.load(Relaxed) || thread.has_to_throw() || is_wanted
    }

    /// For code that counts. Invalid code gets none, because running out is how its frames come to leave.
    pub fn set_budget(&self, budget: i32) {
        let budget = if self.is_invalid.load(Relaxed) { -1 } else { budget };
        self.cells[BUDGET_CELL as usize].store(budget as u64, Relaxed);
    }
}

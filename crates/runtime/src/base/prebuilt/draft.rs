//! The memory of an image that is being built.
//!
//! The code that builds classes for this process builds them for an image too. It marks what a class keeps with `lasting`,
//! `boxed` or `settle`, which change nothing on a thread that has no draft.

use super::{MAPPED, largest_image, zone_start};
use davit_heap::memory::{self, Table};
use std::alloc::Layout;
use std::cell::Cell;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A library's thread-locals cost a call, so the allocator asks this first.
static HAS_DRAFT: AtomicBool = AtomicBool::new(false);

thread_local! {
    /// The first free address, and the end. The first goes beyond the end when room runs out.
    static ROOM: Cell<(usize, usize)> = const { Cell::new((0, 0)) };
    static IS_LASTING: Cell<bool> = const { Cell::new(false) };
}

/// It stays on the thread that has started it.
pub(crate) struct Draft {
    pub zone: usize,
    memory: Table<u8>,
    _thread: std::marker::PhantomData<*const ()>,
}

impl Draft {
    /// In the zone that is not in use. `None` if that is taken, or there is a draft already.
    pub fn start() -> Option<Draft> {
        if HAS_DRAFT.swap(true, Relaxed) {
            return None;
        }
        let zone = usize::from(MAPPED[0].load(Relaxed) != 0);
        let length = largest_image();
        let Ok(memory) = Table::within(zone_start(zone, length), length) else {
            HAS_DRAFT.store(false, Relaxed);
            return None;
        };
        memory::prefer_huge_pages(memory.addresses());
        MAPPED[zone].store(length, Relaxed);
        ROOM.set((memory.addresses().start, memory.addresses().end));
        Some(Draft { zone, memory, _thread: std::marker::PhantomData })
    }

    /// Where the next record starts.
    pub fn position(&self) -> usize {
        ROOM.get().0
    }

    /// A quarter is kept for the record that goes beyond this.
    pub fn has_room(&self) -> bool {
        self.position() - self.memory.addresses().start < self.memory.len() / 4 * 3
    }

    /// All that has been built, unless some of it has not fitted.
    pub fn bytes(&mut self) -> Option<&mut [u8]> {
        let length = self.position() - self.memory.addresses().start;
        self.memory.get_mut(..length)
    }

    pub fn offsets_of(&self, addresses: Range<usize>) -> Range<usize> {
        addresses.start - self.memory.addresses().start..addresses.end - self.memory.addresses().start
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        ROOM.set((0, 0));
        MAPPED[self.zone].store(0, Relaxed);
        HAS_DRAFT.store(false, Relaxed);
    }
}

#[inline]
pub fn is_drafting() -> bool {
    HAS_DRAFT.load(Relaxed) && ROOM.get().1 != 0
}

/// Zeroed memory in this thread's draft.
pub(crate) fn take(size: usize, alignment: usize) -> Option<usize> {
    let (next, end) = ROOM.get();
    let start = next.next_multiple_of(alignment);
    ROOM.set((start + size, end));
    (start + size <= end).then(|| memory::populate_growth(next, start + size)).map(|()| start)
}

/// For the global allocator, on a thread that `is_drafting`. Without an answer it must give zeroed memory, since whatever
/// is in a structure's padding is copied with it.
pub fn allocate(layout: Layout) -> Option<*mut u8> {
    IS_LASTING.get().then(|| take(layout.size(), layout.align())).flatten().map(|address| address as _)
}

/// Puts all that `make` allocates in the draft, so it should allocate nothing but its result.
#[inline]
pub fn lasting<T>(make: impl FnOnce() -> T) -> T {
    if !is_drafting() {
        return make();
    }
    let (mut make, mut made) = (Some(make), None);
    divert(&mut || made = make.take().map(|make| make()));
    made.expect("it has run")
}

/// The compiler takes allocating to read none of the program's variables, so only an opaque call keeps the flag set.
#[inline(never)]
fn divert(work: &mut dyn FnMut()) {
    let was_lasting = IS_LASTING.replace(true);
    std::hint::black_box(work)();
    IS_LASTING.set(was_lasting);
}

#[inline]
pub fn boxed<T>(value: T) -> Box<T> {
    lasting(|| Box::new(value))
}

/// Moves what the value owns into the draft.
#[inline]
pub fn settle<T: Clone>(value: T) -> T {
    if is_drafting() { lasting(|| value.clone()) } else { value }
}

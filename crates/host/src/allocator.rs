//! The C library's allocator, with fewer page faults, which are a fifth of a short run. It also serves class images.

use davit_heap::memory::{self, BATCH, LIMITS, PAGE};
use davit_runtime::base::prebuilt;
use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// A block that ends further than this beyond the frontier is not from the thread's own arena.
const NEAR: usize = 8 * BATCH;
/// A smaller block may be another thread's that this one has freed, and a larger one a mapping of its own.
const OF_OWN_ARENA: std::ops::Range<usize> = 2 << 10..BATCH;

thread_local! {
    /// How far this thread's arena has been used. It grows upwards.
    static FRONTIER: Cell<usize> = const { Cell::new(0) };
}

/// Arenas then have room beyond their frontiers. A host's allocator is left as it is.
static IS_TUNED: AtomicBool = AtomicBool::new(false);

pub struct Allocator;

impl Allocator {
    pub fn tune() {
        if LIMITS.data.is_some() {
            return;
        }
        IS_TUNED.store(true, Relaxed);
        // Without this, glibc grows a thread's arena a page and a system call at a time.
        // SAFETY: it only tunes the allocator.
        unsafe { libc::mallopt(libc::M_TOP_PAD, 32 << 20) };
    }
}

#[inline]
fn noted(block: *mut u8, size: usize) -> *mut u8 {
    let end = block as usize + size;
    // A library's thread-locals cost a call, and most blocks end in the page that they start in.
    if (block as usize ^ end) >= PAGE && IS_TUNED.load(Relaxed) {
        advance_frontier(end, size);
    }
    block
}

#[cold]
fn advance_frontier(end: usize, size: usize) {
    let frontier = FRONTIER.get();
    if frontier == 0 {
        if OF_OWN_ARENA.contains(&size) {
            // Most threads never get past their first pages.
            FRONTIER.set(end + BATCH);
        }
    } else if end.wrapping_sub(frontier) < NEAR {
        memory::populate_growth(frontier, end);
        FRONTIER.set(end);
    }
}

#[cold]
fn for_draft(layout: Layout) -> *mut u8 {
    // SAFETY: no layout that the global allocator gets is empty.
    prebuilt::allocate(layout).unwrap_or_else(|| unsafe { System.alloc_zeroed(layout) })
}

// SAFETY: the system's allocator gets every call but those about an image's memory, which is never reused. Populating
// pages changes no contents.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        if prebuilt::is_drafting() { for_draft(layout) } else { noted(unsafe { System.alloc(layout) }, layout.size()) }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if prebuilt::is_drafting() {
            return for_draft(layout);
        }
        // SAFETY: the caller's promise, and the block has that size.
        unsafe {
            if !(PAGE..NEAR).contains(&layout.size()) || !IS_TUNED.load(Relaxed) {
                return noted(System.alloc_zeroed(layout), layout.size());
            }
            // The C library would clear it before it could be populated.
            let block = noted(System.alloc(layout), layout.size());
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promises, by which the new layout is valid too.
        unsafe {
            if !prebuilt::is_drafting() && !prebuilt::contains(block as usize) {
                return noted(System.realloc(block, layout, size), size);
            }
            let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
            if !moved.is_null() {
                moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                self.dealloc(block, layout);
            }
            moved
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        if !prebuilt::contains(block as usize) {
            // SAFETY: the caller's promise.
            unsafe { System.dealloc(block, layout) }
        }
    }
}

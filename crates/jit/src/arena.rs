//! The memory that compiled methods run from. The same pages are mapped twice, executable at `space::CODE` and
//! writable elsewhere, so no address is ever both.

use davit_abi::space::CODE;
use davit_runtime::threads::code::ALIGNMENT;
use memmap2::{MmapMut, MmapOptions, UncheckedAdvice};
use parking_lot::Mutex;
use range_alloc::RangeAllocator;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::sync::LazyLock;

/// A page that both views have touched counts twice in the resident size, so the writable one lets go this often.
const RELEASE_INTERVAL: usize = 256 << 10;

struct Arena {
    writable: MmapMut,
    /// In offsets.
    free: RangeAllocator<usize>,
    /// Since the writable view last gave up its pages.
    bytes_written: usize,
}

static ARENA: LazyLock<Option<Mutex<Arena>>> = LazyLock::new(|| {
    let failed =
        |error: &io::Error| eprintln!("davit: warning: no memory for compiled code, so none will run: {error}");
    Arena::new().inspect_err(failed).ok().map(Mutex::new)
});

impl Arena {
    fn new() -> io::Result<Arena> {
        let zeroes = File::options().read(true).write(true).open("/dev/zero")?;
        // SAFETY: a shared mapping of this device is fresh memory that nothing else can change.
        let mut writable = unsafe { MmapOptions::new().len(CODE.len()).no_reserve_swap().map_mut(&zeroes)? };
        davit_heap::memory::reserve(CODE)?;
        // SAFETY: an old size of 0 asks for a second view, which replaces only the reservation just made.
        unsafe {
            let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            let view = libc::mremap(writable.as_mut_ptr().cast(), 0, CODE.len(), flags, CODE.start);
            if view == libc::MAP_FAILED || libc::mprotect(view, CODE.len(), libc::PROT_READ | libc::PROT_EXEC) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Arena { writable, free: RangeAllocator::new(0..CODE.len()), bytes_written: 0 })
    }
}

/// A piece of the arena, which is freed when this is dropped.
pub struct Executable(Range<usize>);

impl Executable {
    /// Copies the code in, and lets `relocate` change it knowing its address. `None` when there is no room.
    pub fn new(code: &[u8], relocate: impl FnOnce(&mut [u8], usize)) -> Option<Executable> {
        let mut arena = ARENA.as_ref()?.lock();
        let offsets = arena.free.allocate_range(code.len().next_multiple_of(ALIGNMENT)).ok()?;
        let copy = &mut arena.writable[offsets.start..][..code.len()];
        copy.copy_from_slice(code);
        relocate(copy, CODE.start + offsets.start);
        arena.bytes_written += code.len();
        if arena.bytes_written >= RELEASE_INTERVAL {
            arena.bytes_written = 0;
            // SAFETY: a shared mapping keeps its contents.
            _ = unsafe { arena.writable.unchecked_advise(UncheckedAdvice::DontNeed) };
        }
        Some(Executable(offsets))
    }

    pub fn patch(&self, change: impl FnOnce(&mut [u8])) {
        change(&mut ARENA.as_ref().expect("the code is in it").lock().writable[self.0.clone()]);
    }

    pub fn addresses(&self) -> Range<usize> {
        CODE.start + self.0.start..CODE.start + self.0.end
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        ARENA.iter().for_each(|arena| arena.lock().free.free_range(self.0.clone()));
    }
}

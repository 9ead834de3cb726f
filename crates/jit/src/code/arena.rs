//! The memory that compiled methods run from. The same pages are mapped twice, executable at `space::CODE` and
//! writable elsewhere, so no address is ever both.

use davit_abi::space::CODE;
use davit_heap::Ranges;
use davit_runtime::base::console;
use davit_runtime::frames::code::ALIGNMENT;
use parking_lot::Mutex;
use std::io;
use std::ops::Range;
use std::sync::LazyLock;

/// A page that both views have touched counts twice in the resident size, so the writable one lets go this often.
const RELEASE_INTERVAL: usize = 256 << 10;

struct Arena {
    writable: &'static mut [u8],
    /// In offsets.
    free: Ranges,
    /// Since the writable view last gave up its pages.
    bytes_written: usize,
}

static ARENA: LazyLock<Option<Mutex<Arena>>> = LazyLock::new(|| {
    let failed =
        |error: &io::Error| console::warn(format_args!("no memory for compiled code, so none will run: {error}"));
    Arena::new().inspect_err(failed).ok().map(Mutex::new)
});

impl Arena {
    fn new() -> io::Result<Arena> {
        // No file backs it, since any file system may be mounted noexec. memmap2's anonymous mappings are private.
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is fresh memory, which is never unmapped.
        let writable = unsafe {
            let start =
                libc::mmap(std::ptr::null_mut(), CODE.len(), libc::PROT_READ | libc::PROT_WRITE, sharing, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            std::slice::from_raw_parts_mut(start.cast::<u8>(), CODE.len())
        };
        davit_heap::memory::reserve(CODE)?;
        // SAFETY: an old size of 0 asks for a second view, which replaces only the reservation just made.
        unsafe {
            let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            let view = libc::mremap(writable.as_mut_ptr().cast(), 0, CODE.len(), flags, CODE.start);
            if view == libc::MAP_FAILED || libc::mprotect(view, CODE.len(), libc::PROT_READ | libc::PROT_EXEC) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        Ok(Arena { writable, free: Ranges::new(0..CODE.len()), bytes_written: 0 })
    }
}

/// A piece of the arena, which is freed when this is dropped.
pub struct Executable(Range<usize>);

impl Executable {
    /// Copies the code in, and lets `relocate` change it. `None` when there is no room.
    pub fn new(code: &[u8], relocate: impl FnOnce(&mut [u8])) -> Option<Executable> {
        let mut arena = ARENA.as_ref()?.lock();
        let size = code.len().next_multiple_of(ALIGNMENT);
        let offsets = arena.free.take(size).map(|start| start..start + size)?;
        let copy = &mut arena.writable[offsets.start..][..code.len()];
        copy.copy_from_slice(code);
        relocate(copy);
        arena.bytes_written += code.len();
        if arena.bytes_written >= RELEASE_INTERVAL {
            arena.bytes_written = 0;
            // SAFETY: a shared mapping keeps its contents.
            unsafe { libc::madvise(arena.writable.as_mut_ptr().cast(), CODE.len(), libc::MADV_DONTNEED) };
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
        let Some(mut arena) = ARENA.as_ref().map(Mutex::lock) else { return };
        if let Some(idle) = arena.free.give_back(self.0.clone()) {
            // SAFETY: no code lies there.
            unsafe { libc::madvise(arena.writable[idle.start..].as_mut_ptr().cast(), idle.len(), libc::MADV_REMOVE) };
        }
    }
}

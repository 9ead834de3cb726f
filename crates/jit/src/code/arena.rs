//! The memory that compiled methods run from. The same pages are mapped twice, executable in `space::LOW` and
//! writable elsewhere, so no address is ever both.

use davit_abi::space::{LOW, SHARED_START};
use davit_heap::Ranges;
use davit_heap::memory::{HUGE_PAGE, LIMITS, reserve_within};
use davit_runtime::base::console;
use davit_runtime::frames::code::{ALIGNMENT, set_space};
use parking_lot::Mutex;
use std::io;
use std::ops::Range;
use std::sync::LazyLock;

/// A page that both views have touched counts twice in the resident size, so the writable one lets go this often.
const RELEASE_INTERVAL: usize = 256 << 10;

struct Arena {
    writable: &'static mut [u8],
    /// Of the executable view.
    start: usize,
    /// In addresses of the executable view.
    free: Ranges,
    /// Since the writable view last gave up its pages.
    bytes_written: usize,
}

static ARENA: LazyLock<Option<Mutex<Arena>>> = LazyLock::new(|| {
    let failed = |error: &io::Error| {
        console::warn(format_args!("no memory for compiled code, so none will run: {error}{}", LIMITS.note()))
    };
    Arena::new().inspect_err(failed).ok().map(Mutex::new)
});

/// As much room as there is, up to the most that code may take. Only a small space takes from what `MAP_32BIT` needs.
fn reserve_space() -> io::Result<Range<usize>> {
    const MB: usize = 1 << 20;
    // It must fit as data for a moment, and as address space twice.
    let mut size = LIMITS.ration(512 * MB, 32).next_multiple_of(HUGE_PAGE);
    loop {
        match reserve_within(if size >= 128 * MB { 256 * MB..SHARED_START } else { LOW }, size) {
            Err(_) if size > HUGE_PAGE => size = (size / 2).next_multiple_of(HUGE_PAGE),
            outcome => return outcome,
        }
    }
}

impl Arena {
    fn new() -> io::Result<Arena> {
        let space = reserve_space()?;
        // No file backs it, since any file system may be mounted noexec. memmap2's anonymous mappings are private.
        let sharing = libc::MAP_SHARED | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is fresh memory, which is never unmapped.
        let writable = unsafe {
            let start =
                libc::mmap(std::ptr::null_mut(), space.len(), libc::PROT_READ | libc::PROT_WRITE, sharing, -1, 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            std::slice::from_raw_parts_mut(start.cast::<u8>(), space.len())
        };
        // SAFETY: an old size of 0 asks for a second view, which replaces only the reservation.
        unsafe {
            let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            let view = libc::mremap(writable.as_mut_ptr().cast(), 0, space.len(), flags, space.start);
            if view == libc::MAP_FAILED || libc::mprotect(view, space.len(), libc::PROT_READ | libc::PROT_EXEC) != 0 {
                return Err(io::Error::last_os_error());
            }
        }
        set_space(space.clone())?;
        Ok(Arena { writable, start: space.start, free: Ranges::new(space), bytes_written: 0 })
    }

    fn bytes(&mut self, addresses: &Range<usize>) -> &mut [u8] {
        &mut self.writable[addresses.start - self.start..][..addresses.len()]
    }
}

/// A piece of the arena, which is freed when this is dropped.
pub struct Executable(Range<usize>);

impl Executable {
    /// Copies the code in, and lets `relocate` change it. `None` when there is no room.
    pub fn new(code: &[u8], relocate: impl FnOnce(&mut [u8])) -> Option<Executable> {
        let mut arena = ARENA.as_ref()?.lock();
        let size = code.len().next_multiple_of(ALIGNMENT);
        let addresses = arena.free.take(size).map(|start| start..start + size)?;
        let copy = &mut arena.bytes(&addresses)[..code.len()];
        copy.copy_from_slice(code);
        relocate(copy);
        arena.bytes_written += code.len();
        if arena.bytes_written >= RELEASE_INTERVAL {
            arena.bytes_written = 0;
            // SAFETY: a shared mapping keeps its contents.
            unsafe { libc::madvise(arena.writable.as_mut_ptr().cast(), arena.writable.len(), libc::MADV_DONTNEED) };
        }
        Some(Executable(addresses))
    }

    pub fn patch(&self, change: impl FnOnce(&mut [u8])) {
        change(ARENA.as_ref().expect("the code is in it").lock().bytes(&self.0));
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for Executable {
    fn drop(&mut self) {
        let Some(mut arena) = ARENA.as_ref().map(Mutex::lock) else { return };
        if let Some(idle) = arena.free.give_back(self.0.clone()) {
            // SAFETY: no code lies there.
            unsafe { libc::madvise(arena.bytes(&idle).as_mut_ptr().cast(), idle.len(), libc::MADV_REMOVE) };
        }
    }
}

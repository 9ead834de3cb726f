//! Address space from the kernel.

mod bitmap;
mod growing;
mod limits;
mod ranges;

pub(crate) use bitmap::{Bitmap, Setter};
pub use growing::{Growing, INSTRUCTION_ZONE, LOW_ZONE, Zone};
pub use limits::LIMITS;
pub use ranges::Ranges;
use std::io;
use std::ops::Range;

pub const PAGE: usize = 4096;
pub const HUGE_PAGE: usize = 2 << 20;
/// How much of a growing region is made resident at once.
pub const BATCH: usize = 64 << 10;

/// What stress runs fill dead objects with.
pub const POISON: u8 = 0xDB;

/// Maps zeroed memory at the first free place that it finds in `range`. It costs nothing until it is touched.
pub fn reserve_within(range: Range<usize>, size: usize) -> io::Result<Range<usize>> {
    const MOST_ATTEMPTS: usize = 1024;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    let step = (range.len() / MOST_ATTEMPTS + 1).next_multiple_of(HUGE_PAGE);
    for start in range.clone().step_by(step).take_while(|start| start + size <= range.end) {
        // SAFETY: MAP_FIXED_NOREPLACE fails rather than replace a mapping.
        let mapped = unsafe { libc::mmap(start as _, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if mapped as usize == start {
            return Ok(start..start + size);
        } else if mapped != libc::MAP_FAILED {
            // SAFETY: a kernel that does not know the flag has mapped other addresses.
            unsafe { libc::munmap(mapped, size) };
        } else if io::Error::last_os_error().kind() != io::ErrorKind::AlreadyExists {
            return Err(io::Error::last_os_error());
        }
    }
    let problem = format!("the process has no {} MB free between {:#x} and {:#x}", size >> 20, range.start, range.end);
    Err(io::Error::new(io::ErrorKind::AddrInUse, problem))
}

/// Fails if there is not this much address space left.
pub fn try_reserving(size: usize) -> io::Result<()> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the mapping is new, and nothing uses it.
    unsafe {
        match libc::mmap(std::ptr::null_mut(), size, libc::PROT_NONE, flags, -1, 0) {
            libc::MAP_FAILED => return Err(io::Error::last_os_error()),
            start => libc::munmap(start, size),
        };
    }
    Ok(())
}

pub fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: the advice changes no contents. Kernels without huge pages refuse it, which is harmless.
    unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_HUGEPAGE) };
}

/// Gives pages back; they read as zero afterwards.
///
/// # Safety
/// The range is page-aligned and holds nothing that is in use.
pub unsafe fn release(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_DONTNEED) };
}

/// # Safety
/// The range is mapped and holds nothing that is in use.
pub unsafe fn fill(range: Range<usize>, byte: u8) {
    // SAFETY: the caller's promise.
    unsafe { std::ptr::write_bytes(range.start as *mut u8, byte, range.len()) }
}

/// A zeroed table of integers that is as large as the heap could need, and resident only where it is used.
pub struct Table<T> {
    start: std::ptr::NonNull<T>,
    length: usize,
}

// SAFETY: the table owns its mapping, like a `Box<[T]>`.
unsafe impl<T: Send> Send for Table<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Table<T> {}

impl<T> Table<T> {
    /// # Safety
    /// All-zero bytes are a valid `T`.
    pub unsafe fn new(length: usize) -> io::Result<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: a new mapping at an address of the kernel's choice.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), length * size_of::<T>(), protection, flags, -1, 0) };
        match std::ptr::NonNull::new(start.cast()) {
            Some(pointer) if start != libc::MAP_FAILED => Ok(Table { start: pointer, length }),
            _ => Err(io::Error::last_os_error()),
        }
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.as_ptr() as usize..self.start.as_ptr() as usize + self.length * size_of::<T>()
    }
}

impl Table<u8> {
    pub fn within(range: Range<usize>, length: usize) -> io::Result<Self> {
        let start = std::ptr::NonNull::new(reserve_within(range, length)?.start as _).expect("nothing is mapped at 0");
        Ok(Table { start, length })
    }
}

impl<T> std::ops::Deref for Table<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the mapping holds `length` valid elements.
        unsafe { std::slice::from_raw_parts(self.start.as_ptr(), self.length) }
    }
}

impl<T> std::ops::DerefMut for Table<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.start.as_ptr(), self.length) }
    }
}

impl<T> Drop for Table<T> {
    fn drop(&mut self) {
        // SAFETY: the mapping is this table's own.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.addresses().len()) };
    }
}

/// Makes pages resident in one system call, which costs a third less than a fault for each. This changes no contents.
pub fn populate(range: Range<usize>) {
    // SAFETY: the advice changes no contents. It fails for pages that cannot be written and on old kernels, harmlessly.
    unsafe { libc::madvise(range.start as _, range.len(), libc::MADV_POPULATE_WRITE) };
}

/// For a region that grows upwards: when its end moves from `old` to `new`, populates the batches that it enters.
#[inline]
pub fn populate_growth(old: usize, new: usize) {
    let (start, end) = (old.next_multiple_of(BATCH), new.next_multiple_of(BATCH));
    if start < end {
        populate(start..end);
    }
}

/// Starts to bring a cache line in. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults, and every x86-64 processor has it.
    unsafe { std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as _) }
}

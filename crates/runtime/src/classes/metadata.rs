//! Memory below 2 GB, so that generated code and tables can name it in 32 bits.

use davit_abi::space::METADATA;
use davit_heap::memory;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;

struct Arena {
    /// Blocks with ordinary alignment come from the start, and classes from the end, so that none needs padding.
    unused: Range<usize>,
    /// Freed blocks, by alignment and size.
    free: BTreeMap<(usize, usize), Vec<usize>>,
}

static ARENA: Mutex<Arena> = Mutex::new(Arena { unused: METADATA, free: BTreeMap::new() });

/// Zeroed memory, freed on drop.
pub struct Block {
    address: u32,
    size: u32,
    alignment: u32,
}

impl Block {
    const WORD: usize = 8;

    pub fn new(size: usize) -> Block {
        Block::aligned(size, Block::WORD)
    }

    pub(crate) fn aligned(size: usize, alignment: usize) -> Block {
        // Rounding to three significant bits lets freed blocks fit later requests.
        let size = size.max(1).next_multiple_of(alignment.max(size.next_power_of_two() / 8));
        let mut arena = ARENA.lock();
        let address = if let Some(address) = arena.free.get_mut(&(alignment, size)).and_then(Vec::pop) {
            // SAFETY: the block's last owner has dropped it.
            unsafe { memory::fill(address..address + size, 0) };
            address
        } else {
            assert!(size <= arena.unused.len(), "the {} MB for class metadata are used up", METADATA.len() >> 20);
            if alignment == Block::WORD {
                memory::populate_growth(arena.unused.start, arena.unused.start + size);
                arena.unused.start += size;
                arena.unused.start - size
            } else {
                let batch_of = |address: usize| address - address % memory::BATCH;
                memory::populate_growth(batch_of(arena.unused.end - size), batch_of(arena.unused.end));
                arena.unused.end -= size;
                arena.unused.end
            }
        };
        Block { address: address as u32, size: size as u32, alignment: alignment as u32 }
    }

    pub fn address(&self) -> u32 {
        self.address
    }

    pub fn pointer<T>(&self) -> *mut T {
        self.address as usize as *mut T
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let key = (self.alignment as usize, self.size as usize);
        ARENA.lock().free.entry(key).or_default().push(self.address as usize);
    }
}

/// How many bytes have ever been in use at once.
pub fn footprint() -> usize {
    METADATA.len() - ARENA.lock().unused.len()
}

/// Like a `Box<[T]>`.
pub struct Array<T> {
    block: Block,
    length: u32,
    elements: std::marker::PhantomData<T>,
}

impl<T> Array<T> {
    pub fn from_fn(length: usize, mut element: impl FnMut(usize) -> T) -> Array<T> {
        const { assert!(align_of::<T>() <= Block::WORD) };
        let block = Block::new(length * size_of::<T>());
        for index in 0..length {
            // SAFETY: the block has room for `length` elements.
            unsafe { block.pointer::<T>().add(index).write(element(index)) };
        }
        Array { block, length: length as u32, elements: std::marker::PhantomData }
    }

    pub fn address(&self) -> u32 {
        self.block.address
    }
}

impl<T> std::ops::Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: `from_fn` wrote them all.
        unsafe { std::slice::from_raw_parts(self.block.pointer(), self.length as usize) }
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        // SAFETY: the elements are valid, and not used again.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.block.pointer::<T>(), self.length as usize).drop_in_place() }
    }
}

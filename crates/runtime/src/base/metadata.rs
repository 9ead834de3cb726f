//! Memory at addresses that generated code, tables and the interpreter's instructions can name in 32 bits.

use super::prebuilt;
use davit_abi::Header;
use davit_abi::space::{INSTRUCTION_SHIFT, INSTRUCTIONS};
use davit_heap::memory::{self, Growing, INSTRUCTION_ZONE, LOW_ZONE, Zone};
use parking_lot::Mutex;
use std::ops::Range;

const WORD: usize = 8;
const LARGEST_RESERVE: usize = 64 << 20;

static CLASSES: Arena = Arena::new(&LOW_ZONE, 256 << 20, Header::CLASS_ALIGNMENT);
static MEMBERS: Arena = Arena::new(&LOW_ZONE, 448 << 20, WORD);
/// For the small things that are made where nothing can be thrown, once `MEMBERS` is full.
static RESERVE: Arena = Arena::new(&LOW_ZONE, LARGEST_RESERVE, WORD);
static TRANSLATIONS: Arena =
    Arena::new(&INSTRUCTION_ZONE, INSTRUCTIONS.end - INSTRUCTIONS.start, 1 << INSTRUCTION_SHIFT);

struct Arena {
    capacity: usize,
    alignment: usize,
    contents: Mutex<Contents>,
}

struct Contents {
    space: Growing,
    used: usize,
    /// Memory from here on has never been used.
    fresh: usize,
}

impl Arena {
    const fn new(zone: &'static Zone, capacity: usize, alignment: usize) -> Arena {
        let contents = Mutex::new(Contents { space: Growing::new(zone, capacity), used: 0, fresh: 0 });
        Arena { capacity, alignment, contents }
    }

    fn allocate(&'static self, size: usize) -> Option<Block> {
        if prebuilt::is_drafting()
            && let Some(start) = prebuilt::take(size.max(1), self.alignment)
        {
            return Some(Block { arena: None, addresses: start..start + size });
        }
        let (size, contents) = (size.max(1).next_multiple_of(self.alignment), &mut *self.contents.lock());
        let start = contents.space.take(size)?;
        let (end, fresh) = (start + size, contents.fresh.max(start));
        // SAFETY: the block's last owner has dropped it.
        unsafe { memory::fill(start..end.min(fresh), 0) };
        memory::populate_growth(fresh, end);
        (contents.fresh, contents.used) = (fresh.max(end), contents.used + size);
        Some(Block { arena: Some(self), addresses: start..end })
    }
}

/// Maps what booting needs, and the first part of the reserve, which must be there when nothing more can be mapped.
pub(crate) fn prepare() -> Option<()> {
    [&CLASSES, &MEMBERS, &RESERVE, &TRANSLATIONS].iter().try_for_each(|arena| arena.contents.lock().space.grow(1))
}

/// Zeroed memory, freed on drop.
pub(crate) struct Block {
    /// `None` in a class image.
    arena: Option<&'static Arena>,
    addresses: Range<usize>,
}

impl Block {
    pub fn for_class(size: usize) -> Option<Block> {
        CLASSES.allocate(size)
    }

    pub fn address(&self) -> u32 {
        self.addresses.start as u32
    }

    pub fn pointer<T>(&self) -> *mut T {
        self.addresses.start as *mut T
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(mut contents) = self.arena.map(|arena| arena.contents.lock()) else { return };
        contents.used -= self.addresses.len();
        if let Some(idle) = contents.space.room.give_back(self.addresses.clone()) {
            // SAFETY: no block lies there, and the lock keeps one from being put there meanwhile.
            unsafe { memory::release(idle) };
        }
    }
}

/// The bytes used and the capacity, of the arena for classes and of that for their members.
pub(crate) fn usage() -> [(usize, usize); 2] {
    [&CLASSES, &MEMBERS].map(|arena| (arena.contents.lock().used, arena.capacity))
}

pub fn instruction_bytes() -> usize {
    TRANSLATIONS.contents.lock().used
}

/// Whether to do without what is optional, as compiled code is.
pub fn is_scarce() -> bool {
    RESERVE.contents.lock().used > 1 << 20
}

/// Like a `Box<[T]>`.
pub struct Array<T> {
    block: Block,
    length: u32,
    elements: std::marker::PhantomData<T>,
}

impl<T> Array<T> {
    /// For what is small, and is made where nothing can be thrown.
    pub fn from_fn(length: usize, mut element: impl FnMut(usize) -> T) -> Array<T> {
        let array = [&MEMBERS, &RESERVE].iter().find_map(|arena| Array::within(arena, length, &mut element));
        array.expect("classes and code are refused before the reserve is used up")
    }

    pub(crate) fn try_from_fn(length: usize, element: impl FnMut(usize) -> T) -> Option<Array<T>> {
        Array::within(&MEMBERS, length, element)
    }

    /// An array in `space::INSTRUCTIONS`, which outlasts the machine's memory.
    pub fn among_instructions(length: usize, element: impl FnMut(usize) -> T) -> Array<T> {
        let fail = || std::alloc::handle_alloc_error(std::alloc::Layout::new::<T>());
        Array::within(&TRANSLATIONS, length, element).unwrap_or_else(fail)
    }

    fn within(arena: &'static Arena, length: usize, mut element: impl FnMut(usize) -> T) -> Option<Array<T>> {
        const { assert!(align_of::<T>() <= WORD) };
        let block = arena.allocate(length * size_of::<T>())?;
        for index in 0..length {
            // SAFETY: the block has room for `length` elements.
            unsafe { block.pointer::<T>().add(index).write(element(index)) };
        }
        Some(Array { block, length: length as u32, elements: std::marker::PhantomData })
    }

    /// Of one that is not among the instructions.
    pub fn address(&self) -> u32 {
        self.block.address()
    }
}

impl<T> std::ops::Deref for Array<T> {
    type Target = [T];

    #[inline]
    fn deref(&self) -> &[T] {
        // SAFETY: `within` wrote them all.
        unsafe { std::slice::from_raw_parts(self.block.pointer(), self.length as usize) }
    }
}

impl<T> std::ops::DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.block.pointer(), self.length as usize) }
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        // SAFETY: the elements are valid, and not used again.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.block.pointer::<T>(), self.length as usize).drop_in_place() }
    }
}

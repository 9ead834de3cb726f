//! Memory at addresses that generated code, tables and the interpreter's instructions can name in 32 bits.

use super::prebuilt;
use davit_abi::Header;
use davit_abi::space::{INSTRUCTION_SHIFT, INSTRUCTIONS};
use davit_heap::memory::{self, Growing, INSTRUCTION_ZONE, LOW_ZONE, Zone};
use parking_lot::Mutex;

const WORD: usize = 8;
const LARGEST_RESERVE: usize = 64 << 20;

/// In the order of `Home`.
static ARENAS: [Arena; 4] = [
    Arena::new(&LOW_ZONE, 256 << 20, Header::CLASS_ALIGNMENT),
    Arena::new(&LOW_ZONE, 448 << 20, WORD),
    Arena::new(&LOW_ZONE, LARGEST_RESERVE, WORD),
    Arena::new(&INSTRUCTION_ZONE, INSTRUCTIONS.end - INSTRUCTIONS.start, 1 << INSTRUCTION_SHIFT),
];

#[derive(Clone, Copy)]
enum Home {
    Classes,
    Members,
    /// For the small things that are made where nothing can be thrown, once there is no room among the members.
    Reserve,
    Translations,
}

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

    fn rounded(&self, size: u32) -> usize {
        (size.max(1) as usize).next_multiple_of(self.alignment)
    }
}

impl Home {
    fn arena(self) -> &'static Arena {
        &ARENAS[self as usize]
    }

    fn used(self) -> usize {
        self.arena().contents.lock().used
    }

    fn allocate(self, size: usize) -> Option<Block> {
        let (arena, exact) = (self.arena(), u32::try_from(size).ok()?);
        if prebuilt::is_drafting()
            && let Some(start) = prebuilt::take(size.max(1), arena.alignment)
        {
            return Some(Block { home: None, start, size: exact });
        }
        let (size, contents) = (arena.rounded(exact), &mut *arena.contents.lock());
        let start = contents.space.take(size)?;
        let (end, fresh) = (start + size, contents.fresh.max(start));
        // SAFETY: the block's last owner has dropped it.
        unsafe { memory::fill(start..end.min(fresh), 0) };
        memory::populate_growth(fresh, end);
        (contents.fresh, contents.used) = (fresh.max(end), contents.used + size);
        Some(Block { home: Some(self), start, size: exact })
    }
}

/// Maps what booting needs, and the first part of the reserve, which must be there when nothing more can be mapped.
pub(crate) fn prepare() -> Option<()> {
    ARENAS.iter().try_for_each(|arena| arena.contents.lock().space.grow(1))
}

/// Zeroed memory, freed on drop.
pub(crate) struct Block {
    /// `None` in a class image.
    home: Option<Home>,
    start: usize,
    size: u32,
}

impl Block {
    pub fn for_class(size: usize) -> Option<Block> {
        Home::Classes.allocate(size)
    }

    pub fn address(&self) -> u32 {
        self.start as u32
    }

    pub fn pointer<T>(&self) -> *mut T {
        self.start as *mut T
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let Some(arena) = self.home.map(Home::arena) else { return };
        let (size, mut contents) = (arena.rounded(self.size), arena.contents.lock());
        contents.used -= size;
        if let Some(idle) = contents.space.room.give_back(self.start..self.start + size) {
            // SAFETY: no block lies there, and the lock keeps one from being put there meanwhile.
            unsafe { memory::release(idle) };
        }
    }
}

/// The bytes used and the capacity, of the arena for classes and of that for their members.
pub(crate) fn usage() -> [(usize, usize); 2] {
    [Home::Classes, Home::Members].map(|home| (home.used(), home.arena().capacity))
}

pub fn instruction_bytes() -> usize {
    Home::Translations.used()
}

/// Whether to do without what is optional, as compiled code is.
pub fn is_scarce() -> bool {
    Home::Reserve.used() > 1 << 20
}

/// Like a `Box<[T]>`.
pub struct Array<T> {
    block: Block,
    elements: std::marker::PhantomData<T>,
}

impl<T> Array<T> {
    /// For what is small, and is made where nothing can be thrown.
    pub fn from_fn(length: usize, mut element: impl FnMut(usize) -> T) -> Array<T> {
        let array = [Home::Members, Home::Reserve].iter().find_map(|&home| Array::within(home, length, &mut element));
        array.expect("classes and code are refused before the reserve is used up")
    }

    pub(crate) fn try_from_fn(length: usize, element: impl FnMut(usize) -> T) -> Option<Array<T>> {
        Array::within(Home::Members, length, element)
    }

    /// An array in `space::INSTRUCTIONS`, which outlasts the machine's memory.
    pub fn among_instructions(length: usize, element: impl FnMut(usize) -> T) -> Array<T> {
        let fail = || std::alloc::handle_alloc_error(std::alloc::Layout::new::<T>());
        Array::within(Home::Translations, length, element).unwrap_or_else(fail)
    }

    fn within(home: Home, length: usize, mut element: impl FnMut(usize) -> T) -> Option<Array<T>> {
        const { assert!(align_of::<T>() <= WORD && size_of::<T>() > 0) };
        let block = home.allocate(length * size_of::<T>())?;
        for index in 0..length {
            // SAFETY: the block has room for `length` elements.
            unsafe { block.pointer::<T>().add(index).write(element(index)) };
        }
        Some(Array { block, elements: std::marker::PhantomData })
    }

    #[inline]
    fn length(&self) -> usize {
        self.block.size as usize / size_of::<T>()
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
        unsafe { std::slice::from_raw_parts(self.block.pointer(), self.length()) }
    }
}

impl<T> std::ops::DerefMut for Array<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as in `deref`.
        unsafe { std::slice::from_raw_parts_mut(self.block.pointer(), self.length()) }
    }
}

impl<T> Drop for Array<T> {
    fn drop(&mut self) {
        // SAFETY: the elements are valid, and not used again.
        unsafe { std::ptr::slice_from_raw_parts_mut(self.block.pointer::<T>(), self.length()).drop_in_place() }
    }
}

//! Objects, and the parts of classes and methods that generated code and the collector read.

use crate::header::Header;
use crate::space::REFERENCE_SHIFT;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicI32, AtomicU8, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};

pub const OBJECT_ALIGNMENT: usize = 1 << REFERENCE_SHIFT;
pub const FIRST_FIELD: usize = 8;
/// Of `Reference.referent`.
pub const REFERENT: usize = FIRST_FIELD;
pub const ARRAY_LENGTH: usize = 8;
/// The same for every element type: JDK 17's byte-array views need it 8-aligned.
pub const ARRAY_BASE: usize = 16;
/// In bytes, for the Vector API. Two registers to a vector keep the processor busy, and leave enough of them free.
pub const PREFERRED_VECTOR_SIZE: usize = 32;
/// In a `java.lang.Class`, the 32-bit address of the class that it mirrors. Primitive types have class blocks too.
pub const MIRRORED_CLASS: usize = FIRST_FIELD;
/// In a `java.lang.Class`, its own size in bytes. It varies, because the static fields follow the instance's.
pub const MIRROR_SIZE: usize = FIRST_FIELD + 4;

pub const fn array_size(length: usize, element_shift: u8) -> usize {
    (ARRAY_BASE + (length << element_shift)).next_multiple_of(OBJECT_ALIGNMENT)
}

/// The address of an object, good until this thread's next safepoint.
///
/// Registers, frames and handles hold references in this form; only fields and elements may be narrow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct ObjRef(NonZeroUsize);

impl ObjRef {
    /// # Safety
    /// `address` is 0 or that of an object, and the result is not used after the object may have moved.
    #[inline(always)]
    pub const unsafe fn from_address(address: usize) -> Option<Self> {
        match NonZeroUsize::new(address) {
            Some(address) => Some(Self(address)),
            None => None,
        }
    }

    /// # Safety
    /// As for `from_address`, and `address` is not 0.
    #[inline(always)]
    pub const unsafe fn at(address: usize) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { NonZeroUsize::new_unchecked(address) })
    }

    #[inline(always)]
    pub const fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub fn mark_word<'a>(self) -> &'a AtomicU64 {
        // SAFETY: every object starts with an aligned header.
        unsafe { &*(self.address() as *const AtomicU64) }
    }

    #[inline(always)]
    pub fn header(self) -> Header {
        Header(self.mark_word().load(Relaxed))
    }

    #[inline(always)]
    pub fn class(self) -> &'static ClassBlock {
        // SAFETY: a header names a class, which outlives its instances.
        unsafe { &*(self.header().class_address() as usize as *const ClassBlock) }
    }

    /// # Safety
    /// The object has a `T` at `offset`.
    #[inline(always)]
    pub unsafe fn read<T: Copy>(self, offset: usize) -> T {
        // SAFETY: the caller's promise. Volatile, because Java threads may race on it.
        unsafe { ((self.address() + offset) as *const T).read_volatile() }
    }

    /// # Safety
    /// The object has a `T`, which is no reference, at `offset`.
    #[inline(always)]
    pub unsafe fn write<T: Copy>(self, offset: usize, value: T) {
        // SAFETY: as in `read`.
        unsafe { ((self.address() + offset) as *mut T).write_volatile(value) }
    }

    /// # Safety
    /// The object is an array.
    #[inline(always)]
    pub unsafe fn length(self) -> usize {
        // SAFETY: the caller's promise.
        unsafe { *((self.address() + ARRAY_LENGTH) as *const u32) as usize }
    }

    /// In bytes, header and padding included.
    #[inline(always)]
    pub fn size(self) -> usize {
        // SAFETY: it is the object's class.
        unsafe { self.size_as(self.class()) }
    }

    /// # Safety
    /// `class` is the object's class.
    #[inline(always)]
    pub unsafe fn size_as(self, class: &ClassBlock) -> usize {
        // SAFETY: the shape says which field holds the size.
        unsafe {
            match class.shape {
                Shape::References | Shape::Primitives => array_size(self.length(), class.element_shift),
                Shape::Mirror => self.read::<u32>(MIRROR_SIZE) as usize,
                _ => class.instance_size as usize,
            }
        }
    }
}

/// How the collector finds an object's size and references.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[repr(u8)]
pub enum Shape {
    Instance,
    SoftReference,
    WeakReference,
    FinalReference,
    PhantomReference,
    Mirror,
    /// This and the next are the arrays.
    References,
    Primitives,
}

/// The value of `ClassBlock::state` once the class's initialiser has finished.
pub const INITIALISED: u8 = 0;
pub const NEAR_REFERENCE_STEP: usize = 4;
pub const DISPLAY_SIZE: usize = 12;

/// The start of every class. All `u32` addresses in it are 0 for none.
#[repr(C)]
pub struct ClassBlock {
    /// In bytes; 0 for arrays.
    pub instance_size: u32,
    pub shape: Shape,
    /// Log2 of an array's element size.
    pub element_shift: u8,
    pub state: AtomicU8,
    /// Nonzero while the first lock on an instance should bias it.
    pub biasable: AtomicU8,
    /// Bit `n` says that an instance has a reference at offset `NEAR_REFERENCE_STEP * n`. `Reference.referent` is left out.
    pub near_references: u64,
    /// Address of the `java.lang.Class`, which is pinned and holds the static fields.
    pub mirror: AtomicU32,
    /// An array's element class.
    pub element: u32,
    /// The class of arrays of this class, once one has been asked for.
    pub array: AtomicU32,
    /// Address of a perfect hash table of `InterfaceEntry`: this class has interface `i` exactly when the entry at
    /// `interfaces + ((i >> INTERFACE_HASH_SHIFT) & interface_mask)` names it.
    pub interfaces: u32,
    pub interface_mask: u32,
    /// How many superclasses there are. Arrays and interfaces have one, `Object`.
    pub depth: u32,
    /// Superclasses by depth, this class included: `s` extends a class `t` that is no array or interface, and has
    /// `t.depth < DISPLAY_SIZE`, exactly when `s.display[t.depth] == t`.
    pub display: [u32; DISPLAY_SIZE],
    /// Offsets of the references that `near_references` cannot express.
    pub far_references: Box<[u32]>,
    /// Where in the mirror the static references lie, side by side.
    pub static_references: std::ops::Range<u32>,
    /// `Object`'s constructor must register an instance for finalization.
    pub finalizable: bool,
    pub is_interface: bool,
    pub is_primitive: bool,
    /// It is never unloaded, so its instances need not keep its mirror.
    pub is_permanent: bool,
    /// As reflection has it, so an interface has none.
    pub superclass: u32,
}

/// From a class's address to its table of virtual methods, whose entries are 32-bit `MethodBlock` addresses.
pub const VTABLE: usize = 128;
pub const INTERFACE_HASH_SHIFT: u32 = 5;

#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct InterfaceEntry {
    pub interface: u32,
    /// Address of the implementations, as in a vtable, by the `index` of the interface's own methods. Filled in for
    /// every class that has instances.
    pub methods: u32,
}

impl ClassBlock {
    #[inline(always)]
    pub fn address(&self) -> u32 {
        std::ptr::from_ref(self) as usize as u32
    }

    #[inline(always)]
    pub fn interface_entry(&self, interface: u32) -> Option<InterfaceEntry> {
        let address = self.interfaces + ((interface >> INTERFACE_HASH_SHIFT) & self.interface_mask);
        // SAFETY: the mask keeps the index inside the table.
        let entry = unsafe { *(address as usize as *const InterfaceEntry) };
        (entry.interface == interface).then_some(entry)
    }
}

/// The value of `MethodBlock::index` for a method that is in no dispatch table.
pub const NOT_DISPATCHED: i32 = -1;

/// The start of every method.
///
/// Compiled code calls `entry` by System V, with the thread in r15: first the block's own address, then the Java
/// arguments. References are 64-bit addresses, and sub-int values are extended to 32 bits. A surplus last argument is
/// ignored. An exception unwinds to a landing pad; see `code::Landing`.
#[repr(C)]
pub struct MethodBlock {
    /// The compiled code, or else glue that enters the interpreter.
    pub entry: AtomicUsize,
    /// 0, or the `Adapter` through which the interpreter reaches compiled code. Set after `entry`.
    pub adapter: AtomicUsize,
    /// Address of the declaring class.
    pub holder: u32,
    /// In the vtable or, for an interface's method, in `InterfaceEntry::methods`.
    pub index: AtomicI32,
    /// Counts calls and loop iterations down towards the next tier.
    pub budget: AtomicI32,
}

/// Calls `method.entry` with arguments from interpreter slots, and returns the result's bits.
///
/// A slot is 8 bytes, with ints and floats in its low half and anything in the other. A long or double is in the
/// first of two slots. The adapter has an rbp frame, and runs with the thread in r15.
pub type Adapter = unsafe extern "C" fn(method: *const MethodBlock, arguments: *const u64) -> u64;

const _: () = assert!(size_of::<ClassBlock>() <= VTABLE - 8, "the runtime keeps a pointer after the block");

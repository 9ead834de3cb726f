//! What a class has in the pinned space: its `java.lang.Class`, and the references that its code uses as constants.

use super::{Class, ClassRef, Definition};
use crate::{Handle, Result, Thread, known, release};
use davit_abi::barrier::{self, SLOT_SHIFT, SLOT_SIZE};
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, MIRROR_SIZE, MIRRORED_CLASS, array_size};
use davit_abi::{Header, ObjRef};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// The address of `java.lang.Class`'s class; 0 while its supertypes are loading.
static CLASS_OF_MIRRORS: AtomicU32 = AtomicU32::new(0);

pub(super) fn allocate(thread: &Thread, class: u32, size: u32, permanent: bool) -> Result<Handle> {
    let attempt = || thread.try_allocate_pinned(CLASS_OF_MIRRORS.load(Relaxed), size as usize, permanent);
    let mirror = super::metadata::or_collect(thread, attempt)?;
    // SAFETY: every mirror starts with these.
    unsafe {
        mirror.write(MIRRORED_CLASS, class);
        mirror.write(MIRROR_SIZE, size);
    }
    Ok(thread.handle(mirror))
}

pub(super) fn adopt_early_mirrors(class_of_mirrors: ClassRef) {
    CLASS_OF_MIRRORS.store(class_of_mirrors.address(), Relaxed);
    for class in super::all_classes() {
        class.mirror().raw().mark_word().store(Header::new(class_of_mirrors.address()).0, Relaxed);
    }
    super::all_classes().into_iter().for_each(release::describe_in_mirror);
}

pub(super) fn complete(thread: &Thread, class: ClassRef, how: &Definition) {
    let loader = class.loader.object(thread);
    if let Some(unnamed) = loader.and_then(|loader| loader.get(&known::LOADER_UNNAMED_MODULE)) {
        class.loader.unnamed_module.set_object(unnamed);
    }
    for (field, value) in [
        (&known::CLASS_LOADER_FIELD, loader),
        (&known::CLASS_MODULE, class.module.object(thread)),
        (&known::CLASS_COMPONENT_TYPE, class.element().map(Class::mirror)),
        (&known::CLASS_PROTECTION_DOMAIN, how.protection_domain),
        (&known::CLASS_DATA, how.class_data),
    ] {
        // The first classes have none of these, and come before the fields can be looked up.
        if value.is_some() {
            class.mirror().set(field, value);
        }
    }
    if CLASS_OF_MIRRORS.load(Relaxed) != 0 {
        release::describe_in_mirror(class);
    }
}

/// A compressed reference at a fixed address, which is a root for as long as the class that owns it is loaded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ConstantSlot(u32);

impl ConstantSlot {
    /// # Safety
    /// `address` came from a slot whose class is still loaded.
    #[inline(always)]
    pub unsafe fn at(address: u32) -> ConstantSlot {
        ConstantSlot(address)
    }

    pub fn address(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn raw(self) -> Option<ObjRef> {
        // SAFETY: the slot is an element of a pinned array.
        unsafe { barrier::load(self.0 as usize) }
    }

    pub fn get(self, thread: &Thread) -> Option<Handle> {
        self.raw().map(|object| thread.handle(object))
    }

    pub(super) fn set(self, value: Option<Handle>) {
        // SAFETY: the slot is an element of an `Object[]`.
        unsafe { barrier::store(self.0 as usize, value.map(Handle::raw)) };
    }
}

/// The unused part of a class's newest table of constants. Each table's first element leads to the one before.
#[derive(Default)]
pub(super) struct Constants {
    free: std::ops::Range<u32>,
    length: usize,
    released: Vec<ConstantSlot>,
}

impl Class {
    /// The `java.lang.Class`. The handle is no root, since the object never moves: see `ClassRef`.
    #[inline]
    pub fn mirror(&self) -> Handle {
        // SAFETY: the object is pinned, so the word stays right.
        unsafe { Handle::at(std::ptr::from_ref(&self.mirror).cast_mut()) }
    }

    pub fn protection_domain(&self) -> Option<Handle> {
        self.innermost().mirror().get(&known::CLASS_PROTECTION_DOMAIN)
    }

    /// Keeps `value` for as long as this class is loaded. This never collects unless it fails.
    pub fn new_constant(&self, thread: &Thread, value: Option<Handle>) -> Result<ConstantSlot> {
        let (newest, objects) = (known::CLASS_CONSTANTS.offset(), known::OBJECT.get().array_class(thread)?);
        let mut constants = self.constants.lock();
        if let Some(slot) = constants.released.pop() {
            slot.set(value);
            return Ok(slot);
        }
        if constants.free.is_empty() {
            let length = (2 * constants.length).clamp(8, 1024);
            let Some(table) = thread.try_allocate_pinned(objects.address(), array_size(length, SLOT_SHIFT), false)
            else {
                drop(constants);
                return Err(thread.out_of_memory("Metaspace"));
            };
            // SAFETY: the table is a fresh `Object[]`, and the mirror's field holds such tables.
            unsafe {
                table.write(ARRAY_LENGTH, length as u32);
                table.write_ref(ARRAY_BASE, self.mirror().raw().read_ref(newest));
                self.mirror().raw().write_ref(newest, Some(table));
            }
            let first = (table.address() + ARRAY_BASE) as u32;
            (constants.free, constants.length) =
                (first + SLOT_SIZE as u32..first + (SLOT_SIZE * length) as u32, length);
        }
        let slot = ConstantSlot(constants.free.start);
        constants.free.start += SLOT_SIZE as u32;
        slot.set(value);
        Ok(slot)
    }

    /// Takes back a slot that `new_constant` gave, and that nothing reads any more.
    pub fn release_constant(&self, slot: ConstantSlot) {
        slot.set(None);
        self.constants.lock().released.push(slot);
    }

    /// Keeps `other` loaded for as long as this class is. Gives the slot that does so, if it takes one.
    pub fn depend_on(&self, thread: &Thread, other: &Class) -> Result<Option<ConstantSlot>> {
        let is_kept = other.permanent || !other.is_array() && self.keeps_alive(other);
        (!is_kept).then(|| self.new_constant(thread, Some(other.mirror()))).transpose()
    }
}

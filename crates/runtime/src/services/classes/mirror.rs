//! What a class has in the pinned space: its `java.lang.Class`, and the references that its code uses as constants.

use super::accounting::or_collect;
use super::definition::Definition;
use crate::model::{Class, ClassRef, ConstantSlot, Handle, Result, Thread, all_classes, vm};
use crate::services::objects::known;
use crate::services::release;
use davit_abi::Header;
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, MIRROR_SIZE, MIRRORED_CLASS, array_size};
use davit_abi::reference::{slot_shift, slot_size};
use std::sync::atomic::Ordering::Relaxed;

pub(super) fn allocate(thread: &Thread, class: u32, size: u32, permanent: bool) -> Result<Handle> {
    let attempt = || thread.try_allocate_pinned(vm().tables.class_of_mirrors.load(Relaxed), size as usize, permanent);
    let mirror = or_collect(thread, attempt)?;
    // SAFETY: every mirror starts with these.
    unsafe {
        mirror.write(MIRRORED_CLASS, class);
        mirror.write(MIRROR_SIZE, size);
    }
    Ok(thread.handle(mirror))
}

pub(super) fn adopt_early_mirrors(class_of_mirrors: ClassRef) {
    vm().tables.class_of_mirrors.store(class_of_mirrors.address(), Relaxed);
    // SAFETY: the first classes are permanent.
    let early = unsafe { all_classes() };
    for class in &early {
        class.mirror().raw().mark_word().fetch_or(Header::new(class_of_mirrors.address()).0, Relaxed);
    }
    early.into_iter().for_each(release::describe_in_mirror);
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
    if vm().tables.class_of_mirrors.load(Relaxed) != 0 {
        release::describe_in_mirror(class);
    }
}

impl Class {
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
            let Some(table) = thread.try_allocate_pinned(objects.address(), array_size(length, slot_shift()), false)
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
                (first + slot_size() as u32..first + (slot_size() * length) as u32, length);
        }
        let slot = ConstantSlot(constants.free.start);
        constants.free.start += slot_size() as u32;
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

//! Remembers what each constant-pool entry resolved to, or how it failed.

use super::members;
use crate::base::prebuilt;
use crate::model::{
    Class, ClassRef, ConstantSlot, Field, FieldRef, Method, MethodRef, PoolCache, Result, Thread, Thrown,
    may_access_class, module_refusal, vm,
};
use crate::services::objects::exceptions::{ILLEGAL_ACCESS, LINKAGE};
use crate::services::objects::known;
use davit_classfile::tag;
use parking_lot::Mutex;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// Marks an entry that is the `ConstantSlot` of a `LinkageError`.
const FAILED: u32 = 1;
/// Marks an entry that is not resolved, and has what it resolved to when the class image was built.
const HINT: u32 = 2;

fn is_unresolved(entry: u32) -> bool {
    entry == 0 || entry & HINT != 0
}

fn is_entered(class: u32) -> bool {
    vm().prebuilt.get().is_some_and(|store| store.is_entered(class))
}

impl Class {
    pub(crate) fn cache(&self) -> &PoolCache {
        let entries = || prebuilt::lasting(|| (0..self.pool().len()).map(|_| AtomicU32::new(0)).collect());
        self.cache.get_or_init(|| PoolCache { entries: entries(), call_sites: Mutex::default() })
    }

    /// The address that an entry has resolved to, if it has.
    pub(super) fn peek(&self, index: u16) -> Option<u32> {
        let entry = self.cache.get()?.entries.get(usize::from(index))?.load(Acquire);
        (entry != 0 && entry & (FAILED | HINT) == 0).then_some(entry)
    }

    /// Resolves an entry to what it is sure to resolve to.
    pub(super) fn settle(&self, index: u16, address: u32) {
        let cell = &self.cache().entries[usize::from(index)];
        _ = cell.fetch_update(AcqRel, Acquire, |entry| is_unresolved(entry).then_some(address));
    }

    /// For a class in a draft, whose entry names a class that is there too.
    pub(crate) fn set_hint(&self, index: u16, address: u32) {
        self.cache().entries[usize::from(index)].store(address | HINT, Relaxed);
    }

    /// For a class's entry: the address of what it has resolved to, or is sure to. It has a hint only if any run that has
    /// loaded that class resolves the entry to it.
    #[inline]
    pub(super) fn peek_class(&self, index: u16) -> Option<u32> {
        match self.cache.get()?.entries.get(usize::from(index))?.load(Acquire) {
            entry if entry & HINT != 0 => Some(entry & !HINT).filter(|&class| is_entered(class)),
            entry => Some(entry).filter(|_| entry != 0 && entry & FAILED == 0),
        }
    }

    /// The address of the member that looking in `named` gives. An image has only one class of each name, so if `named`
    /// is the image's, it is the one that was looked in.
    pub(super) fn hint(&self, index: u16, named: ClassRef) -> Option<u32> {
        let entry = self.cache.get()?.entries[usize::from(index)].load(Relaxed);
        (entry & HINT != 0 && prebuilt::contains(named.address() as usize)).then_some(entry & !HINT)
    }

    /// The first result stands, whichever thread got it.
    pub(super) fn remember(
        &self,
        thread: &Thread,
        index: u16,
        resolve: impl FnOnce() -> Result<u32> + Send,
    ) -> Result<u32> {
        let cell = &self.cache().entries[usize::from(index)];
        let mut entry = cell.load(Acquire);
        if is_unresolved(entry) {
            let (found, thrown) = match thread.scope(resolve) {
                Ok(address) => (address, None),
                Err(thrown) => self.record_failure(thread, thrown).map(|(failure, thrown)| (failure, Some(thrown)))?,
            };
            entry = cell.compare_exchange(entry, found, AcqRel, Acquire).err().unwrap_or(found);
            match thrown {
                Some(thrown) if entry == found => return Err(thrown),
                Some(thrown) => drop(thread.take_exception(thrown)),
                None => {}
            }
        }
        if entry & FAILED == 0 { Ok(entry) } else { Err(repeat_failure(thread, entry)) }
    }

    /// Keeps a pending `LinkageError`, which stays pending. Any other exception is only passed on.
    pub(super) fn record_failure(&self, thread: &Thread, thrown: Thrown) -> Result<(u32, Thrown)> {
        let error = thread.catch(thrown, &LINKAGE)?;
        Ok((self.new_constant(thread, Some(error))?.address() | FAILED, thread.throw_object(error)))
    }

    pub fn resolve_class(&'static self, thread: &Thread, index: u16) -> Result<ClassRef> {
        let resolve = || {
            // A hidden class has no name by which a loader could find it.
            let is_self = self.hidden && self.pool().class_name(index) == self.file.name;
            let class = if is_self { self } else { self.loader.load(thread, self.pool().class_name(index))? };
            self.check_access(thread, class).map(|()| class.address())
        };
        let address = self.peek_class(index).map_or_else(|| self.remember(thread, index, resolve), Ok)?;
        // SAFETY: the entry is a class, which this one's loader keeps.
        Ok(unsafe { Class::at(address) })
    }

    pub fn check_access(&self, thread: &Thread, class: &Class) -> Result<()> {
        if may_access_class(self, class) {
            return Ok(());
        }
        let class = class.innermost();
        let plain = || format!("failed to access class {class} from class {self} ({})", class.origins(self));
        Err(thread.throw(&ILLEGAL_ACCESS, module_refusal(self, class).unwrap_or_else(plain)))
    }

    pub fn resolve_field(&'static self, thread: &Thread, index: u16) -> Result<FieldRef> {
        let class = self.resolve_class(thread, self.pool().member_class(index))?;
        if let Some(field) = self.resolved_field(index).or_else(|| self.hinted_field(index, class)) {
            return Ok(field);
        }
        let member = self.pool().member(index);
        let resolve = || members::field(thread, Some(self.subject()), class, member.name, member.descriptor);
        let address = self.remember(thread, index, || resolve().map(Field::address))?;
        // SAFETY: the entry is a field of `class` or of a supertype.
        Ok(unsafe { &*(address as usize as *const Field) })
    }

    pub fn resolve_method(&'static self, thread: &Thread, index: u16) -> Result<MethodRef> {
        let class = self.resolve_class(thread, self.pool().member_class(index))?;
        if let Some(method) = self.resolved_method(index).or_else(|| self.hinted_method(index, class)) {
            return Ok(method);
        }
        let (member, interface) = (self.pool().member(index), self.pool().tag(index) == tag::INTERFACE_METHOD);
        let resolve =
            || members::method(thread, Some(self.subject()), class, member.name, member.descriptor, interface);
        let address = self.remember(thread, index, || resolve().map(Method::address))?;
        // SAFETY: the entry is a method of `class` or of a supertype.
        Ok(unsafe { Method::at(address) })
    }

    /// What a class entry has resolved to, if it has. This and the next three have no effects.
    pub fn resolved_class(&self, index: u16) -> Option<ClassRef> {
        let is_class = self.pool().tag(index) == tag::CLASS;
        // SAFETY: the entry's kind says what the address is.
        self.peek_class(index).filter(|_| is_class).map(|address| unsafe { Class::at(address) })
    }

    pub fn resolved_field(&self, index: u16) -> Option<FieldRef> {
        let is_field = self.pool().tag(index) == tag::FIELD;
        // SAFETY: as above.
        self.peek(index).filter(|_| is_field).map(|address| unsafe { &*(address as usize as *const Field) })
    }

    pub fn resolved_method(&self, index: u16) -> Option<MethodRef> {
        let is_method = matches!(self.pool().tag(index), tag::METHOD | tag::INTERFACE_METHOD);
        // SAFETY: as above.
        self.peek(index).filter(|_| is_method).map(|address| unsafe { Method::at(address) })
    }

    pub fn resolved_constant(&self, index: u16) -> Option<ConstantSlot> {
        let has_slot =
            matches!(self.pool().tag(index), tag::STRING | tag::METHOD_HANDLE | tag::METHOD_TYPE | tag::DYNAMIC);
        // SAFETY: as above.
        self.peek(index).filter(|_| has_slot).map(|address| unsafe { ConstantSlot::at(address) })
    }

    /// Whether resolving an entry has failed for good.
    pub fn resolution_failed(&self, index: u16) -> bool {
        self.cache.get().is_some_and(|cache| cache.entries[usize::from(index)].load(Acquire) & FAILED != 0)
    }
}

/// Throws an error like the recorded one, with a stack trace of its own.
pub(super) fn repeat_failure(thread: &Thread, entry: u32) -> Thrown {
    // SAFETY: `record_failure` made the entry.
    let first = unsafe { ConstantSlot::at(entry & !FAILED) }.get(thread).expect("the slot holds the error");
    const WITH_MESSAGE: &str = "(Ljava/lang/String;)V";
    if first.class().declared_method(b"<init>", WITH_MESSAGE.as_bytes()).is_none() {
        return thread.throw_object(first);
    }
    match thread.construct(first.class(), WITH_MESSAGE, &[first.get(&known::THROWABLE_MESSAGE).into()]) {
        Ok(error) => {
            if let Some(cause) = first.get(&known::THROWABLE_CAUSE).filter(|&cause| cause != first) {
                error.set(&known::THROWABLE_CAUSE, Some(cause));
            }
            thread.throw_object(error)
        }
        Err(thrown) => thrown,
    }
}

//! Method selection (JVMS 5.4.5 and 5.4.6), and the tables that record it.

use super::{Class, ClassRef, Method, MethodRef, Special};
use crate::base::metadata::Array;
use davit_abi::layout::{INTERFACE_HASH_SHIFT, InterfaceEntry, NOT_DISPATCHED, VTABLE};
use davit_classfile::access;
use parking_lot::Mutex;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Whether calls to a method with these flags and this name depend on the receiver.
pub fn is_selectable(method: &davit_classfile::Method) -> bool {
    method.access & (access::STATIC | access::PRIVATE) == 0 && !method.name.starts_with(b"<")
}

pub struct Vtable {
    /// For each of the class's methods: the slot that calls to it use.
    pub indices: Vec<i32>,
    /// Slots, and the positions of the class's methods that fill them.
    pub filled: Vec<(u32, usize)>,
    pub length: u32,
}

impl Vtable {
    /// `in_package` says whether a class is in the new class's run-time package. Fails with a final method that the
    /// new class would override.
    pub fn plan(
        methods: &[davit_classfile::Method],
        class_access: u16,
        superclass: Option<ClassRef>,
        in_package: impl Fn(ClassRef) -> bool,
    ) -> Result<Vtable, MethodRef> {
        let length = superclass.map_or(0, |superclass| superclass.vtable_length);
        let mut table = Vtable { indices: vec![NOT_DISPATCHED; methods.len()], filled: Vec::new(), length };
        let mut interface_methods = 0..;
        for (position, method) in methods.iter().enumerate().filter(|(_, method)| is_selectable(method)) {
            let key = Method::key_for(method.name, method.descriptor);
            let namesakes: SmallVec<[MethodRef; 4]> = (superclass.into_iter().flat_map(Class::lineage))
                .filter_map(|class| class.keyed_method(key, method.name, method.descriptor))
                .filter(|namesake| is_selectable(namesake))
                .collect();
            let is_open = |access: u16| access & (access::PUBLIC | access::PROTECTED) != 0;
            let overridden = || namesakes.iter().filter(|old| is_open(old.access) || in_package(old.holder()));
            if let Some(sealed) = overridden().find(|old| old.has(access::FINAL)) {
                return Err(sealed);
            }
            if class_access & access::INTERFACE != 0 {
                table.indices[position] = interface_methods.next().unwrap_or_default();
                continue;
            }
            // Overriding is transitive: this method takes every slot that a method it overrides has had.
            for slot in namesakes.iter().filter_map(|namesake| u32::try_from(namesake.index()).ok()) {
                let had_slot = |old: &&MethodRef| old.holder().vtable().get(slot as usize) == Some(&old.address());
                if overridden().any(|old| had_slot(&old)) {
                    table.filled.push((slot, position));
                    // A slot can stand for this method too, unless something could take it without overriding this.
                    let is_wider = |old: &MethodRef| is_open(old.access) || !in_package(old.holder());
                    if is_open(method.access) || !namesakes.iter().filter(had_slot).any(is_wider) {
                        table.indices[position] = slot as i32;
                    }
                }
            }
            if table.indices[position] == NOT_DISPATCHED && (method.access | class_access) & access::FINAL == 0 {
                table.indices[position] = table.length as i32;
                table.filled.push((table.length, position));
                table.length += 1;
            }
        }
        Ok(table)
    }
}

/// An `InterfaceEntry` that is completed later.
#[repr(C)]
pub(crate) struct InterfaceCell {
    pub interface: u32,
    pub methods: AtomicU32,
}

pub struct InterfaceTables {
    pub(crate) entries: Array<InterfaceCell>,
    pub(crate) methods: OnceLock<Array<u32>>,
    /// An interface's, by the address of the method for which selection fails, and how.
    stand_ins: Mutex<BTreeMap<(u32, Special), StandIn>>,
}

/// A method that no class file declares, and its declaration.
type StandIn = (Array<Method>, Box<davit_classfile::Method<'static>>);

impl InterfaceTables {
    /// Finds the smallest table in which no two of the interfaces collide. `None` if there is no room.
    pub fn new(interfaces: &[ClassRef]) -> Option<InterfaceTables> {
        let hash =
            |interface: ClassRef| (interface.address() >> INTERFACE_HASH_SHIFT) as usize / size_of::<InterfaceCell>();
        let mut slots = SmallVec::<[u32; 64]>::from_elem(0, interfaces.len().next_power_of_two());
        while !interfaces.iter().all(|interface| {
            let slot = hash(interface) % slots.len();
            std::mem::replace(&mut slots[slot], interface.address()) == 0
        }) {
            slots = SmallVec::from_elem(0, slots.len() * 2);
        }
        let entries =
            Array::try_from_fn(slots.len(), |slot| InterfaceCell { interface: slots[slot], methods: 0.into() })?;
        Some(InterfaceTables { entries, methods: OnceLock::new(), stand_ins: Mutex::default() })
    }

    pub fn address(&self) -> u32 {
        self.entries.address()
    }

    pub fn mask(&self) -> u32 {
        ((self.entries.len() - 1) * size_of::<InterfaceEntry>()) as u32
    }
}

impl Class {
    /// Method addresses.
    pub fn vtable(&self) -> &[u32] {
        // SAFETY: the class's memory was sized for the table, and filled when it was defined.
        unsafe { std::slice::from_raw_parts((self.address() as usize + VTABLE) as _, self.vtable_length as usize) }
    }

    /// What a virtual or interface call to `method` runs on an instance of this class. `None` when the class does not
    /// implement the method's interface. Otherwise the class must be a subclass of the method's.
    #[inline]
    pub fn select(&self, method: MethodRef) -> Option<MethodRef> {
        let Ok(index) = usize::try_from(method.index()) else { return Some(method) };
        let address = if method.holder().is_interface() {
            let methods = self.block.interface_entry(method.block.holder)?.methods;
            if methods == 0 {
                // SAFETY: `self` is a loaded class.
                return Some(unsafe { Class::at(self.address()) }.implementation_of(method));
            }
            // SAFETY: the interface's part of the table has an entry for each of its indices.
            unsafe { *(methods as usize as *const u32).add(index) }
        } else {
            self.vtable()[index]
        };
        // SAFETY: the tables hold methods of this class and its supertypes.
        Some(unsafe { Method::at(address) })
    }

    pub(crate) fn superclass_with_same_interfaces(&self) -> Option<ClassRef> {
        let count = self.all_interfaces.len();
        self.superclass.filter(|superclass| count > 0 && superclass.all_interfaces.len() == count)
    }

    /// Selects for an interface's method. Where that fails, the result throws the right error when it is called.
    pub(crate) fn implementation_of(&'static self, method: MethodRef) -> MethodRef {
        let declared = self.lineage().filter_map(|class| class.counterpart(method)).find(|found| is_selectable(found));
        match declared {
            Some(found) if found.has(access::PUBLIC) => found,
            Some(_) => method.stand_in(Special::Inaccessible),
            None => match self.default_methods(method.name, method.descriptor)[..] {
                [] if method.has(access::ABSTRACT) => method,
                [] => self.most_specific_methods(method.name, method.descriptor)[0],
                [only] => only,
                _ => method.stand_in(Special::Conflict),
            },
        }
    }

    /// The maximally specific superinterface methods (JVMS 5.4.3.3).
    pub fn most_specific_methods(&self, name: &[u8], descriptor: &[u8]) -> SmallVec<[MethodRef; 4]> {
        let key = Method::key_for(name, descriptor);
        let all: SmallVec<[MethodRef; 4]> = (self.all_interfaces.iter())
            .filter_map(|interface| interface.keyed_method(key, name, descriptor))
            .filter(|method| is_selectable(method))
            .collect();
        let is_refined = |method: MethodRef| {
            all.iter()
                .any(|&other| other != method && other.holder().block.interface_entry(method.block.holder).is_some())
        };
        all.iter().copied().filter(|method| !is_refined(method)).collect()
    }

    /// Those of the maximally specific methods that have a body.
    pub fn default_methods(&self, name: &[u8], descriptor: &[u8]) -> SmallVec<[MethodRef; 4]> {
        let mut methods = self.most_specific_methods(name, descriptor);
        methods.retain(|method| !method.has(access::ABSTRACT));
        methods
    }
}

impl Method {
    /// What tables hold where selecting for this interface method fails. It lasts as long as the interface.
    fn stand_in(&'static self, failure: Special) -> MethodRef {
        let mut stand_ins = self.holder().interface_tables.stand_ins.lock();
        let (method, _) = stand_ins.entry((self.address(), failure)).or_insert_with(|| {
            let info =
                Box::new(davit_classfile::Method::new(access::PUBLIC | access::ABSTRACT, self.name, self.descriptor));
            // SAFETY: the box is kept beside the method, and its contents do not move.
            let (holder, borrowed) = (self.block.holder, unsafe { &*std::ptr::from_ref(&*info) });
            (Array::from_fn(1, |_| Method::new(holder, holder, borrowed, failure)), info)
        });
        // SAFETY: the interface keeps it.
        unsafe { Method::at(method.address()) }
    }

    pub(crate) fn set_index(&self, index: i32) {
        self.block.index.store(index, Relaxed);
    }
}

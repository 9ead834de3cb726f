//! Which loaded classes extend which, as a hint for guarded inlining. Defining a class only notes it; the index is
//! brought up to date when the compiler asks.

use crate::cache::identity::portable_name;
use davit_classfile::access;
use davit_runtime::classes::State;
use davit_runtime::{ClassRef, MethodRef};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

/// A type with more subtypes than this is taken to have several implementations.
const MAX_VISITED: usize = 256;

#[derive(Default)]
pub struct Hierarchy {
    unindexed: Mutex<Vec<ClassRef>>,
    /// The direct subtypes, by their supertype's address.
    subtypes: Mutex<FxHashMap<u32, Vec<ClassRef>>>,
    /// The newest class of each name, whatever its loader.
    by_name: Mutex<FxHashMap<&'static [u8], ClassRef>>,
    /// Hashes of class files, by their class's address.
    contents: Mutex<FxHashMap<u32, u128>>,
}

impl Hierarchy {
    pub fn content(&self, class: ClassRef) -> u128 {
        *self.contents.lock().entry(class.address()).or_insert_with(|| xxhash_rust::xxh3::xxh3_128(class.file.bytes))
    }

    pub fn add(&self, class: ClassRef) {
        self.unindexed.lock().push(class);
    }

    pub fn remove(&self, dead: &[ClassRef]) {
        let dead: rustc_hash::FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
        self.unindexed.lock().retain(|class| !dead.contains(&class.address()));
        self.by_name.lock().retain(|_, class| !dead.contains(&class.address()));
        self.contents.lock().retain(|class, _| !dead.contains(class));
        self.subtypes.lock().retain(|supertype, subtypes| {
            subtypes.retain(|class| !dead.contains(&class.address()));
            !dead.contains(supertype)
        });
    }

    fn refresh(&self) -> MutexGuard<'_, FxHashMap<u32, Vec<ClassRef>>> {
        let (mut subtypes, mut by_name) = (self.subtypes.lock(), self.by_name.lock());
        for class in std::mem::take(&mut *self.unindexed.lock()) {
            let supertypes = class.superclass.iter().chain(&class.interfaces);
            supertypes.for_each(|supertype| subtypes.entry(supertype.address()).or_default().push(class));
            // The key is borrowed from the class, so it must be replaced with it.
            by_name.remove(portable_name(&class.name));
            by_name.insert(portable_name(&class.name), class);
        }
        subtypes
    }

    /// Some class with this `portable_name`. The calling thread is running.
    pub fn named(&self, name: &[u8]) -> Option<ClassRef> {
        drop(self.refresh());
        self.by_name.lock().get(name).copied()
    }

    /// A class that can have instances, if all such select the same method and, for an interface's method, there is
    /// no other. The calling thread is running, so none is unloaded meanwhile.
    pub fn sole_implementor(&self, method: MethodRef) -> Option<ClassRef> {
        let subtypes = self.refresh();
        let (mut pending, mut sole) = (vec![method.holder()], None::<ClassRef>);
        for _ in 0..MAX_VISITED {
            let Some(class) = pending.pop() else { return sole };
            if !class.has(access::ABSTRACT | access::INTERFACE)
                && matches!(class.state(), State::Initialised | State::Initialising)
            {
                let first = *sole.get_or_insert(class);
                if first != class && (method.holder().is_interface() || first.select(method) != class.select(method)) {
                    return None;
                }
            }
            let below = subtypes.get(&class.address()).map_or(&[][..], Vec::as_slice);
            (below.len() <= MAX_VISITED).then(|| pending.extend(below))?;
        }
        None
    }
}

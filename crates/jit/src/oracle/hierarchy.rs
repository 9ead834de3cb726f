//! Which loaded classes extend which, as a hint for guarded inlining. Defining a class only notes it; the index is
//! brought up to date when the compiler asks.

use super::names::decode_name;
use davit_classfile::bytecode::{self, Instruction};
use davit_classfile::{Constant, access};
use davit_runtime::model::State;
use davit_runtime::{ClassRef, Method, MethodRef};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::FxHashMap;

/// A type with more subtypes than this is taken to have several implementations.
const MAX_VISITED: usize = 256;

#[derive(Default)]
pub struct Hierarchy {
    unindexed: Mutex<Vec<ClassRef>>,
    /// The direct subtypes, by their supertype's address.
    subtypes: Mutex<FxHashMap<u32, Vec<ClassRef>>>,
    /// The newest class of each `name_hash`, whatever its loader.
    by_name: Mutex<FxHashMap<u64, ClassRef>>,
    /// The answers of `rewrites_finals`, by class address.
    rewriters: Mutex<FxHashMap<u32, bool>>,
}

impl Hierarchy {
    /// Whether the class writes one of its final fields outside an initialiser, as those before Java 9 may.
    pub fn rewrites_finals(&self, class: ClassRef) -> bool {
        let is_final = |index| match class.pool().get(index) {
            Constant::Field(member) => {
                class.declared_field(member.name, member.descriptor).is_some_and(|field| field.has(access::FINAL))
            }
            _ => false,
        };
        let rewrites = |method: &Method| {
            method.code(class.pool()).is_some_and(|code| {
                bytecode::instructions(&code.bytes).any(|(_, instruction)| match instruction {
                    Instruction::PutStatic(index) => method.name != b"<clinit>" && is_final(index),
                    Instruction::PutField(index) => !method.is_constructor() && is_final(index),
                    _ => false,
                })
            })
        };
        class.file.major < 53
            && *self.rewriters.lock().entry(class.address()).or_insert_with(|| class.methods().iter().any(rewrites))
    }

    pub fn add(&self, class: ClassRef) {
        self.unindexed.lock().push(class);
    }

    pub fn remove(&self, dead: &[ClassRef]) {
        let dead: rustc_hash::FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
        self.unindexed.lock().retain(|class| !dead.contains(&class.address()));
        self.by_name.lock().retain(|_, class| !dead.contains(&class.address()));
        self.rewriters.lock().retain(|class, _| !dead.contains(class));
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
            by_name.insert(class.name_hash(), class);
        }
        subtypes
    }

    /// Some class with this `portable_name`. The calling thread is running.
    pub fn named(&self, name: &[u8]) -> Option<ClassRef> {
        drop(self.refresh());
        let (hash, dimensions) = decode_name(name);
        let element = self.by_name.lock().get(&hash).copied()?;
        (0..dimensions).try_fold(element, |class, _| class.array_class_if_made())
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
            if below.len() > MAX_VISITED {
                return None;
            }
            pending.extend(below);
        }
        None
    }
}

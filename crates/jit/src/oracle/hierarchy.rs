//! What the compiler asks of the loaded classes as a whole. Defining a class only notes it; the index is brought up to
//! date when the compiler asks.

use super::names::decode_name;
use crate::assumptions::Assumptions;
use davit_classfile::bytecode::{self, Instruction};
use davit_classfile::{Constant, access};
use davit_runtime::{ClassRef, Method};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Hierarchy {
    unindexed: Mutex<Vec<ClassRef>>,
    pub assumptions: Assumptions,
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
        self.assumptions.forget(dead);
        let dead: rustc_hash::FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
        self.unindexed.lock().retain(|class| !dead.contains(&class.address()));
        self.by_name.lock().retain(|_, class| !dead.contains(&class.address()));
        self.rewriters.lock().retain(|class, _| !dead.contains(class));
    }

    /// Some class with this `portable_name`. The calling thread is running.
    pub fn named(&self, name: &[u8]) -> Option<ClassRef> {
        let mut by_name = self.by_name.lock();
        by_name.extend(self.unindexed.lock().drain(..).map(|class| (class.name_hash(), class)));
        let (hash, dimensions) = decode_name(name);
        let element = by_name.get(&hash).copied()?;
        (0..dimensions).try_fold(element, |class, _| class.array_class_if_made())
    }
}

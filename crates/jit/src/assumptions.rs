//! Which classes have instances, and which code assumes what of those.
//!
//! One lock covers both. So either a new class finds the code that it makes wrong, or that code is refused when it is
//! installed.

use davit_runtime::{ClassRef, MethodRef};
use parking_lot::{Mutex, MutexGuard};
use rustc_hash::{FxHashMap, FxHashSet};

/// A call of `method` runs `target` on every instance of `class`. Both methods are as first defined.
#[derive(Clone, Copy, PartialEq)]
pub struct Assumption {
    pub class: ClassRef,
    pub method: MethodRef,
    pub target: MethodRef,
}

impl Assumption {
    pub fn is_broken_by(&self, class: ClassRef) -> bool {
        class.is_subtype_of(self.class) && class.select(self.method) != Some(self.target)
    }
}

#[derive(Default)]
pub struct Assumptions(Mutex<Index>);

/// By the addresses of classes.
#[derive(Default)]
struct Index {
    /// The classes that may have instances, under each of their supertypes and themselves.
    instantiated: FxHashMap<u32, Vec<ClassRef>>,
    /// Those that have yet to be put there, which waits until a compiler asks.
    unindexed: Vec<ClassRef>,
    /// What is assumed of each class, with the methods that have had code that does.
    dependents: FxHashMap<u32, Vec<(Assumption, Vec<MethodRef>)>>,
}

fn superclasses(class: ClassRef) -> impl Iterator<Item = ClassRef> {
    std::iter::successors(Some(class), |class| class.superclass)
}

impl Index {
    fn subtypes(&self, class: ClassRef) -> &[ClassRef] {
        self.instantiated.get(&class.address()).map_or(&[], Vec::as_slice)
    }

    fn holds(&self, assumption: &Assumption) -> bool {
        !self.subtypes(assumption.class).iter().any(|class| assumption.is_broken_by(class))
    }

    fn broken_by(&self, class: ClassRef) -> impl Iterator<Item = &(Assumption, Vec<MethodRef>)> {
        let assumed = superclasses(class).filter_map(|superclass| self.dependents.get(&superclass.address()));
        assumed.flatten().filter(move |(assumption, _)| assumption.is_broken_by(class))
    }
}

/// The calling thread is running, so no class is unloaded meanwhile.
impl Assumptions {
    fn refreshed(&self) -> MutexGuard<'_, Index> {
        let mut index = self.0.lock();
        for class in std::mem::take(&mut index.unindexed) {
            for supertype in superclasses(class).chain(class.all_interfaces.iter().copied()) {
                index.instantiated.entry(supertype.address()).or_default().push(class);
            }
        }
        index
    }

    pub fn holds(&self, assumption: &Assumption) -> bool {
        self.refreshed().holds(assumption)
    }

    /// A subtype that has instances, if all such select the same method and, for an interface, there is no other.
    pub fn sole_implementor(&self, class: ClassRef, method: MethodRef) -> Option<ClassRef> {
        let index = self.refreshed();
        let (&first, others) = index.subtypes(class).split_first()?;
        let is_alike = |&other: &ClassRef| {
            other == first || (!class.is_interface() && other.select(method) == first.select(method))
        };
        others.iter().all(is_alike).then_some(first)
    }

    /// Notes that code of the method is about to rely on these, unless one has been broken.
    pub fn rely_on(&self, assumptions: &[Assumption], dependent: MethodRef) -> bool {
        if assumptions.is_empty() {
            return true;
        }
        let mut index = self.refreshed();
        if !assumptions.iter().all(|assumption| index.holds(assumption)) {
            return false;
        }
        for &assumption in assumptions {
            let assumed = index.dependents.entry(assumption.class.address()).or_default();
            match assumed.iter_mut().find(|known| known.0 == assumption) {
                Some((_, methods)) if methods.contains(&dependent) => {}
                Some((_, methods)) => methods.push(dependent),
                None => assumed.push((assumption, vec![dependent])),
            }
        }
        true
    }

    /// For a class that is about to have instances. Gives whether that breaks an assumption. This stays in the index
    /// until `revoke`, so that another class that breaks it waits too.
    pub fn admit(&self, class: ClassRef) -> bool {
        let mut index = self.0.lock();
        index.unindexed.push(class);
        index.broken_by(class).next().is_some()
    }

    /// Forgets what the class breaks, and gives the methods whose code may assume that.
    pub fn revoke(&self, class: ClassRef) -> Vec<MethodRef> {
        let mut index = self.0.lock();
        let methods = index.broken_by(class).flat_map(|(_, methods)| methods).copied().collect();
        for superclass in superclasses(class) {
            if let Some(assumed) = index.dependents.get_mut(&superclass.address()) {
                assumed.retain(|(assumption, _)| !assumption.is_broken_by(class));
            }
        }
        methods
    }

    /// These classes and revisions are about to be freed.
    pub fn forget(&self, dead: &[ClassRef]) {
        let dead: FxHashSet<_> = dead.iter().map(|class| class.address()).collect();
        let is_alive = |class: &ClassRef| !dead.contains(&class.address());
        let index = &mut *self.0.lock();
        index.unindexed.retain(is_alive);
        index.instantiated.retain(|_, subtypes| {
            subtypes.retain(is_alive);
            !subtypes.is_empty()
        });
        index.dependents.retain(|_, assumed| {
            assumed.retain_mut(|(assumption, methods)| {
                methods.retain(|method| is_alive(&method.source()));
                !methods.is_empty()
                    && [assumption.class, assumption.method.holder(), assumption.target.holder()].iter().all(is_alive)
            });
            !assumed.is_empty()
        });
    }
}

//! A class loader, and the classes and modules that it has.

use super::{ClassRef, Handle, Module, Package, Thread, Weak, primitive, vm};
use davit_classfile::Type;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;

/// Good for as long as the `ClassLoader` is reachable.
pub type LoaderRef = &'static Loader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LoaderKind {
    Boot,
    Platform,
    Application,
    /// Holds one accessor that core reflection generated.
    Reflection,
    Custom,
}

pub struct Loader {
    pub kind: LoaderKind,
    pub parent: Option<LoaderRef>,
    pub unnamed_module: Module,
    pub(crate) object: Option<Weak>,
    /// As error messages name it.
    label: String,
    /// The classes that it has defined or been asked for, by their own names.
    pub(crate) classes: RwLock<FxHashMap<&'static [u8], ClassRef>>,
    #[expect(clippy::vec_box, reason = "classes and packages point into the boxes")]
    pub(crate) modules: Mutex<Vec<Box<Module>>>,
    pub(crate) packages: RwLock<FxHashMap<Box<[u8]>, Package>>,
}

impl std::fmt::Display for Loader {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.label)
    }
}

impl Loader {
    pub(crate) fn new(kind: LoaderKind, parent: Option<LoaderRef>, object: Option<Weak>, label: String) -> Loader {
        let (classes, modules, packages) = Default::default();
        Loader { kind, parent, unnamed_module: Module::new(None), object, label, classes, modules, packages }
    }

    pub fn boot() -> LoaderRef {
        &vm().tables.boot_loader
    }

    pub fn is_boot(&self) -> bool {
        self.kind == LoaderKind::Boot
    }

    pub fn is_permanent(&self) -> bool {
        matches!(self.kind, LoaderKind::Boot | LoaderKind::Platform | LoaderKind::Application)
    }

    /// The `ClassLoader`; `None` for the boot loader.
    pub fn object(&self, thread: &Thread) -> Option<Handle> {
        self.object.as_ref()?.get(thread)
    }

    pub(crate) fn keeps_alive(&self, other: &Loader) -> bool {
        let mut lineage = std::iter::successors(Some(self), |loader| loader.parent);
        other.is_permanent() || lineage.any(|loader| std::ptr::eq(loader, other))
    }

    /// The named module that has the package, written with slashes.
    pub fn module_of_package(&self, package: &[u8]) -> Option<&'static Module> {
        // The lock keeps `java.base` from being defined between the two looks.
        let packages = self.packages.read();
        let found = packages.get(package).map(|package| package.module);
        found.or_else(|| (self.is_boot() && !vm().tables.java_base.is_defined()).then_some(&vm().tables.java_base))
    }

    /// Every class that it has defined or been asked for, arrays and hidden classes aside.
    pub fn classes(&self) -> Vec<ClassRef> {
        self.classes.read().values().copied().collect()
    }

    /// The class or array class of this name, if that needs no loading.
    pub fn find_loaded(&self, name: &[u8]) -> Option<ClassRef> {
        match name {
            [b'[', b'L', element @ .., b';'] => self.find_loaded(element)?.array_class_if_made(),
            [b'[', b'[', ..] => self.find_loaded(&name[1..])?.array_class_if_made(),
            [b'[', letter] => primitive_named(*letter)?.array_class_if_made(),
            _ => self.classes.read().get(name).copied(),
        }
    }
}

pub(crate) fn primitive_named(letter: u8) -> Option<ClassRef> {
    b"ZBCSIJFD".contains(&letter).then(|| primitive(Type::of(&[letter])))
}

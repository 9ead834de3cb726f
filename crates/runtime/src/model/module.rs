//! Modules and their packages, as far as access checks need them. The JDK resolves modules, and tells the VM.

use super::{ClassRef, Handle, LoaderRef, Thread, Weak, vm};
use davit_classfile::mutf8;
use parking_lot::RwLock;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Lives as long as its loader. Modules name each other by id, which cannot dangle.
pub struct Module {
    pub(crate) id: u64,
    /// `None` for a loader's unnamed module.
    pub name: Option<Box<[u8]>>,
    pub details: OnceLock<ModuleDetails>,
    object: OnceLock<Weak>,
    pub(crate) reads: RwLock<FxHashSet<u64>>,
    pub(crate) reads_all_unnamed: AtomicBool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct ModuleDetails {
    pub open: bool,
    pub version: Option<String>,
    pub location: Option<String>,
}

/// Who may use a package of a named module.
pub(crate) struct Package {
    pub module: &'static Module,
    pub to_all: bool,
    pub to_all_unnamed: bool,
    pub to: Vec<u64>,
    /// The first class that the platform or application loader has defined in it from `lib/modules`.
    pub first_of_jdk: Option<ClassRef>,
}

/// All that the VM knows of a named module. Other modules are numbered by their place in a list of these.
#[derive(Serialize, Deserialize)]
pub(crate) struct Standing {
    pub name: Box<[u8]>,
    pub details: ModuleDetails,
    pub reads: Vec<u32>,
    /// Each with whether all may use it, and else who may.
    pub packages: Vec<(serde_bytes::ByteBuf, bool, Vec<u32>)>,
}

#[derive(Clone, Copy)]
pub enum Audience {
    All,
    AllUnnamed,
    Module(&'static Module),
}

impl std::fmt::Display for Module {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.name {
            Some(name) => write!(out, "module {}", mutf8::to_string(name)),
            None => out.write_str("unnamed module"),
        }
    }
}

impl Module {
    pub(crate) fn new(name: Option<&[u8]>) -> Module {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (details, object, reads, reads_all_unnamed) = Default::default();
        Module {
            id: NEXT_ID.fetch_add(1, Relaxed),
            name: name.map(Box::from),
            details,
            object,
            reads,
            reads_all_unnamed,
        }
    }

    /// The `java.lang.Module`, once there is one.
    pub fn object(&self, thread: &Thread) -> Option<Handle> {
        self.object.get()?.get(thread)
    }

    /// Gives an unnamed module its object, which something else keeps alive.
    pub fn set_object(&self, object: Handle) {
        self.object.get_or_init(|| Weak::new(object));
    }

    pub fn is_defined(&self) -> bool {
        self.object.get().is_some()
    }

    /// Without `other`, it reads every unnamed module.
    pub fn add_reads(&self, other: Option<&Module>) {
        match other {
            Some(other) => drop(self.reads.write().insert(other.id)),
            None => self.reads_all_unnamed.store(true, Relaxed),
        }
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || self.id == other.id
            || other.id == vm().tables.java_base.id
            || other.name.is_none() && self.reads_all_unnamed.load(Relaxed)
            || self.reads.read().contains(&other.id)
    }

    /// Says whether the module, whose loader is `loader`, has such a package.
    pub fn add_export(&self, loader: LoaderRef, package: &[u8], audience: Audience) -> bool {
        let mut packages = loader.packages.write();
        let Some(package) = packages.get_mut(package).filter(|package| package.module.id == self.id) else {
            return self.name.is_none();
        };
        match audience {
            Audience::All => package.to_all = true,
            Audience::AllUnnamed => package.to_all_unnamed = true,
            Audience::Module(module) if package.to.contains(&module.id) => {}
            Audience::Module(module) => package.to.push(module.id),
        }
        true
    }

    pub fn exports(&self, loader: LoaderRef, package: &[u8], reader: &Module) -> bool {
        self.name.is_none()
            || self.id == reader.id
            || loader.packages.read().get(package).is_none_or(|package| {
                package.to_all || package.to_all_unnamed && reader.name.is_none() || package.to.contains(&reader.id)
            })
    }
}

//! Modules and their packages, as far as access checks need them. The JDK resolves modules, and tells the VM.

use super::{Loader, LoaderRef};
use crate::objects::Weak;
use crate::{Handle, Result, Thread, known};
use davit_classfile::mutf8;
use parking_lot::RwLock;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};

/// Lives as long as its loader. Modules name each other by id, which cannot dangle.
pub struct Module {
    id: u64,
    /// `None` for a loader's unnamed module.
    pub name: Option<Box<[u8]>>,
    pub details: OnceLock<Details>,
    object: OnceLock<Weak>,
    reads: RwLock<FxHashSet<u64>>,
    reads_all_unnamed: AtomicBool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Details {
    pub open: bool,
    pub version: Option<String>,
    pub location: Option<String>,
}

/// Who may use a package of a named module.
pub(super) struct Package {
    pub module: &'static Module,
    to_all: bool,
    to_all_unnamed: bool,
    to: Vec<u64>,
}

/// All that the VM knows of a named module. Other modules are numbered by their place in a list of these.
#[derive(Serialize, Deserialize)]
pub(super) struct Standing {
    pub name: Box<[u8]>,
    details: Details,
    reads: Vec<u32>,
    /// Each with whether all may use it, and else who may.
    packages: Vec<(serde_bytes::ByteBuf, bool, Vec<u32>)>,
}

#[derive(Clone, Copy)]
pub enum Audience {
    All,
    AllUnnamed,
    Module(&'static Module),
}

/// It holds every class that is loaded before the JDK defines it.
pub static JAVA_BASE: LazyLock<Module> = LazyLock::new(|| Module::new(Some(b"java.base")));

impl std::fmt::Display for Module {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.name {
            Some(name) => write!(out, "module {}", mutf8::to_string(name)),
            None => out.write_str("unnamed module"),
        }
    }
}

impl Module {
    pub(super) fn new(name: Option<&[u8]>) -> Module {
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

    /// The VM's side of a `java.lang.Module`. `None` for a named one that has not been defined.
    pub fn of(object: Handle) -> Option<&'static Module> {
        if object.get(&known::MODULE_NAME).is_none() {
            return Some(&Loader::of(object.get(&known::MODULE_LOADER)).unnamed_module);
        }
        // SAFETY: only `define` sets the field, and the object keeps its loader alive.
        unsafe { (object.get(&known::MODULE_VM) as *const Module).as_ref() }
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

    /// Defines a named module. Packages are written with slashes. The inner error is the message of an
    /// `IllegalStateException`.
    pub fn define(
        thread: &Thread,
        object: Handle,
        name: &[u8],
        details: Details,
        packages: Vec<Box<[u8]>>,
    ) -> Result<std::result::Result<(), String>> {
        let loader = Loader::of(object.get(&known::MODULE_LOADER));
        loader.keep(thread, object)?;
        let (mut modules, mut known_packages) = (loader.modules.lock(), loader.packages.write());
        let is_base = name == b"java.base";
        if modules.iter().any(|module| module.name.as_deref() == Some(name)) || is_base && JAVA_BASE.is_defined() {
            return Ok(Err(format!("Module {} is already defined", mutf8::to_string(name))));
        }
        if let Some((package, taken)) = packages.iter().find_map(|package| known_packages.get_key_value(package)) {
            let (package, name) = (mutf8::to_string(package).replace('/', "."), mutf8::to_string(name));
            let other = taken.module.name.as_deref().map(mutf8::to_string).unwrap_or_default();
            return Ok(Err(format!(
                "Package {package} for module {name} is already in another module, {other}, defined to the class loader"
            )));
        }
        let module: &'static Module = if is_base {
            &JAVA_BASE
        } else {
            modules.push(Box::new(Module::new(Some(name))));
            // SAFETY: the box stays in the loader, which outlives every class and package that points to it.
            unsafe { &*std::ptr::from_ref(&**modules.last().expect("just pushed")) }
        };
        let to_all = module.details.get_or_init(|| details).open;
        let entry = |name| (name, Package { module, to_all, to_all_unnamed: false, to: Vec::new() });
        known_packages.extend(packages.into_iter().map(entry));
        module.set_object(object);
        object.set(&known::MODULE_VM, std::ptr::from_ref(module) as i64);
        drop((modules, known_packages));
        if is_base {
            super::all_classes().iter().for_each(|class| class.mirror().set(&known::CLASS_MODULE, Some(object)));
        }
        Ok(Ok(()))
    }

    /// `None` if one of these modules has dealings with a module that is not among them.
    pub(super) fn standings(objects: &[Handle]) -> Option<Vec<Standing>> {
        let modules: Vec<_> = objects.iter().map(|&object| Module::of(object)).collect::<Option<_>>()?;
        let number = |id: &u64| modules.iter().position(|module| module.id == *id).map(|number| number as u32);
        let describe = |(module, object): (&&Module, &Handle)| {
            let known = Loader::of(object.get(&known::MODULE_LOADER)).packages.read();
            let packages = known.iter().filter(|(_, package)| package.module.id == module.id).map(|(name, package)| {
                let to = package.to.iter().map(number).collect::<Option<_>>().filter(|_| !package.to_all_unnamed)?;
                Some((name.to_vec().into(), package.to_all, to))
            });
            let reads = module.reads.read().iter().map(number).collect::<Option<_>>();
            Some(Standing {
                name: module.name.clone()?,
                details: module.details.get()?.clone(),
                reads: reads.filter(|_| !module.reads_all_unnamed.load(Relaxed))?,
                packages: packages.collect::<Option<_>>()?,
            })
        };
        modules.iter().zip(objects).map(describe).collect()
    }

    pub(super) fn restore(thread: &Thread, standings: Vec<(Handle, Standing)>) -> Result<()> {
        let mut modules = Vec::new();
        for (object, Standing { name, details, packages, .. }) in &standings {
            let packages = packages.iter().map(|package| package.0[..].into()).collect();
            let defined = Module::define(thread, *object, name, details.clone(), packages)?;
            modules.push(defined.ok().and(Module::of(*object)).expect("no module has been defined before"));
        }
        for (module, (object, standing)) in modules.iter().zip(&standings) {
            let id = |&number: &u32| modules[number as usize].id;
            module.reads.write().extend(standing.reads.iter().map(id));
            let mut known = Loader::of(object.get(&known::MODULE_LOADER)).packages.write();
            for (name, to_all, to) in &standing.packages {
                let package = known.get_mut(&name[..]).expect("just defined");
                (package.to_all, package.to) = (*to_all, to.iter().map(id).collect());
            }
        }
        Ok(())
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
            || other.id == JAVA_BASE.id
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

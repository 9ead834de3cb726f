//! Defines named modules, as the JDK asks or as an earlier run had them.

use crate::model::{Handle, Loader, Module, ModuleDetails, Package, Result, Standing, Thread, all_classes, vm};
use crate::services::objects::known;
use davit_classfile::mutf8;
use std::sync::atomic::Ordering::Relaxed;

impl Module {
    /// The VM's side of a `java.lang.Module`. `None` for a named one that has not been defined.
    pub fn of(object: Handle) -> Option<&'static Module> {
        if object.get(&known::MODULE_NAME).is_none() {
            return Some(&Loader::of(object.get(&known::MODULE_LOADER)).unnamed_module);
        }
        // SAFETY: only `define` sets the field, and the object keeps its loader alive.
        unsafe { (object.get(&known::MODULE_VM) as *const Module).as_ref() }
    }

    /// Defines a named module. Packages are written with slashes. The inner error is the message of an
    /// `IllegalStateException`.
    pub fn define(
        thread: &Thread,
        object: Handle,
        name: &[u8],
        details: ModuleDetails,
        packages: Vec<Box<[u8]>>,
    ) -> Result<std::result::Result<(), String>> {
        let loader = Loader::of(object.get(&known::MODULE_LOADER));
        loader.keep(thread, object)?;
        let (mut modules, mut known_packages) = (loader.modules.lock(), loader.packages.write());
        let is_base = name == b"java.base";
        if modules.iter().any(|module| module.name.as_deref() == Some(name))
            || is_base && vm().tables.java_base.is_defined()
        {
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
            &vm().tables.java_base
        } else {
            modules.push(Box::new(Module::new(Some(name))));
            // SAFETY: the box stays in the loader, which outlives every class and package that points to it.
            unsafe { &*std::ptr::from_ref(&**modules.last().expect("just pushed")) }
        };
        let to_all = module.details.get_or_init(|| details).open;
        let entry =
            |name| (name, Package { module, to_all, to_all_unnamed: false, to: Vec::new(), first_of_jdk: None });
        known_packages.extend(packages.into_iter().map(entry));
        module.set_object(object);
        object.set(&known::MODULE_VM, std::ptr::from_ref(module) as i64);
        drop((modules, known_packages));
        if is_base {
            // SAFETY: only the boot loader has classes so far, and setting a field is no safepoint.
            unsafe { all_classes() }.iter().for_each(|class| class.mirror().set(&known::CLASS_MODULE, Some(object)));
        }
        Ok(Ok(()))
    }

    /// `None` if one of these modules has dealings with a module that is not among them.
    pub(crate) fn standings(objects: &[Handle]) -> Option<Vec<Standing>> {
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

    pub(crate) fn restore(thread: &Thread, standings: Vec<(Handle, Standing)>) -> Result<()> {
        let mut modules = Vec::new();
        for (object, Standing { name, details, packages, .. }) in &standings {
            // Other threads are loading classes from `java.base`, so it must never be without its packages.
            let first = packages.iter().filter(|_| **name == *b"java.base").map(|package| package.0[..].into());
            let defined = Module::define(thread, *object, name, details.clone(), first.collect())?;
            modules.push(defined.ok().and(Module::of(*object)).expect("no module has been defined before"));
        }
        for (&module, (object, standing)) in modules.iter().zip(standings) {
            let id = |number: u32| modules[number as usize].id;
            module.reads.write().extend(standing.reads.into_iter().map(id));
            let entry = |(name, to_all, to): (serde_bytes::ByteBuf, bool, Vec<u32>)| {
                let to = to.into_iter().map(id).collect();
                (name.into_vec().into(), Package { module, to_all, to_all_unnamed: false, to, first_of_jdk: None })
            };
            let loader = Loader::of(object.get(&known::MODULE_LOADER));
            loader.packages.write().extend(standing.packages.into_iter().map(entry));
        }
        Ok(())
    }
}

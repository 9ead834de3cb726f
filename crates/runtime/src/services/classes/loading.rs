//! Finds the VM's side of a `ClassLoader`, and a class by its name (JVMS 5.3).

use super::definition::Definition;
use super::{class_path, constraints};
use crate::model::{
    ClassBytes, ClassRef, Global, Handle, Loader, LoaderKind, LoaderRef, Result, Thread, Weak, package_of, primitive,
    primitive_named, vm,
};
use crate::services::objects::exceptions::{CLASS_NOT_FOUND, NO_CLASS_DEF_FOUND};
use crate::services::objects::lookup::KnownMethod;
use crate::services::objects::{known, strings};
use davit_classfile::{Type, descriptor, mutf8};

static LOAD_CLASS: KnownMethod =
    KnownMethod::new(&known::CLASS_LOADER, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

impl Loader {
    /// The VM's side of a `ClassLoader`.
    pub fn of(object: Option<Handle>) -> LoaderRef {
        let Some(object) = object else { return Loader::boot() };
        Loader::existing(object).unwrap_or_else(|| {
            // Not by recursion, since a chain of loaders may be as long as a program likes.
            let lineage = std::iter::successors(Some(object), |loader| loader.get(&known::LOADER_PARENT));
            let unknown: Vec<_> = lineage.take_while(|&loader| Loader::existing(loader).is_none()).collect();
            unknown.into_iter().rev().for_each(Loader::create);
            Loader::existing(object).expect("it has been created")
        })
    }

    fn existing(object: Handle) -> Option<LoaderRef> {
        // SAFETY: only `create` sets the field, and the loader is freed after the object.
        unsafe { (object.get(&known::LOADER_VM) as *const Loader).as_ref() }
    }

    fn create(object: Handle) {
        let parent = Loader::of(object.get(&known::LOADER_PARENT));
        let kind = match &*object.class().name {
            _ if !object.class().loader.is_boot() => LoaderKind::Custom,
            b"jdk/internal/loader/ClassLoaders$PlatformClassLoader" => LoaderKind::Platform,
            b"jdk/internal/loader/ClassLoaders$AppClassLoader" => LoaderKind::Application,
            b"jdk/internal/reflect/DelegatingClassLoader" => LoaderKind::Reflection,
            _ => LoaderKind::Custom,
        };
        let label = object.get(&known::LOADER_NAME_AND_ID).map_or_else(|| object.class().to_string(), strings::to_rust);
        let mut created = Box::new(Loader::new(kind, Some(parent), Some(Weak::new(object)), label));
        let mut loaders = vm().tables.loaders.lock();
        if Loader::existing(object).is_none() {
            // Reflection can make a second of the JDK's loaders, and the class image knows those by their kinds.
            if created.is_permanent() && loaders.iter().any(|earlier| earlier.kind == kind) {
                created.kind = LoaderKind::Custom;
            }
            if created.is_permanent() {
                Global::new(object).leak();
            }
            object.set(&known::LOADER_VM, std::ptr::from_ref(&*created) as i64);
            loaders.push(created);
        }
    }

    /// Makes `object` reachable from this loader.
    pub fn keep(&self, thread: &Thread, object: Handle) -> Result<()> {
        let Some(loader) = self.object(thread).filter(|_| !self.is_permanent()) else {
            Global::new(object).leak();
            return Ok(());
        };
        let link = thread.new_array_of(known::OBJECT.get(), &[Some(object), None])?;
        let _lists = vm().tables.loader_dependencies.lock();
        link.set_element(1, loader.get(&known::LOADER_DEPENDENCIES));
        loader.set(&known::LOADER_DEPENDENCIES, Some(link));
        Ok(())
    }

    /// Loads a class or array class, named as in class files. `None` means that the name is malformed, or that the
    /// loader gave no class of this name; a `ClassNotFoundException` from a Java loader is left as it is.
    pub fn find(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<ClassRef>> {
        let dimensions = descriptor::dimensions(name);
        let element = match &name[dimensions..] {
            _ if dimensions == 0 => return self.find_declared(thread, name),
            _ if dimensions > 255 => None,
            [b'L', element @ .., b';'] if !element.starts_with(b"[") => self.find_declared(thread, element)?,
            [letter] => primitive_named(*letter),
            _ => None,
        };
        element.map(|element| (0..dimensions).try_fold(element, |class, _| class.array_class(thread))).transpose()
    }

    /// As `find`, but a missing class is a `NoClassDefFoundError`.
    pub fn load(&'static self, thread: &Thread, name: &[u8]) -> Result<ClassRef> {
        let cause = match self.find(thread, name) {
            Ok(Some(class)) => return Ok(class),
            Ok(None) => None,
            Err(thrown) => Some(thread.catch(thrown, &CLASS_NOT_FOUND)?),
        };
        Err(thread.throw_with_cause(&NO_CLASS_DEF_FOUND, Some(&mutf8::to_string(name)), cause))
    }

    /// Loads the type that a field descriptor, or `V`, names.
    pub fn load_type(&'static self, thread: &Thread, descriptor: &[u8]) -> Result<ClassRef> {
        match Type::of(descriptor) {
            Type::Reference => self.load(thread, descriptor::class_name(descriptor)),
            other => Ok(primitive(other)),
        }
    }

    fn find_declared(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<ClassRef>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        }
        thread.scope(|| match self.object(thread) {
            None => self.find_in_jdk(thread, name),
            Some(object) if object.get(&known::LOADER_LOCK_MAP).is_some() => self.ask(thread, object, name),
            Some(object) => thread.synchronized(object, || self.ask(thread, object, name)),
        })
    }

    fn find_in_jdk(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<ClassRef>> {
        let module = self.module_of_package(package_of(name)).and_then(|module| module.name.as_deref());
        let how = Definition { name: Some(name), racing: true, ..Default::default() };
        if let Some((bytes, path)) = vm().boot_path.class(module, name) {
            let source = path.display().to_string();
            return self.define(thread, bytes.into(), Definition { source: Some(&source), ..how }).map(Some);
        }
        let Some(module) = module else { return Ok(None) };
        if let Some(class) = self.define_unread(thread, &how)? {
            return Ok(Some(class));
        }
        vm().image.class(module, name).map(|bytes| self.define(thread, ClassBytes::from_image(bytes), how)).transpose()
    }

    pub(super) fn first_of_jdk(&self, package: &[u8]) -> Option<ClassRef> {
        self.packages.read().get(package)?.first_of_jdk
    }

    /// The JDK's loaders do the same for all classes of one of its packages. So once they have defined one, the others
    /// can come from the class image without them.
    fn adopt_beside_first(&'static self, thread: &Thread, name: &[u8]) -> Result<Option<ClassRef>> {
        let is_plain = || vm().config.module_patches.is_empty() && !known::has_security_manager();
        let Some(first) = self.first_of_jdk(package_of(name)).filter(|_| is_plain()) else { return Ok(None) };
        let protection_domain = first.protection_domain();
        self.define_unread(thread, &Definition { name: Some(name), protection_domain, ..Default::default() })
    }

    fn ask(&'static self, thread: &Thread, object: Handle, name: &[u8]) -> Result<Option<ClassRef>> {
        if let Some(class) = self.find_loaded(name) {
            return Ok(Some(class));
        }
        // Only the JDK's own loaders can define these, and the built-in ones ask the boot loader first for its modules.
        let in_boot_module = || Loader::boot().packages.read().contains_key(package_of(name));
        let shortcut = if self.is_permanent() && name.starts_with(b"java/") && in_boot_module() {
            Loader::boot().find_declared(thread, name)?
        } else {
            self.adopt_beside_first(thread, name)?
        };
        let class = match shortcut {
            Some(class) => class,
            None => {
                let dotted: Vec<_> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
                let dotted = strings::from_mutf8(thread, &dotted)?;
                if let Some(class) = class_path::load(thread, self, name, dotted)? {
                    return Ok(Some(class));
                }
                let given = thread.call_virtual(LOAD_CLASS.get(), &[object.into(), dotted.into()])?.reference();
                let is_sought = |class: &ClassRef| *class.name == *name && !class.is_primitive() && !class.hidden;
                let Some(class) = given.map(Handle::as_class).filter(is_sought) else { return Ok(None) };
                class_path::learn_from(thread, self, class)?;
                class
            }
        };
        if !self.keeps_alive(class.loader) {
            self.keep(thread, class.mirror())?;
        }
        constraints::record(thread, self, class).map(Some)
    }
}

//! Class loaders, and finding a class by name (JVMS 5.3).

use super::class::package_of;
use super::module::{JAVA_BASE, Module, Package};
use super::{ClassBytes, ClassRef, Definition, constraints, primitive};
use crate::exceptions::{CLASS_NOT_FOUND, NO_CLASS_DEF_FOUND};
use crate::objects::Weak;
use crate::{Global, Handle, KnownMethod, Result, Thread, known, strings, vm};
use davit_classfile::{Type, descriptor, mutf8};
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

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
    pub(super) object: Option<Weak>,
    /// As error messages name it.
    label: String,
    /// The classes that it has defined or been asked for, by their own names.
    pub(super) classes: RwLock<FxHashMap<&'static [u8], ClassRef>>,
    #[expect(clippy::vec_box, reason = "classes and packages point into the boxes")]
    pub(super) modules: Mutex<Vec<Box<Module>>>,
    pub(super) packages: RwLock<FxHashMap<Box<[u8]>, Package>>,
}

static BOOT: LazyLock<Loader> = LazyLock::new(|| Loader::new(LoaderKind::Boot, None, None, "'bootstrap'".into()));
static LOAD_CLASS: KnownMethod =
    KnownMethod::new(&known::CLASS_LOADER, "loadClass", "(Ljava/lang/String;)Ljava/lang/Class;");

impl std::fmt::Display for Loader {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str(&self.label)
    }
}

impl Loader {
    fn new(kind: LoaderKind, parent: Option<LoaderRef>, object: Option<Weak>, label: String) -> Loader {
        let (classes, modules, packages) = Default::default();
        Loader { kind, parent, unnamed_module: Module::new(None), object, label, classes, modules, packages }
    }

    pub fn boot() -> LoaderRef {
        &BOOT
    }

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
        let created = Box::new(Loader::new(kind, Some(parent), Some(Weak::new(object)), label));
        let mut loaders = super::unload::LOADERS.lock();
        if Loader::existing(object).is_none() {
            if created.is_permanent() {
                Global::new(object).leak();
            }
            object.set(&known::LOADER_VM, std::ptr::from_ref(&*created) as i64);
            loaders.push(created);
        }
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

    pub(super) fn keeps_alive(&self, other: &Loader) -> bool {
        let mut lineage = std::iter::successors(Some(self), |loader| loader.parent);
        other.is_permanent() || lineage.any(|loader| std::ptr::eq(loader, other))
    }

    /// Makes `object` reachable from this loader.
    pub fn keep(&self, thread: &Thread, object: Handle) -> Result<()> {
        static LISTS: Mutex<()> = Mutex::new(());
        let Some(loader) = self.object(thread).filter(|_| !self.is_permanent()) else {
            Global::new(object).leak();
            return Ok(());
        };
        let link = thread.new_array_of(known::OBJECT.get(), &[Some(object), None])?;
        let _lists = LISTS.lock();
        link.set_element(1, loader.get(&known::LOADER_DEPENDENCIES));
        loader.set(&known::LOADER_DEPENDENCIES, Some(link));
        Ok(())
    }

    /// The named module that has the package, written with slashes.
    pub fn module_of_package(&self, package: &[u8]) -> Option<&'static Module> {
        let found = self.packages.read().get(package).map(|package| package.module);
        found.or_else(|| (self.is_boot() && !JAVA_BASE.is_defined()).then(|| &*JAVA_BASE))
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
        let (bytes, source) = match (vm().boot_path.class(module, name), module) {
            (Some((bytes, path)), _) => (bytes.into(), Some(path.display().to_string())),
            (None, Some(module)) => match vm().image.class(module, name) {
                Some(bytes) => (ClassBytes::from_image(bytes), None),
                None => return Ok(None),
            },
            (None, None) => return Ok(None),
        };
        let definition = Definition { name: Some(name), source: source.as_deref(), racing: true, ..Default::default() };
        self.define(thread, bytes, definition).map(Some)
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
            None
        };
        let class = match shortcut {
            Some(class) => class,
            None => {
                let dotted: Vec<_> = name.iter().map(|&byte| if byte == b'/' { b'.' } else { byte }).collect();
                let arguments = [object.into(), strings::from_mutf8(thread, &dotted)?.into()];
                match thread.call_virtual(LOAD_CLASS.get(), &arguments)?.reference().map(Handle::as_class) {
                    Some(class) if *class.name == *name && !class.is_primitive() && !class.hidden => class,
                    _ => return Ok(None),
                }
            }
        };
        if !self.keeps_alive(class.loader) {
            self.keep(thread, class.mirror())?;
        }
        constraints::record(thread, self, class).map(Some)
    }
}

fn primitive_named(letter: u8) -> Option<ClassRef> {
    b"ZBCSIJFD".contains(&letter).then(|| primitive(Type::of(&[letter])))
}

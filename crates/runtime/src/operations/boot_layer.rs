//! The default boot layer and the built-in class loaders, kept from an earlier run. Resolving modules is a third of
//! the boot, and the class library has hooks through which a VM may hand it the result.

use super::snapshot::{Rules, Snapshot};
use crate::model::{ClassBytes, FieldRef, Global, Handle, Loader, Module, Result, Standing, Thread, vm};
use crate::services::objects::known;
use crate::services::objects::lookup::{KnownField, KnownMethod};
use davit_classfile::access;
use serde::{Deserialize, Serialize};
use std::borrow::Cow;

crate::known! {
    SYSTEM = "java/lang/System" { BOOT_LAYER: Reference = "bootLayer" }
    ARCHIVED_LAYER = "jdk/internal/module/ArchivedBootLayer" { LAYER: Reference = "archivedBootLayer" }
    ARCHIVED_LOADERS = "jdk/internal/loader/ArchivedClassLoaders" { LOADERS: Reference = "archivedClassLoaders" }
}

static ARCHIVE_LAYER: KnownMethod = KnownMethod::new(&ARCHIVED_LAYER, "archive", "(Ljava/lang/ModuleLayer;)V");
static ROOTS: [&KnownField<Option<Handle>>; 2] = [&LAYER, &LOADERS];

const RULES: Rules = Rules {
    // The VM's own fields, and what the class library sets again: the class path above all.
    is_omitted: |field| field.name.starts_with(b"vm") || matches!(field.name, b"ucp" | b"classLoaderValueMap"),
    is_shared,
    is_set_from_roots: |field| {
        let name = &field.holder().name;
        name.starts_with(b"jdk/internal/loader/")
            || name.starts_with(b"jdk/internal/module/")
            || field.name == b"bootLayer"
    },
};

/// The constants of classes whose initialisers need no module. The others' are made from the roots.
fn is_shared(field: FieldRef) -> bool {
    let class = field.holder();
    let is_plain = class.has(access::ENUM)
        || class.name.starts_with(b"java/util/")
        || matches!(&*class.name, b"java/lang/Boolean" | b"java/lang/Module");
    is_plain && field.has(access::FINAL) || field.name.starts_with(b"EMPTY_")
}

#[derive(Serialize, Deserialize)]
struct StoredLayer<'a> {
    #[serde(borrow)]
    snapshot: Snapshot<'a>,
    /// Each with the number of its object.
    modules: Vec<(u32, Standing)>,
    #[serde(borrow)]
    origin: Origin<'a>,
}

/// What shows that the JDK's image would give the same layer again.
#[derive(Serialize, Deserialize)]
struct Origin<'a> {
    stamp: Option<[i64; 3]>,
    /// For a copy of the image, as in a container: the names of the classes that made the layer, with `;` between them,
    /// and the hash of their files. `jlink` compiles the modules' descriptors into some of them.
    #[serde(borrow, with = "serde_bytes")]
    classes: Cow<'a, [u8]>,
    contents: Option<u128>,
}

impl Origin<'_> {
    fn of_this_run() -> Origin<'static> {
        let mut loaded = Loader::boot().classes();
        loaded.retain(|class| class.bytes.is_from_image);
        let has_descriptors = loaded.iter().any(|class| class.name.starts_with(b"jdk/internal/module/SystemModules$"));
        Origin {
            stamp: vm().image.stamp(),
            classes: Vec::from_iter(loaded.iter().map(|class| &*class.name)).join(&b';').into(),
            contents: has_descriptors.then(|| loaded.iter().fold(0, |all, class| all ^ class.content())),
        }
    }

    fn holds(&self) -> bool {
        let add = |all: u128, name| Some(all ^ ClassBytes::from_image(vm().image.class(b"java.base", name)?).content());
        let contents_now = || self.classes.split(|&byte| byte == b';').try_fold(0, add);
        self.stamp.is_some() && self.stamp == vm().image.stamp()
            || self.contents.is_some() && self.contents == contents_now()
    }
}

/// Call this when the module system has just started, with no options.
pub fn keep(thread: &Thread) -> Result<()> {
    let Some(archive) = vm().archive.get() else { return Ok(()) };
    thread.call(ARCHIVE_LAYER.get(), &[BOOT_LAYER.get_static().into()])?;
    let roots: Vec<_> = ROOTS.iter().filter_map(|root| root.get_static()).collect();
    let Some((snapshot, objects)) = Snapshot::take(&roots, &RULES) else { return Ok(()) };
    let is_named = |object: Handle| object.class() == known::MODULE.get() && object.get(&known::MODULE_NAME).is_some();
    let named: Vec<_> = (0..).zip(objects.iter().copied()).filter(|&(_, object)| is_named(object)).collect();
    let standings = Module::standings(&named.iter().map(|named| named.1).collect::<Vec<_>>());
    // The boot warns of incubating modules, which it would not do again.
    let is_incubating = |standing: &Standing| standing.name.starts_with(b"jdk.incubator");
    let Some(standings) = standings.filter(|all| !all.iter().any(is_incubating)) else { return Ok(()) };
    let modules = named.iter().map(|named| named.0).zip(standings).collect();
    let stored = StoredLayer { snapshot, modules, origin: Origin::of_this_run() };
    archive.keep_boot_layer(&postcard::to_stdvec(&stored).expect("a vector grows"));
    Ok(())
}

/// Call this just before the module system starts, with no options. Says whether there was a layer to restore.
pub fn restore(thread: &Thread) -> Result<bool> {
    let bytes = vm().archive.get().and_then(|archive| archive.boot_layer()).unwrap_or_default();
    let stored = postcard::from_bytes::<StoredLayer>(&bytes).ok().filter(|stored| stored.origin.holds());
    let Some(StoredLayer { snapshot, modules, .. }) = stored else { return Ok(false) };
    // SAFETY: the origin holds, and it covers every class that had been loaded.
    let Some(objects) = (unsafe { snapshot.restore(thread) }) else { return Ok(false) };
    // Their initialisers only ask the VM to set these fields.
    ROOTS.iter().zip(&objects).for_each(|(root, &object)| root.set_static(Some(object)));
    let with_object = |(number, standing): (u32, Standing)| (Global::new(objects[number as usize]), standing);
    *vm().tables.undefined_modules.lock() = modules.into_iter().map(with_object).collect();
    objects.iter().try_for_each(|object| object.class().initialise(thread)).map(|()| true)
}

/// The class library has taken the restored layer.
pub fn define_modules(thread: &Thread) -> Result<()> {
    let undefined = std::mem::take(&mut *vm().tables.undefined_modules.lock()).into_iter();
    Module::restore(thread, undefined.filter_map(|(object, standing)| Some((object.get(thread)?, standing))).collect())
}

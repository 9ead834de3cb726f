//! Loads from the class path without calling the application loader, which takes most of the time that a class costs.
//!
//! The loader does the same for all classes that one unsigned jar or folder has in one package. So it defines the first
//! itself, and the others follow that precedent. It is also left whatever is unusual, or fails.

mod index;
mod opened;

use super::definition::Definition;
use super::transform;
use crate::base::stats;
use crate::model::{ClassRef, Handle, LoaderKind, LoaderRef, Result, Thread, package_of, vm};
use crate::services::objects::exceptions::{LINKAGE, SECURITY};
use crate::services::objects::known;
use crate::services::objects::lookup::KnownMethod;
use index::{Index, Source};
use opened::SearchPath;
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

static LOADING_LOCK: KnownMethod =
    KnownMethod::new(&known::CLASS_LOADER, "getClassLoadingLock", "(Ljava/lang/String;)Ljava/lang/Object;");

/// Indexing this many of a jar's entries takes as long as the loader takes for a class. A program that uses little of a
/// large jar should not pay for all of it.
const ENTRIES_FOR_A_CLASS: usize = 400;
/// What it takes to begin, in the same unit.
const FIRST_COST: usize = 4 * ENTRIES_FOR_A_CLASS;

/// Classes that the loader has defined, each after the position of its source.
type Precedents = SmallVec<[(u32, ClassRef); 1]>;

/// No lock here is held across a safepoint.
#[derive(Default)]
struct ClassPath {
    index: Index,
    /// By package.
    precedents: RwLock<FxHashMap<&'static [u8], Precedents>>,
    classes_by_loader: AtomicUsize,
}

/// There is one application loader.
static CLASS_PATH: LazyLock<ClassPath> = LazyLock::new(ClassPath::default);

/// `name` is `dotted` with slashes. `None` leaves it to the loader.
pub(super) fn load(thread: &Thread, loader: LoaderRef, name: &[u8], dotted: Handle) -> Result<Option<ClassRef>> {
    if loader.kind == LoaderKind::Application { CLASS_PATH.load(thread, loader, name, dotted) } else { Ok(None) }
}

/// The loader has just given this class.
pub(super) fn learn_from(thread: &Thread, loader: LoaderRef, class: ClassRef) -> Result<()> {
    let is_from_path = loader.kind == LoaderKind::Application && std::ptr::eq(class.module, &loader.unnamed_module);
    if is_from_path && is_unwatched() { CLASS_PATH.learn_from(thread, loader, class) } else { Ok(()) }
}

impl ClassPath {
    fn load(&self, thread: &Thread, loader: LoaderRef, name: &[u8], dotted: Handle) -> Result<Option<ClassRef>> {
        let package = package_of(name);
        if !self.precedents.read().contains_key(package) {
            return Ok(None);
        }
        let Some(object) = loader.object(thread).filter(|_| goes_to_class_path(loader, name)) else {
            return Ok(None);
        };
        let precedent_in =
            |source: &Source| self.precedents.read()[package].iter().find(|it| it.0 == source.position).map(|it| it.1);
        let found = thread.blocking(|| self.index.read(name, |source| precedent_in(source).is_some()));
        let Some(((source, bytes), path)) = found.zip(SearchPath::of(object)) else { return Ok(None) };
        if !self.index.all_up_to(source, |source| path.has(thread, source)) {
            return Ok(None);
        }
        let protection_domain = precedent_in(source).and_then(|class| class.protection_domain());
        let how = Definition { name: Some(name), protection_domain, source: Some(&source.label), ..Default::default() };
        let lock = thread.call(LOADING_LOCK.get(), &[object.into(), dotted.into()])?.reference().unwrap_or(object);
        let define = || loader.define(thread, bytes, how).inspect(|_| stats::CLASSES_READ_DIRECTLY.add(1));
        match thread.synchronized(lock, || loader.find_loaded(name).map_or_else(define, Ok)) {
            Ok(class) => Ok(Some(class)),
            Err(thrown) => {
                let error = thread.take_exception(thrown);
                if ![&LINKAGE, &SECURITY].iter().any(|class| error.is_instance_of(class.get())) {
                    return Err(thread.throw_object(error));
                }
                // The loader will meet the same error, and give it the usual stack trace.
                self.index.give_up(name);
                Ok(None)
            }
        }
    }

    fn learn_from(&self, thread: &Thread, loader: LoaderRef, class: ClassRef) -> Result<()> {
        let earned = ENTRIES_FOR_A_CLASS * (self.classes_by_loader.fetch_add(1, Relaxed) + 1);
        let Some(budget) = earned.checked_sub(FIRST_COST) else { return Ok(()) };
        let Some(path) = loader.object(thread).and_then(SearchPath::of) else {
            return Ok(());
        };
        thread.synchronized(path.owner, || {
            while thread.scope(|| path.add_next(thread, &self.index, budget))? {}
            Ok(())
        })?;
        let location = class.protection_domain().and_then(opened::location_of);
        let Some(position) = location.and_then(|location| self.index.position_of(thread, location)) else {
            return Ok(());
        };
        let mut precedents = self.precedents.write();
        let known = precedents.entry(class.package()).or_default();
        if known.iter().all(|it| it.0 != position) {
            known.push((position, class));
        }
        Ok(())
    }
}

fn goes_to_class_path(loader: LoaderRef, name: &[u8]) -> bool {
    let mut lineage = std::iter::successors(Some(loader), |loader| loader.parent);
    let claims =
        |loader: LoaderRef| loader.module_of_package(package_of(name)).is_some() || loader.find_loaded(name).is_some();
    is_unwatched() && !lineage.any(claims)
}

/// Whether the loader's code is the JDK's, nothing looks on while it runs, and its parents have nothing but modules.
fn is_unwatched() -> bool {
    let is_observed = transform::is_installed() || vm().debugging.keeps_frames() || known::has_security_manager();
    !is_observed && vm().boot_path.is_empty()
}

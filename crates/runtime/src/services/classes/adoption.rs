//! Takes a class from the class image, in place of building it.
//!
//! It is the class that building would give: its file is equal, it has the very supertypes that it was built on, and the
//! same ones of those are in its package. It is defined when it would be anyway, and is linked and initialised as any other.

use super::definition::Definition;
use super::{accounting, layout, mirror};
use crate::base::prebuilt::Claim;
use crate::base::stats;
use crate::model::{Class, ClassBytes, ClassInfo, ClassRef, Loader, LoaderRef, Module, Result, Thread, package_of, vm};
use davit_classfile::ClassFile;
use std::hash::BuildHasher;

/// What a class's memory depends on, besides its file, its supertypes and the VM's options.
pub(crate) struct Setting<'a> {
    pub name: &'a [u8],
    pub loader: LoaderRef,
    pub module: &'static Module,
    pub hidden: bool,
    pub privileged: bool,
}

impl Setting<'_> {
    /// Without `bytes`, for a class of the JDK's.
    pub fn hash(&self, bytes: Option<&ClassBytes>) -> u64 {
        let origin = bytes.map_or([true, false], |bytes| [bytes.is_from_image, bytes.is_generated]);
        let all = (self.name, &self.module.name, self.loader.kind as u8, self.hidden, self.privileged, origin);
        rustc_hash::FxBuildHasher.hash_one(all)
    }

    /// Which superclasses are in the class's run-time package. `None` if there are too many to say.
    pub fn kinship(&self, superclass: Option<ClassRef>) -> Option<u64> {
        let is_kin =
            |other: ClassRef| std::ptr::eq(other.loader, self.loader) && other.package() == package_of(self.name);
        let mut lineage = superclass.into_iter().flat_map(Class::lineage);
        lineage.try_fold(1u64, |bits, ancestor| Some(bits.checked_mul(2)? | u64::from(is_kin(ancestor))))
    }
}

/// A class of the image that is not loaded. What it says of its loader, module, mirror and supertypes is not to be followed.
pub(super) struct Dormant(Claim);

impl Dormant {
    /// Without `bytes`, the class is wanted as the JDK has it.
    pub fn find(setting: &Setting, bytes: Option<&ClassBytes>) -> Option<Dormant> {
        let is_findable = bytes.is_none_or(|bytes| bytes.untransformed.is_none());
        let store = vm().prebuilt.get().filter(|store| is_findable && (bytes.is_some() || store.has_same_jdk))?;
        let key = Class::hash_name(setting.name, bytes.filter(|_| setting.hidden));
        let mut dormant = Dormant(store.claim(key, setting.hash(bytes), || bytes.map_or(0, ClassBytes::content))?);
        let info = dormant.info();
        let is_same = match bytes {
            Some(bytes) => *info.bytes == **bytes && (setting.hidden || info.file.name == setting.name),
            None => info.bytes.is_from_image && *info.name == *setting.name,
        };
        if let Some(bytes) = bytes.filter(|bytes| is_same && !bytes.is_from_image) {
            info.bytes.learn_from(bytes);
        }
        is_same.then_some(dormant)
    }

    fn class(&mut self) -> &mut Class {
        // SAFETY: this build of the VM has laid a class out there, and the claim makes it this thread's alone.
        unsafe { &mut *(self.0.record.class_address() as usize as *mut Class) }
    }

    fn info(&mut self) -> &mut ClassInfo {
        &mut self.class().info
    }

    pub fn file(&mut self) -> (&ClassFile<'static>, &ClassBytes) {
        let info = self.info();
        (&info.file, &info.bytes)
    }

    pub fn is_built_on(&mut self, setting: &Setting, superclass: Option<ClassRef>, interfaces: &[ClassRef]) -> bool {
        let (kinship, info) = (self.0.record.kinship, self.info());
        info.superclass == superclass && *info.interfaces == *interfaces && setting.kinship(superclass) == Some(kinship)
    }

    /// As `Blueprint::build`, for a class that `is_built_on` its supertypes.
    pub fn wake(mut self, thread: &Thread, setting: &Setting, how: &Definition) -> Result<ClassRef> {
        let (address, key) = (self.0.record.class_address(), self.0.record.key);
        let permanent = how.is_permanent_in(setting.loader);
        let mirror = mirror::allocate(thread, address, self.info().mirror_size, permanent)?.raw();
        let Class { block, info } = self.class();
        (*block.mirror.get_mut(), block.is_permanent) = (mirror.address() as u32, permanent);
        (info.mirror, info.permanent, info.name_hash) = (mirror, permanent, key.into());
        (info.loader, info.module) = (setting.loader, setting.module);
        self.0.keep();
        // SAFETY: it is now whole, and the handle to its mirror keeps it loaded.
        let class = unsafe { Class::at(address) };
        stats::CLASSES_ADOPTED.add(1);
        accounting::register(class);
        mirror::complete(thread, class, how);
        Ok(class)
    }
}

/// For `Store::open`.
///
/// # Safety
/// This build of the VM has laid a class out at the address, and nothing else uses it.
pub(crate) unsafe fn rebind(class: u32) {
    // SAFETY: the caller's promise.
    let (info, engine) = (unsafe { &mut *(*(class as usize as *mut Class)).info }, &vm().engine);
    info.methods.iter_mut().for_each(|method| method.rebind(engine));
    let injected = info.fields[info.file.fields.len()..].iter_mut();
    injected.zip(layout::injected_fields(&info.name)).for_each(|(field, own)| field.info = own);
}

impl Loader {
    pub(super) fn setting<'a>(&'static self, name: &'a [u8], how: &Definition) -> Setting<'a> {
        let module = self.module_of_package(package_of(name)).unwrap_or(&self.unnamed_module);
        Setting { name, loader: self, module, hidden: how.hidden, privileged: how.is_privileged_in(self) }
    }
}

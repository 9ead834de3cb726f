//! Turns a class file into a class (JVMS 5.3.5).

use super::adoption::{Dormant, Setting};
use super::blueprint::Blueprint;
use super::definition::Definition;
use super::layout::{self, Layout};
use super::{accounting, arrays, constraints, linker, mirror, recordable, transform};
use crate::base::config::Verification;
use crate::base::stats;
use crate::model::{
    ClassBytes, ClassKind, ClassRef, Event, Loader, LoaderKind, Result, Thread, Thrown, Topic, Unreported,
    may_access_class, module_refusal, package_of, vm,
};
use crate::services::objects::exceptions::*;
use crate::services::objects::known;
use crate::services::objects::lookup::KnownMethod;
use davit_classfile::{ClassFile, ParseErrorKind, ParseOptions, access, descriptor, mutf8};
use std::time::Instant;

static ADD_CLASS: KnownMethod = KnownMethod::new(&known::CLASS_LOADER, "addClass", "(Ljava/lang/Class;)V");

/// Loads the classes without which there can be no object.
pub fn bootstrap(thread: &Thread) -> Result<()> {
    let bytes = vm().image.class(b"java.base", b"java/lang/Class").unwrap_or_default();
    let options = ParseOptions { name: None, trusted: true, max_major: u16::MAX, enable_preview: true };
    let file = ClassFile::parse(&bytes, &options).expect("the JDK has java.lang.Class");
    let fields: Vec<_> = file.fields.iter().chain(layout::injected_fields(file.name)).collect();
    vm().tables.mirror_start.get_or_init(|| layout::object_size(Layout::new(&fields, Some(8), 0).fields_end));
    mirror::adopt_early_mirrors(Loader::boot().load(thread, file.name)?);
    arrays::create_primitives(thread)
}

impl Loader {
    pub fn define(&'static self, thread: &Thread, bytes: ClassBytes, how: Definition) -> Result<ClassRef> {
        let bytes = transform::at_load(thread, self, &how, bytes);
        accounting::make_room(thread, self, &bytes)?;
        // The JDK's own hierarchies are shallow, and the VM must be able to load from them while it throws.
        if !bytes.is_from_image {
            thread.check_native_stack()?;
        }
        let class = match self.adopt(thread, Some(&bytes), &how)? {
            Some(adopted) => adopted,
            None => self.build(thread, bytes, &how)?,
        };
        self.introduce(thread, class, &how)
    }

    /// Defines a class of the JDK's without reading its file, if the class image has it.
    pub(super) fn define_unread(&'static self, thread: &Thread, how: &Definition) -> Result<Option<ClassRef>> {
        if transform::is_installed() {
            return Ok(None);
        }
        self.adopt(thread, None, how)?.map(|class| self.introduce(thread, class, how)).transpose()
    }

    fn adopt(&'static self, thread: &Thread, bytes: Option<&ClassBytes>, how: &Definition) -> Result<Option<ClassRef>> {
        let Some(setting) = vm().prebuilt.get().and(how.name).map(|name| self.setting(name, how)) else {
            return Ok(None);
        };
        let Some(mut dormant) = Dormant::find(&setting, bytes) else { return Ok(None) };
        let (file, bytes) = dormant.file();
        let (superclass, interfaces) = self.load_supertypes(thread, file, how.hidden)?;
        if adapted(file, bytes, superclass).is_some() || !dormant.is_built_on(&setting, superclass, &interfaces) {
            return Ok(None);
        }
        dormant.wake(thread, &setting, how).map(Some)
    }

    fn build(&'static self, thread: &Thread, bytes: ClassBytes, how: &Definition) -> Result<ClassRef> {
        // SAFETY: the class keeps the bytes for as long as the file.
        let file = unsafe { self.parse(thread, &bytes, how) }
            .map_err(|thrown| self.earlier_error(thread, &bytes, how, thrown))?;
        let (superclass, interfaces) = self.load_supertypes(thread, &file, how.hidden)?;
        let (file, bytes) = match adapted(&file, &bytes, superclass) {
            // SAFETY: as above.
            Some(adapted) => (unsafe { self.parse(thread, &adapted, how) }?, adapted),
            None => (file, bytes),
        };
        let Setting { name, module, privileged, .. } = self.setting(how.name.unwrap_or(file.name), how);
        let blueprint = Blueprint {
            name: name.into(),
            kind: ClassKind::Declared,
            access: file.access,
            loader: self,
            module,
            superclass,
            interfaces,
            element: None,
            hidden: how.hidden,
            permanent: how.is_permanent_in(self),
            privileged,
            file,
            bytes,
            original: None,
        };
        blueprint.build(thread, how)
    }

    /// Makes a new class known, if it may extend its supertypes.
    fn introduce(&'static self, thread: &Thread, class: ClassRef, how: &Definition) -> Result<ClassRef> {
        if !(class.bytes.is_from_image && self.is_boot()) {
            check_supertypes(thread, class)?;
        }
        if how.hidden {
            class.nest_host.get_or_init(|| how.nest_host.unwrap_or(class));
            class.depend_on(thread, how.nest_host.unwrap_or(class))?;
            if how.strong && !class.permanent {
                self.keep(thread, class.mirror())?;
            }
        } else if let Some(earlier) = self.enter(thread, class)? {
            // The JDK's loaders lock out each other, but not `define_unread`.
            if how.racing || class.bytes.is_from_image {
                return Ok(earlier);
            }
            let (kind, place) = (earlier.with_kind(), format!("{} of loader {self}", earlier.module));
            let (kind, _) = kind.rsplit_once(' ').unwrap_or_default();
            let message =
                format!("loader {self} attempted duplicate {kind} definition for {class}. ({class} is in {place})");
            return Err(thread.throw(&LINKAGE, message));
        }
        vm().events.post(Event::ClassDefined(class));
        if let Some(store) = vm().prebuilt.get().filter(|_| class.permanent && !how.hidden) {
            store.note_entered(class.address());
            if class.bytes.is_from_image && !self.is_boot() && self.first_of_jdk(class.package()).is_none() {
                self.packages.write().get_mut(class.package()).into_iter().for_each(|it| it.first_of_jdk = Some(class));
            }
        }
        stats::CLASSES_LOADED.add(1);
        vm().events.post(Event::ClassFound(class, how.source));
        if !thread.loads_quietly.get() {
            vm().events.post(Event::ClassLoaded(class));
        } else if vm().events.wants(Topic::ClassLoaded) && class.permanent {
            thread.unreported.borrow_mut().push(Unreported::Loaded(class));
        }
        Ok(class)
    }

    /// Records a new class under its name, unless there is an earlier one.
    fn enter(&'static self, thread: &Thread, class: ClassRef) -> Result<Option<ClassRef>> {
        if let Some(earlier) = self.find_loaded(&class.name) {
            return Ok(Some(earlier));
        }
        // First, so that a class in the table is sure to be reachable from the loader.
        if let Some(object) = self.object(thread) {
            thread.call(ADD_CLASS.get(), &[object.into(), class.mirror().into()])?;
        }
        Ok(Some(constraints::record(thread, self, class)?).filter(|&recorded| recorded != class))
    }

    /// # Safety
    /// The file is not used once `bytes` have been dropped.
    pub(crate) unsafe fn parse(
        &self,
        thread: &Thread,
        bytes: &ClassBytes,
        how: &Definition,
    ) -> Result<ClassFile<'static>> {
        let config = &vm().config;
        let archive = vm().archive.get().filter(|_| !bytes.is_from_image).map(|archive| (archive, bytes.content()));
        let trusted = match archive {
            Some((archive, content)) => archive.is_well_formed(content),
            None => bytes.is_from_image && config.verification != Verification::All,
        };
        let unchecked = archive.filter(|_| !trusted).zip((!trusted).then(Instant::now));
        // SAFETY: the caller's promise.
        let bytes: &'static [u8] = unsafe { &*std::ptr::from_ref(&**bytes) };
        let (options, is_lenient) = (how.parse_options(trusted), self.is_lenient());
        let strictly = ClassFile::parse(bytes, &options);
        // Many classes are loaded only to verify others, and are never verified themselves.
        if let (Ok(_), Some(((archive, content), started))) = (&strictly, unchecked) {
            archive.keep_verification(content, &[], started.elapsed());
        }
        let excuse = |error| if is_lenient { ClassFile::parse_leniently(bytes, &options) } else { Err(error) };
        let file = strictly.or_else(excuse).map_err(|error| {
            let class = match error.kind {
                ParseErrorKind::Format => &CLASS_FORMAT,
                ParseErrorKind::UnsupportedVersion => &UNSUPPORTED_CLASS_VERSION,
                ParseErrorKind::NoClassDef => &NO_CLASS_DEF_FOUND,
            };
            thread.throw(class, error.message)
        })?;
        let name = how.name_of(thread, &file)?;
        if name.starts_with(b"java/") && !matches!(self.kind, LoaderKind::Boot | LoaderKind::Platform) {
            let package = descriptor::external_name(package_of(name));
            return Err(thread.throw(&SECURITY, format!("Prohibited package name: {package}")));
        }
        Ok(file)
    }

    /// Whether its classes go unverified, which also excuses harmless faults of format.
    pub(crate) fn is_lenient(&self) -> bool {
        match vm().config.verification {
            Verification::None => true,
            Verification::Remote => self.is_boot(),
            Verification::All => false,
        }
    }

    /// HotSpot checks a file's name and loads its interfaces before it reads the members, so what goes wrong there
    /// takes the place of a later fault of format. The superclass comes last.
    #[cold]
    fn earlier_error(&'static self, thread: &Thread, bytes: &ClassBytes, how: &Definition, thrown: Thrown) -> Thrown {
        let later = thread.take_exception(thrown);
        // SAFETY: the header does not outlive this call.
        let bytes: &'static [u8] = unsafe { &*std::ptr::from_ref(&**bytes) };
        let earlier = ClassFile::parse_header(bytes, &how.parse_options(false)).and_then(|header| {
            how.name_of(thread, &header).and_then(|_| self.load_supertypes(thread, &header, how.hidden)).err()
        });
        earlier.unwrap_or_else(|| thread.throw_object(later))
    }

    fn load_supertypes(
        &'static self,
        thread: &Thread,
        file: &ClassFile<'static>,
        hidden: bool,
    ) -> Result<(Option<ClassRef>, Box<[ClassRef]>)> {
        let this = (std::ptr::from_ref(self), file.name);
        if !hidden && thread.defining.borrow().contains(&this) {
            return Err(thread.throw(&CLASS_CIRCULARITY, mutf8::to_string(file.name)));
        }
        let load = |name, as_interface: bool| {
            let class = self.load(thread, name)?;
            let problem = match (as_interface, class.is_interface()) {
                (true, false) => format!(
                    "can not implement {class}, because it is not an interface ({class} is in {} of loader {})",
                    class.module, class.loader
                ),
                (false, true) => format!("has interface {class} as super class"),
                (false, false) if class.has(access::FINAL) => format!("cannot inherit from final class {class}"),
                _ => return Ok(class),
            };
            let name = descriptor::external_name(file.name);
            Err(thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("class {name} {problem}")))
        };
        thread.defining.borrow_mut().push(if hidden { (this.0, b"") } else { this });
        let interfaces: Result<_> =
            file.interfaces.iter().map(|&index| load(file.pool.class_name(index), true)).collect();
        let superclass = || file.super_name.map(|name| load(name, false)).transpose();
        let loaded = interfaces.and_then(|interfaces| Ok((superclass()?, interfaces)));
        thread.defining.borrow_mut().pop();
        loaded
    }
}

/// The file as the VM needs it, if that differs.
fn adapted(file: &ClassFile, bytes: &ClassBytes, superclass: Option<ClassRef>) -> Option<ClassBytes> {
    recordable::complete(file, bytes, superclass).or_else(|| linker::adapt(file, bytes))
}

impl<'a> Definition<'a> {
    fn parse_options(&self, trusted: bool) -> ParseOptions<'a> {
        let config = &vm().config;
        ParseOptions { name: self.name, trusted, max_major: config.release + 44, enable_preview: config.enable_preview }
    }

    /// The name that the class is to have, which must be the file's unless it is hidden.
    fn name_of(&self, thread: &Thread, file: &ClassFile<'a>) -> Result<&'a [u8]> {
        let name = self.name.unwrap_or(file.name);
        if name != file.name && !self.hidden {
            let (found, wanted) = (mutf8::to_string(file.name), mutf8::to_string(name));
            return Err(thread.throw(&NO_CLASS_DEF_FOUND, format!("{wanted} (wrong name: {found})")));
        }
        Ok(name)
    }
}

/// Checks that a class may see its supertypes, and that sealed ones permit it.
fn check_supertypes(thread: &Thread, class: ClassRef) -> Result<()> {
    for &supertype in class.superclass.iter().chain(&class.interfaces) {
        let permits = |permitted: &Vec<u16>| {
            std::ptr::eq(class.module, supertype.module)
                && (class.has(access::PUBLIC) || class.shares_package_with(supertype))
                && permitted.iter().any(|&index| *supertype.pool().class_name(index) == *class.name)
        };
        if !supertype.file.permitted_subclasses.as_ref().is_none_or(permits) {
            let relation = match (supertype.is_interface(), class.is_interface()) {
                (false, _) => "inherit from sealed class",
                (true, false) => "implement sealed interface",
                (true, true) => "extend sealed interface",
            };
            return Err(
                thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("class {class} cannot {relation} {supertype}"))
            );
        }
        // The exemption is for core reflection's own loaders, not for whoever names the marker class.
        let is_forged = supertype.reflection_accessor && !class.reflection_accessor;
        if is_forged || !may_access_class(class, supertype) {
            let role = if supertype.is_interface() { "superinterface" } else { "superclass" };
            let message = module_refusal(class, supertype).map_or_else(
                || format!("class {class} cannot access its {role} {supertype} ({})", class.origins(supertype)),
                |refusal| format!("{role} access check failed: {refusal}"),
            );
            return Err(thread.throw(&ILLEGAL_ACCESS, message));
        }
    }
    Ok(())
}

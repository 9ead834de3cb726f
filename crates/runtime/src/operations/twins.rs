//! The classes of an image that is being written. A loaded class's twin is built from the same file, on its supertypes'
//! twins. So nothing that this run has done to the class is in the image.

use crate::base::prebuilt;
use crate::model::{ClassRef, FieldRef, Method, MethodRef, Special, Thread, vm};
use crate::services::classes::blueprint::Blueprint;
use crate::services::classes::constraints::constrained_names;
use crate::services::resolve::is_signature_polymorphic;
use davit_classfile::{ClassFile, ParseOptions, access};
use rustc_hash::FxHashMap;

/// The interpreter's part. Each function gets a method and its twin.
pub struct Translator {
    pub translate: fn(MethodRef, MethodRef),
    /// It comes when all twins have been built, and adds nothing to the draft.
    pub link: fn(MethodRef, MethodRef, &Twins),
}

#[derive(Default)]
pub struct Twins(FxHashMap<ClassRef, ClassRef>);

impl Twins {
    pub fn of(&self, class: ClassRef) -> Option<ClassRef> {
        self.0.get(class).copied()
    }

    pub fn of_field(&self, field: FieldRef) -> Option<FieldRef> {
        self.of(field.holder()).map(|holder| &holder.fields()[field.slot()])
    }

    pub fn of_method(&self, method: MethodRef) -> Option<MethodRef> {
        let is_declared = method.special == Special::No && !is_signature_polymorphic(method);
        self.of(method.holder()).filter(|_| is_declared).map(|holder| &holder.methods()[method.slot()])
    }

    /// Whether a member's entry, which has been resolved, is sure to resolve to the member's twin in any run in which
    /// the entry's class resolves into the image. Classes are adopted only by the kind of loader that they came from, and
    /// there is one of each kind that is permanent.
    pub fn is_lasting_member(&self, class: ClassRef, index: u16) -> bool {
        let field = class.resolved_field(index).map(|field| (field.holder(), field.access, field.descriptor));
        let method = || class.resolved_method(index).map(|method| (method.holder(), method.access, method.descriptor));
        let Some((holder, flags, descriptor)) = field.or_else(method) else { return false };
        let is_unconstrained = || constrained_names(descriptor).next().is_none();
        let has_same_loader = std::ptr::eq(class.loader, holder.loader) && class.loader.is_permanent();
        let is_accessible = match flags & (access::PUBLIC | access::PRIVATE) {
            access::PUBLIC => true,
            0 => has_same_loader && class.shares_package_with(holder),
            _ => {
                let host = class.nest_host_if_known().filter(|&host| host == class || host == holder);
                has_same_loader && !class.hidden && host.is_some() && host == holder.nest_host_if_known()
            }
        };
        self.named_by(class, index).is_some()
            && (holder == class || is_accessible && (has_same_loader || is_unconstrained()))
    }

    fn named_by(&self, class: ClassRef, member: u16) -> Option<ClassRef> {
        self.of(class.resolved_class(class.pool().member_class(member))?)
    }

    #[inline(never)]
    pub(super) fn build(
        &mut self,
        thread: &Thread,
        class: ClassRef,
        verification: Option<&[u8]>,
        translator: &Translator,
    ) -> Option<ClassRef> {
        let superclass = class.superclass.map_or(Some(None), |superclass| self.of(superclass).map(Some))?;
        let interfaces = class.interfaces.iter().map(|interface| self.of(interface)).collect::<Option<_>>()?;
        let bytes = class.bytes.prebuilt();
        let trusted = bytes.is_from_image || !class.loader.is_lenient();
        let options = ParseOptions { name: None, trusted, max_major: u16::MAX, enable_preview: true };
        // SAFETY: the twin keeps the bytes, which do not move with their box.
        let file = ClassFile::parse(unsafe { &*std::ptr::from_ref::<[u8]>(&bytes) }, &options).ok()?;
        let blueprint = Blueprint {
            name: class.given_name().into(),
            kind: class.kind,
            access: class.access,
            loader: class.loader,
            module: class.module,
            superclass,
            interfaces,
            element: None,
            hidden: class.hidden,
            permanent: class.permanent,
            privileged: class.privileged,
            file: prebuilt::settle(file),
            bytes,
            original: None,
        };
        let survive = |thrown| _ = thread.take_exception(thrown);
        let twin = blueprint.lay_out(thread, |_, _| Ok(class.mirror())).map_err(survive).ok()?;
        // SAFETY: the table holds methods of the class and its supertypes.
        let is_declared = |&address: &u32| unsafe { Method::at(address) }.special == Special::No;
        if class.interface_tables.methods.get().is_some_and(|table| table.iter().all(is_declared)) {
            twin.fill_interface_tables(thread).map_err(survive).ok()?;
        }
        if class.cache.get().is_some() {
            twin.cache();
        }
        if let Some(record) = verification {
            _ = twin.verification.set(prebuilt::lasting(|| record.into()));
        }
        for (method, own) in class.methods().iter().zip(twin.methods()) {
            own.learn_from(method);
            if method.body_if_prepared().is_some() {
                own.prepare().ok()?;
                (translator.translate)(method, own);
            }
        }
        self.0.insert(class, twin);
        Some(twin)
    }

    /// Gives a twin what the class's resolved entries say of other twins.
    pub(super) fn link(&self, class: ClassRef, translator: &Translator) {
        let Some(twin) = self.of(class) else { return };
        class.methods().iter().zip(twin.methods()).for_each(|(method, own)| (translator.link)(method, own, self));
        for index in 0..twin.cache.get().map_or(0, |cache| cache.entries.len()) as u16 {
            let field = class.resolved_field(index).and_then(|field| Some(self.of_field(field)?.address()));
            let member = field.or_else(|| Some(self.of_method(class.resolved_method(index)?)?.address()));
            let named = || self.of(class.resolved_class(index).filter(|named| is_lasting_class(class, named))?);
            let hint = member.filter(|_| self.named_by(class, index).is_some()).or_else(|| Some(named()?.address()));
            hint.into_iter().for_each(|hint| twin.set_hint(index, hint));
        }
    }
}

/// Whether resolving the name gives the same class, with no effect, whenever that has been loaded.
fn is_lasting_class(from: ClassRef, named: ClassRef) -> bool {
    // Every module reads `java.base`, which exports all these to all.
    let is_core = named.name.starts_with(b"java/") && std::ptr::eq(named.module, &vm().tables.java_base);
    from.loader.is_permanent()
        && !named.hidden
        && (std::ptr::eq(from.module, named.module) || is_core && named.has(access::PUBLIC))
}

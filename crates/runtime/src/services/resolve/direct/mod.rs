//! Links the call sites of lambdas, string concatenation and records' methods without running their bootstrap methods.
//!
//! Those build method handles, which takes most of the time of a short program that uses them. Here each site gets a
//! small hidden class instead. Only sites that are plainly valid are taken: for any other the bootstrap method runs, and
//! gives the JDK's own result or error.

mod concatenation;
mod conversion;
mod lambda;
mod record;

use crate::base::stats;
use crate::model::{ClassBytes, ClassRef, Handle, Loader, MethodRef, Result, Thread, vm};
use crate::services::classes::definition::Definition;
use crate::services::objects::exceptions::LINKAGE;
use crate::services::objects::known;
pub use concatenation::CONCATENATION_CLASS;
use davit_classfile::{Constant, DynamicRef, Type, descriptor};

/// Kinds of method handle constant.
const GET_FIELD: u8 = 1;
pub const INVOKE_STATIC: u8 = 6;
const INVOKE_SPECIAL: u8 = 7;
const NEW_INVOKE_SPECIAL: u8 = 8;

/// Keeps generated methods well within the limits of class files, and of the JDK's own linkers.
const MOST_SLOTS: usize = 80;
const LONGEST_TEXT: usize = 30_000;
const FORCE_INLINE: &[u8] = b"Ljdk/internal/vm/annotation/ForceInline;";
/// The static method that a site calls.
const ENTRY: &[u8] = b"call$site";

pub struct Target {
    pub method: MethodRef,
    pub appendix: Option<Handle>,
}

struct DynamicSite<'t> {
    thread: &'t Thread,
    /// The class whose pool has the site.
    source: ClassRef,
    entry: DynamicRef<'static>,
    /// Of the bootstrap method, as pool indexes.
    arguments: &'static [u16],
    /// Tells the class's sites apart.
    place: (usize, u16),
}

/// A method's types. The result of a constructor or a void method is `void`.
struct Signature {
    descriptor: &'static [u8],
    parameters: Vec<ClassRef>,
    result: ClassRef,
}

/// `None` where the bootstrap method has to run.
pub fn link(thread: &Thread, method: MethodRef, bci: u16, index: u16) -> Result<Option<Target>> {
    let (source, entry) = (method.source(), method.pool().dynamic(index));
    let bootstrap = &source.file.bootstrap_methods[usize::from(entry.bootstrap)];
    let Constant::MethodHandle { kind: INVOKE_STATIC, reference } = source.pool().get(bootstrap.handle) else {
        return Ok(None);
    };
    let Constant::Method(member) = source.pool().get(reference) else { return Ok(None) };
    let link = match (member.class_name, member.name) {
        (b"java/lang/invoke/LambdaMetafactory", b"metafactory") => lambda::link_plain,
        (b"java/lang/invoke/LambdaMetafactory", b"altMetafactory") => lambda::link_with_flags,
        (b"java/lang/invoke/StringConcatFactory", b"makeConcatWithConstants") => concatenation::link,
        (b"java/lang/runtime/ObjectMethods", b"bootstrap") => record::link,
        _ => return Ok(None),
    };
    // Generated code could not name a hidden class, and method handles consult a security manager.
    let is_plain = !source.hidden && source.name.len() < LONGEST_TEXT && !known::has_security_manager();
    if !is_plain || !vm().config.links_call_sites || descriptor::parameter_slots(entry.descriptor) > MOST_SLOTS {
        return Ok(None);
    }
    if source.resolve_class(thread, member.class)?.declared_method(member.name, member.descriptor).is_none() {
        return Ok(None);
    }
    let site = DynamicSite { thread, source, entry, arguments: &bootstrap.arguments, place: (method.slot(), bci) };
    let target = link(&site, site.signature(entry.descriptor)?)?;
    stats::CALL_SITES_LINKED_DIRECTLY.add(target.is_some().into());
    Ok(target)
}

impl DynamicSite<'_> {
    fn host(&self) -> ClassRef {
        self.source.subject()
    }

    fn constant(&self, index: u16) -> Constant<'static> {
        self.source.pool().get(index)
    }

    /// Loads what resolving a method type would, in the same order and with the same errors.
    fn signature(&self, descriptor: &'static [u8]) -> Result<Signature> {
        let resolve = |part| self.source.resolve_type(self.thread, part);
        let parameters = descriptor::parameters(descriptor).map(resolve).collect::<Result<_>>()?;
        Ok(Signature { descriptor, parameters, result: resolve(descriptor::return_type(descriptor))? })
    }

    /// Leaves a `LinkageError` for the bootstrap method to find and to word.
    fn unless_refused<T>(&self, result: Result<T>) -> Result<Option<T>> {
        result.map(Some).or_else(|thrown| self.thread.catch(thrown, &LINKAGE).map(|_| None))
    }

    /// A name for a generated class's file that is the same in every run, and differs between sites.
    fn file_name(&self, kind: &str) -> Vec<u8> {
        [&self.host().name, format!("$${kind}${}${}", self.place.0, self.place.1).as_bytes()].concat()
    }

    fn define_nestmate(&self, name: &[u8], file: Vec<u8>) -> Result<Option<ClassRef>> {
        let how = Definition {
            protection_domain: self.host().protection_domain(),
            nest_host: Some(self.host().nest_host(self.thread)?),
            strong: true,
            ..Definition::default()
        };
        self.define(self.host().loader, name, file, how)
    }

    fn define(&self, loader: &'static Loader, name: &[u8], file: Vec<u8>, how: Definition) -> Result<Option<ClassRef>> {
        let source = self.host().to_string();
        let how = Definition { name: Some(name), source: Some(&source), hidden: true, privileged: true, ..how };
        let class = loader.define(self.thread, ClassBytes::generated(file), how);
        self.unless_refused(class.and_then(|class| class.link(self.thread).map(|()| class)))
    }
}

impl Target {
    fn entry_of(class: ClassRef) -> Target {
        let method = class.methods().iter().find(|method| method.is_static()).expect("it was generated with one");
        Target { method, appendix: None }
    }
}

impl Signature {
    /// Each parameter's type and slot.
    fn locals(&self, first: usize) -> impl Iterator<Item = (Type, usize)> {
        let types = self.parameters.iter().map(|class| class.value_type());
        types.scan(first, |next, value_type| Some((value_type, std::mem::replace(next, *next + value_type.slots()))))
    }
}

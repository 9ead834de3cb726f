//! The constants and call sites that `java.lang.invoke` links.

use super::direct::{self, INVOKE_STATIC, Target};
use super::members;
use super::pool::repeat_failure;
use crate::model::{CallSite, Class, ClassRef, ConstantSlot, Handle, Method, MethodRef, Result, Thread, Thrown, Value};
use crate::services::objects::exceptions::{BOOTSTRAP_METHOD, ERROR, INCOMPATIBLE_CLASS_CHANGE, LINKAGE};
use crate::services::objects::known::{self, METHOD_HANDLE_NATIVES as NATIVES};
use crate::services::objects::lookup::KnownMethod;
use crate::services::objects::{boxing, strings};
use davit_classfile::{Constant, DynamicRef, Type, descriptor};

static FIND_METHOD_TYPE: KnownMethod = KnownMethod::new(
    &NATIVES,
    "findMethodHandleType",
    "(Ljava/lang/Class;[Ljava/lang/Class;)Ljava/lang/invoke/MethodType;",
);
static LINK_HANDLE: KnownMethod = KnownMethod::new(
    &NATIVES,
    "linkMethodHandleConstant",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;)Ljava/lang/invoke/MethodHandle;",
);
static LINK_METHOD: KnownMethod = KnownMethod::new(
    &NATIVES,
    "linkMethod",
    "(Ljava/lang/Class;ILjava/lang/Class;Ljava/lang/String;Ljava/lang/Object;[Ljava/lang/Object;)Ljava/lang/invoke/MemberName;",
);

const INVOKE_VIRTUAL: i32 = 5;

/// The `MethodType` for a descriptor in `class`, which must have access to each of its classes.
pub fn method_type(thread: &Thread, class: ClassRef, descriptor: &[u8]) -> Result<Handle> {
    let mirror = |part| class.resolve_type(thread, part).map(|found| Some(found.mirror()));
    let parameters: Vec<_> = descriptor::parameters(descriptor).map(mirror).collect::<Result<_>>()?;
    let arguments = [
        mirror(descriptor::return_type(descriptor))?.into(),
        thread.new_array_of(known::CLASS.get(), &parameters)?.into(),
    ];
    Ok(thread.call(FIND_METHOD_TYPE.get(), &arguments)?.reference().expect("it gives a type or throws"))
}

/// Calls `linkCallSite` or `linkDynamicConstant`. Older releases take the pool index after the caller.
fn call_linker(thread: &Thread, name: &[u8], index: u16, mut arguments: Vec<Value>) -> Result<Value> {
    let linker = NATIVES.get().methods().iter().find(|method| method.name == name).expect("the JDK has its linkers");
    if linker.argument_types().nth(1) == Some(Type::Int) {
        arguments.insert(1, i32::from(index).into());
    }
    thread.call(linker, &arguments)
}

/// `link` gets an array for the appendix, and gives the adapter's `MemberName`.
fn link_in_java(thread: &Thread, link: impl FnOnce(Handle) -> Result<Value>) -> Result<Target> {
    let appendix = thread.new_array_of(known::OBJECT.get(), &[None])?;
    let member = link(appendix)?.reference().expect("a linker gives an adapter or throws");
    // SAFETY: the member name is resolved, and keeps its method's class loaded.
    let method = unsafe { Method::at(member.get(&known::MEMBER_TARGET) as u32) };
    Ok(Target { method, appendix: appendix.element(0) })
}

/// An `Error` stays as it is, and anything else becomes the cause of a `BootstrapMethodError`.
fn as_error(thread: &Thread, thrown: Thrown) -> Thrown {
    let exception = thread.take_exception(thrown);
    if exception.is_instance_of(ERROR.get()) {
        return thread.throw_object(exception);
    }
    thread.throw_with_cause(&BOOTSTRAP_METHOD, Some("bootstrap method initialization exception"), Some(exception))
}

impl Class {
    pub(super) fn resolve_type(&'static self, thread: &Thread, descriptor: &[u8]) -> Result<ClassRef> {
        let class = self.loader.load_type(thread, descriptor)?;
        self.check_access(thread, class).map(|()| class)
    }

    /// Resolves a string, method type, method handle or dynamic constant. A primitive one is boxed.
    pub fn resolve_constant(&'static self, thread: &Thread, index: u16) -> Result<ConstantSlot> {
        let address = self.remember(thread, index, || {
            thread.check_native_stack()?;
            let value = match self.pool().get(index) {
                // The VM's own pieces of text are not the program's literals.
                Constant::String(text) if self.bytes.is_generated => Some(strings::from_mutf8(thread, text)?),
                Constant::String(text) => Some(strings::intern_mutf8(thread, text)?),
                Constant::MethodType(descriptor) => Some(method_type(thread, self, descriptor)?),
                Constant::MethodHandle { kind, reference } => self.link_handle(thread, kind, reference)?,
                Constant::Dynamic(constant) => self.link_constant(thread, index, constant)?,
                _ => panic!("entry {index} of {self} needs no slot"),
            };
            self.new_constant(thread, value).map(ConstantSlot::address)
        })?;
        // SAFETY: the entry is one of this class's slots.
        Ok(unsafe { ConstantSlot::at(address) })
    }

    /// Any loadable constant, as an object.
    pub fn resolve_boxed(&'static self, thread: &Thread, index: u16) -> Result<Option<Handle>> {
        match self.pool().get(index) {
            Constant::Integer(value) => boxing::wrap(thread, value.into(), Type::Int),
            Constant::Long(value) => boxing::wrap(thread, value.into(), Type::Long),
            Constant::Float(value) => boxing::wrap(thread, value.into(), Type::Float),
            Constant::Double(value) => boxing::wrap(thread, value.into(), Type::Double),
            Constant::Class(_) => Ok(Some(self.resolve_class(thread, index)?.mirror())),
            _ => Ok(self.resolve_constant(thread, index)?.get(thread)),
        }
    }

    fn link_handle(&'static self, thread: &Thread, kind: u8, reference: u16) -> Result<Option<Handle>> {
        let member = self.pool().member(reference);
        let class = self.resolve_class(thread, member.class)?;
        let member_type = match self.pool().get(reference) {
            Constant::Field(_) => {
                members::field(thread, Some(self.subject()), class, member.name, member.descriptor)?;
                self.resolve_type(thread, member.descriptor)?.mirror()
            }
            entry if matches!(entry, Constant::InterfaceMethod(_)) != class.is_interface() => {
                let method = descriptor::method_text(&class.name, member.name, member.descriptor);
                let message = format!(
                    "Inconsistent constant pool data in classfile for class {self}. Method '{method}' at index {reference} has the wrong kind of reference"
                );
                return Err(thread.throw(&INCOMPATIBLE_CLASS_CHANGE, message));
            }
            _ => {
                let (from, in_interface) = (Some(self.subject()), class.is_interface());
                let method = members::method(thread, from, class, member.name, member.descriptor, in_interface)?;
                if method.is_static() != (kind == INVOKE_STATIC) {
                    let expected = if method.is_static() { "Expecting non-static" } else { "Expected static" };
                    return Err(thread.throw(&INCOMPATIBLE_CLASS_CHANGE, format!("{expected} method '{method}'")));
                }
                method_type(thread, self, member.descriptor)?
            }
        };
        let name = strings::intern_mutf8(thread, member.name)?;
        let arguments = [
            self.subject().mirror().into(),
            i32::from(kind).into(),
            class.mirror().into(),
            name.into(),
            member_type.into(),
        ];
        thread.call(LINK_HANDLE.get(), &arguments).map(Value::reference)
    }

    /// The caller, bootstrap method, name, type and static arguments, as the JDK's linkers take them.
    fn bootstrap_arguments(&'static self, thread: &Thread, entry: DynamicRef) -> Result<Vec<Value>> {
        let bootstrap = &self.file.bootstrap_methods[usize::from(entry.bootstrap)];
        let handle = self.resolve_boxed(thread, bootstrap.handle)?;
        let entry_type = if entry.descriptor.starts_with(b"(") {
            method_type(thread, self, entry.descriptor)?
        } else {
            self.resolve_type(thread, entry.descriptor)?.mirror()
        };
        let constants: Vec<_> =
            bootstrap.arguments.iter().map(|&index| self.resolve_boxed(thread, index)).collect::<Result<_>>()?;
        let packed = match constants[..] {
            [] => None,
            [Some(only)] if !only.class().is_array() => Some(only),
            _ => Some(thread.new_array_of(known::OBJECT.get(), &constants)?),
        };
        let name = strings::intern_mutf8(thread, entry.name)?;
        Ok(vec![self.subject().mirror().into(), handle.into(), name.into(), entry_type.into(), packed.into()])
    }

    fn link_constant(&'static self, thread: &Thread, index: u16, constant: DynamicRef) -> Result<Option<Handle>> {
        let arguments = self.bootstrap_arguments(thread, constant)?;
        let value =
            call_linker(thread, b"linkDynamicConstant", index, arguments).map_err(|thrown| as_error(thread, thrown))?;
        let value_type = Type::of(constant.descriptor);
        if value_type != Type::Reference
            && value.reference().and_then(boxing::unwrap).is_none_or(|found| found.1 != value_type)
        {
            return Err(thread.throw(&LINKAGE, "primitive is not properly boxed"));
        }
        Ok(value.reference())
    }

    /// Links the `invokedynamic` at `bci` of one of this class's methods, which names pool entry `index`.
    pub fn resolve_call_site(
        &'static self,
        thread: &Thread,
        method: MethodRef,
        bci: u16,
        index: u16,
    ) -> Result<CallSite> {
        let bootstrap = |appendix: Handle| {
            let mut arguments = self.bootstrap_arguments(thread, self.pool().dynamic(index))?;
            arguments.push(appendix.into());
            call_linker(thread, b"linkCallSite", index, arguments).map_err(|thrown| as_error(thread, thrown))
        };
        self.remember_call_site(thread, (method.address(), bci), || {
            direct::link(thread, method, bci, index)?.map_or_else(|| link_in_java(thread, bootstrap), Ok)
        })
    }

    /// Links a call to `invoke`, `invokeExact` or a `VarHandle`'s access method, which is entry `index`.
    pub fn resolve_polymorphic_call(&'static self, thread: &Thread, index: u16) -> Result<CallSite> {
        let link = |appendix: Handle| {
            let (declaration, member) = (self.resolve_method(thread, index)?, self.pool().member(index));
            let call_type = method_type(thread, self, member.descriptor)?;
            let (holder, name) = (declaration.holder().mirror(), strings::intern_mutf8(thread, member.name)?);
            let arguments = [
                self.subject().mirror().into(),
                INVOKE_VIRTUAL.into(),
                holder.into(),
                name.into(),
                call_type.into(),
                appendix.into(),
            ];
            thread.call(LINK_METHOD.get(), &arguments)
        };
        self.remember_call_site(thread, (0, index), || link_in_java(thread, link))
    }

    /// What `resolve_call_site` has found, if it has.
    pub fn resolved_call_site(&self, method: &Method, bci: u16) -> Option<CallSite> {
        self.cache.get()?.call_sites.lock().get(&(method.address(), bci))?.ok()
    }

    pub fn resolved_polymorphic_call(&self, index: u16) -> Option<CallSite> {
        self.cache.get()?.call_sites.lock().get(&(0, index))?.ok()
    }

    /// The first result stands.
    fn remember_call_site(
        &self,
        thread: &Thread,
        key: (u32, u16),
        link: impl FnOnce() -> Result<Target> + Send,
    ) -> Result<CallSite> {
        let sites = &self.cache().call_sites;
        let earlier = sites.lock().get(&key).copied();
        if let Some(earlier) = earlier {
            return earlier.map_err(|failure| repeat_failure(thread, failure));
        }
        let linked = thread.scope(|| {
            let Target { method: adapter, appendix } = link()?;
            self.depend_on(thread, adapter.holder())?;
            let appendix = self.new_constant(thread, appendix)?;
            adapter.holder().initialise(thread).map(|()| CallSite { adapter, appendix })
        });
        let (outcome, thrown) = match linked {
            Ok(site) => (Ok(site), None),
            Err(thrown) => self.record_failure(thread, thrown).map(|(failure, thrown)| (Err(failure), Some(thrown)))?,
        };
        let standing = *sites.lock().entry(key).or_insert(outcome);
        match thrown {
            Some(thrown) if standing.err() == outcome.err() => return Err(thrown),
            Some(thrown) => drop(thread.take_exception(thrown)),
            None => {}
        }
        standing.map_err(|failure| repeat_failure(thread, failure))
    }
}

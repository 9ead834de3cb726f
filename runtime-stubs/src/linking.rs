//! Links an instruction: resolves what it names, makes the instruction's own checks, and initialises a class.

use davit_classfile::bytecode::{self, Instruction, InvokeKind};
use davit_classfile::{Constant, Type, access, mutf8};
use davit_runtime::model::{CallSite, ConstantSlot, Special, primitive};
use davit_runtime::services::objects::boxing;
use davit_runtime::services::objects::exceptions::*;
use davit_runtime::services::resolve;
use davit_runtime::{ClassRef, FieldRef, KnownClass, MethodRef, Result, Thread, Thrown};

#[derive(Clone, Copy)]
pub enum Link {
    Field(FieldRef),
    /// For `newarray` and `anewarray` the array's class, and for `ldc` the class whose mirror is loaded.
    Class(ClassRef),
    Call(Call),
    Reference(ConstantSlot),
    /// A primitive dynamic constant, as an interpreter slot holds it.
    Bits(u64),
}

#[derive(Clone, Copy)]
pub struct Call {
    pub method: MethodRef,
    pub dispatch: Dispatch,
    /// The interface that the receiver must implement.
    pub interface: Option<ClassRef>,
    /// One more argument.
    pub appendix: Option<ConstantSlot>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dispatch {
    /// There is no receiver to check.
    Static,
    /// The receiver is checked, and does not choose the method.
    Direct,
    Virtual,
    /// Through the table of the method's own interface.
    Interface,
}

/// An error's class and message.
type Refusal = (&'static KnownClass, String);

/// The two ways of finding what a pool entry stands for.
trait Resolver {
    type Error;
    fn class(&self, index: u16) -> std::result::Result<ClassRef, Self::Error>;
    fn array_of(&self, class: ClassRef) -> std::result::Result<ClassRef, Self::Error>;
    fn field(&self, index: u16) -> std::result::Result<FieldRef, Self::Error>;
    fn method(&self, index: u16) -> std::result::Result<MethodRef, Self::Error>;
    fn constant(&self, index: u16) -> std::result::Result<ConstantSlot, Self::Error>;
    fn call_site(&self, method: MethodRef, bci: u16, index: u16) -> std::result::Result<CallSite, Self::Error>;
    fn polymorphic_call(&self, index: u16) -> std::result::Result<CallSite, Self::Error>;
    fn refuse(&self, refusal: Refusal) -> Self::Error;
}

struct Resolving<'t>(&'t Thread, ClassRef);

impl Resolver for Resolving<'_> {
    type Error = Thrown;

    fn class(&self, index: u16) -> Result<ClassRef> {
        self.1.resolve_class(self.0, index)
    }
    fn array_of(&self, class: ClassRef) -> Result<ClassRef> {
        class.array_class(self.0)
    }
    fn field(&self, index: u16) -> Result<FieldRef> {
        self.1.resolve_field(self.0, index)
    }
    fn method(&self, index: u16) -> Result<MethodRef> {
        self.1.resolve_method(self.0, index)
    }
    fn constant(&self, index: u16) -> Result<ConstantSlot> {
        self.1.resolve_constant(self.0, index)
    }
    fn call_site(&self, method: MethodRef, bci: u16, index: u16) -> Result<CallSite> {
        self.1.resolve_call_site(self.0, method, bci, index)
    }
    fn polymorphic_call(&self, index: u16) -> Result<CallSite> {
        self.1.resolve_polymorphic_call(self.0, index)
    }
    fn refuse(&self, (class, message): Refusal) -> Thrown {
        self.0.throw(class, message)
    }
}

struct Predicting(ClassRef);

type Prediction<T> = std::result::Result<T, ()>;

impl Resolver for Predicting {
    type Error = ();

    fn class(&self, index: u16) -> Prediction<ClassRef> {
        self.0.predict_class(index).ok_or(())
    }
    fn array_of(&self, class: ClassRef) -> Prediction<ClassRef> {
        class.array_class_if_made().ok_or(())
    }
    fn field(&self, index: u16) -> Prediction<FieldRef> {
        self.0.predict_field(index).ok_or(())
    }
    fn method(&self, index: u16) -> Prediction<MethodRef> {
        self.0.predict_method(index).ok_or(())
    }
    fn constant(&self, index: u16) -> Prediction<ConstantSlot> {
        self.0.resolved_constant(index).ok_or(())
    }
    fn call_site(&self, method: MethodRef, bci: u16, _: u16) -> Prediction<CallSite> {
        self.0.resolved_call_site(method, bci).ok_or(())
    }
    fn polymorphic_call(&self, index: u16) -> Prediction<CallSite> {
        self.0.resolved_polymorphic_call(index).ok_or(())
    }
    fn refuse(&self, _: Refusal) {}
}

#[derive(Clone, Copy)]
pub struct Linked {
    pub link: Link,
    /// The class that must be initialised, or being initialised by the running thread, before the link is used.
    pub needs: Option<ClassRef>,
}

/// Links the instruction at `bci`, and initialises the class that it needs. Every call gives the same result.
pub fn link_site(thread: &Thread, method: MethodRef, bci: u16) -> Result<Linked> {
    let linked = link(&Resolving(thread, method.source()), method, bci)?;
    linked.needs.map_or(Ok(()), |class| class.initialise(thread)).map(|()| linked)
}

/// What `link_site` is sure to give, if that can be told without any effect. The class that it needs may be in any
/// state. The calling thread must be running.
pub fn peek_site(method: MethodRef, bci: u16) -> Option<Linked> {
    link(&Predicting(method.source()), method, bci).ok()
}

fn link<R: Resolver>(resolver: &R, method: MethodRef, bci: u16) -> std::result::Result<Linked, R::Error> {
    use Instruction::*;
    let pool = method.pool();
    let code = &method.body().expect("the method has bytecode").code;
    let (instruction, _) = bytecode::decode(&code.bytes, bci.into()).expect("an instruction starts there");
    let mut needs = None;
    let link = match instruction {
        GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) => {
            let field = resolver.field(index)?;
            check_field(method, instruction, field).map_err(|refusal| resolver.refuse(refusal))?;
            needs = field.is_static().then(|| field.holder());
            Link::Field(field)
        }
        Invoke(kind, index) => {
            let (target, named) = (resolver.method(index)?, resolver.class(pool.member_class(index))?);
            let call = plan_call(method.holder(), kind, named, target).map_err(|refusal| resolver.refuse(refusal))?;
            needs = target.is_static().then(|| target.holder());
            let is_linked_by_java = target.special == Special::No && resolve::is_signature_polymorphic(target);
            if is_linked_by_java {
                adapter_call(resolver.polymorphic_call(index)?, Dispatch::Direct)
            } else {
                Link::Call(call)
            }
        }
        InvokeDynamic(index) => adapter_call(resolver.call_site(method, bci, index)?, Dispatch::Static),
        New(index) => {
            let class = resolver.class(index)?;
            if class.has(access::ABSTRACT | access::INTERFACE) {
                return Err(resolver.refuse((&INSTANTIATION, class.to_string())));
            }
            if class == davit_runtime::services::objects::known::CLASS.get() {
                return Err(resolver.refuse((&ILLEGAL_ACCESS, class.to_string())));
            }
            needs = Some(class);
            Link::Class(class)
        }
        NewArray(element) => Link::Class(resolver.array_of(primitive(element))?),
        NewReferenceArray(index) => Link::Class(resolver.array_of(resolver.class(index)?)?),
        NewMultiArray(index, _) | CheckCast(index) | InstanceOf(index) => Link::Class(resolver.class(index)?),
        Ldc(index) => match pool.get(index) {
            Constant::Class(_) => Link::Class(resolver.class(index)?),
            Constant::Dynamic(constant) if Type::of(constant.descriptor) != Type::Reference => {
                let (thread, slot) = (Thread::current(), resolver.constant(index)?);
                let bits = thread.scope(|| slot.get(thread).and_then(boxing::unwrap).map(|(value, _)| value.bits()));
                Link::Bits(bits.expect("resolution has checked the box"))
            }
            _ => Link::Reference(resolver.constant(index)?),
        },
        _ => panic!("the instruction at {bci} in {method} needs no linking"),
    };
    Ok(Linked { link, needs })
}

fn adapter_call(site: CallSite, dispatch: Dispatch) -> Link {
    Link::Call(Call { method: site.adapter, dispatch, interface: None, appendix: Some(site.appendix) })
}

fn check_field(method: MethodRef, instruction: Instruction, field: FieldRef) -> std::result::Result<(), Refusal> {
    let is_static = matches!(instruction, Instruction::GetStatic(_) | Instruction::PutStatic(_));
    let kind = if is_static { "static" } else { "non-static" };
    let name = || format!("{}.{}", field.holder(), mutf8::to_string(field.name));
    if field.is_static() != is_static {
        return Err((&INCOMPATIBLE_CLASS_CHANGE, format!("Expected {kind} field {}", name())));
    }
    let (class, initialiser) = (method.holder(), if is_static { "<clinit>" } else { "<init>" });
    let place =
        if !field.has(access::FINAL) || matches!(instruction, Instruction::GetField(_) | Instruction::GetStatic(_)) {
            return Ok(());
        } else if class != field.holder() {
            format!("class ({class}) than the field's declaring class")
        } else if method.source().file.major >= 53 && method.name != initialiser.as_bytes() {
            format!("method ({}) than the initializer method {initialiser} ", mutf8::to_string(method.name))
        } else {
            return Ok(());
        };
    Err((&ILLEGAL_ACCESS, format!("Update to {kind} final field {} attempted from a different {place}", name())))
}

fn plan_call(
    from: ClassRef,
    kind: InvokeKind,
    named: ClassRef,
    method: MethodRef,
) -> std::result::Result<Call, Refusal> {
    if method.is_static() != (kind == InvokeKind::Static) {
        let expectation = match kind {
            InvokeKind::Static => "Expected static method",
            InvokeKind::Virtual => "Expecting non-static method",
            _ => "Expected instance not static method",
        };
        return Err((&INCOMPATIBLE_CLASS_CHANGE, format!("{expectation} '{method}'")));
    }
    let call = |method, dispatch, interface| Ok(Call { method, dispatch, interface, appendix: None });
    let interface = (kind == InvokeKind::Interface).then_some(named);
    match kind {
        InvokeKind::Static => call(method, Dispatch::Static, None),
        InvokeKind::Special => {
            let is_direct = from.reflection_accessor || from == named || from.interfaces.contains(&named);
            if named.is_interface() && !is_direct {
                let message =
                    format!("Interface method reference: '{method}', is in an indirect superinterface of {from}");
                return Err((&INCOMPATIBLE_CLASS_CHANGE, message));
            }
            let selected = resolve::select_special(from, named, method)
                .map_err(|list| (&INCOMPATIBLE_CLASS_CHANGE, format!("Conflicting default methods:{list}")))?;
            if selected.has(access::ABSTRACT) {
                return Err((&ABSTRACT_METHOD, format!("'{selected}'")));
            }
            // The verifier treats interface types as `Object`, so it has not checked this receiver.
            call(selected, Dispatch::Direct, (from.is_interface() && !method.is_constructor()).then_some(from))
        }
        _ if method.is_statically_bound() || named.is_array() => call(method, Dispatch::Direct, interface),
        _ if method.holder().is_interface() => call(method, Dispatch::Interface, interface),
        _ => call(method, Dispatch::Virtual, interface),
    }
}

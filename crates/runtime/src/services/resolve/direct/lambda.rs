//! Lambdas and method references, as `LambdaMetafactory` specifies them.

use super::conversion::{cast, pass, wrap};
use super::*;
use crate::model::{Annotation, may_access_class};
use crate::services::objects::boxing::wrapper_of;
use crate::services::objects::lookup::KnownClass;
use crate::services::release;
use crate::services::resolve::members;
use crate::services::resolve::polymorphic::is_signature_polymorphic;
use davit_classfile::access;
use davit_classfile::assemble::{Assembler, Room};
use davit_classfile::bytecode::op;
use std::sync::atomic::Ordering::Relaxed;

static SERIALIZABLE: KnownClass = KnownClass::new("java/io/Serializable");

/// The flags of `altMetafactory`.
const IS_SERIALIZABLE: i32 = 1;
const HAS_MARKERS: i32 = 2;
const HAS_BRIDGES: i32 = 4;

/// The method that has the lambda's body.
struct Implementation {
    kind: u8,
    class: ClassRef,
    method: MethodRef,
    /// With the receiver first, and for a constructor the new object as the result.
    signature: Signature,
}

struct Lambda<'s> {
    site: &'s DynamicSite<'s>,
    /// From the captured values to the interface.
    factory: Signature,
    implementation: Implementation,
    /// The types that calls are checked against.
    checked: Signature,
    /// The interface's method, and then its bridges.
    methods: Vec<Signature>,
    interfaces: Vec<ClassRef>,
    is_serializable: bool,
}

pub fn link_plain(site: &DynamicSite, factory: Signature) -> Result<Option<Target>> {
    let lambda = if site.arguments.len() == 3 { Lambda::read(site, factory)? } else { None };
    lambda.map_or(Ok(None), Lambda::define)
}

pub fn link_with_flags(site: &DynamicSite, factory: Signature) -> Result<Option<Target>> {
    let Some((is_serializable, markers, bridges)) = extras(site) else { return Ok(None) };
    let Some(mut lambda) = Lambda::read(site, factory)? else { return Ok(None) };
    for &index in markers {
        let Constant::Class(_) = site.constant(index) else { return Ok(None) };
        lambda.interfaces.push(site.source.resolve_class(site.thread, index)?);
    }
    for &index in bridges {
        let Constant::MethodType(descriptor) = site.constant(index) else { return Ok(None) };
        lambda.methods.push(site.signature(descriptor)?);
    }
    if is_serializable && !lambda.extends_serializable() {
        lambda.interfaces.push(SERIALIZABLE.get());
    }
    Lambda { is_serializable, ..lambda }.define()
}

/// Whether the lambda is serializable, then the pool indexes of its marker interfaces and of its bridges' types.
fn extras(site: &DynamicSite) -> Option<(bool, &'static [u16], &'static [u16])> {
    let number = |index: u16| if let Constant::Integer(number) = site.constant(index) { Some(number) } else { None };
    let mut rest = site.arguments.get(3..)?;
    let flags = number(*rest.split_off_first()?)?;
    let mut list = |flag: i32| match flags & flag {
        0 => Some(&[][..]),
        _ => {
            let count = usize::try_from(number(*rest.split_off_first()?)?).ok()?;
            rest.split_off(..count).filter(|_| count <= MOST_SLOTS)
        }
    };
    let found = (flags & IS_SERIALIZABLE != 0, list(HAS_MARKERS)?, list(HAS_BRIDGES)?);
    rest.is_empty().then_some(found)
}

impl Implementation {
    fn resolve(site: &DynamicSite, kind: u8, reference: u16) -> Result<Option<Implementation>> {
        let (member, in_interface) = match site.constant(reference) {
            Constant::Method(member) => (member, false),
            Constant::InterfaceMethod(member) => (member, true),
            _ => return Ok(None),
        };
        let (thread, host) = (site.thread, site.host());
        let class = site.source.resolve_class(thread, member.class)?;
        let method = class
            .link(thread)
            .and_then(|()| members::method(thread, Some(host), class, member.name, member.descriptor, in_interface));
        let Some(method) = site.unless_refused(method)? else { return Ok(None) };
        let mut signature = site.signature(member.descriptor)?;
        let is_own = method.holder() == class;
        let suits_kind = match kind {
            INVOKE_STATIC => is_own && method.is_static(),
            NEW_INVOKE_SPECIAL => method.is_constructor() && !class.has(access::ABSTRACT),
            INVOKE_SPECIAL => is_own && class == host && method.has(access::PRIVATE) && !method.is_static(),
            _ => !method.is_static() && (is_own || !method.has(access::PRIVATE)),
        };
        // A handle to any of these behaves unlike a call from the generated class.
        let is_peculiar = class.is_array()
            || method.has(access::PROTECTED) && !host.shares_package_with(method.holder())
            || method.descriptor != member.descriptor
            || method.holder().name.starts_with(b"java/lang/invoke/") && method.has(access::NATIVE)
            || is_signature_polymorphic(method)
            || method.is_annotated(Annotation::CallerSensitive)
            || !may_access_class(host, method.holder());
        match kind {
            INVOKE_STATIC => {}
            NEW_INVOKE_SPECIAL => signature.result = class,
            _ => signature.parameters.insert(0, class),
        }
        let is_short = descriptor::parameter_slots(member.descriptor) <= MOST_SLOTS;
        Ok((suits_kind && is_short && !is_peculiar).then_some(Implementation { kind, class, method, signature }))
    }

    fn has_receiver(&self) -> bool {
        !matches!(self.kind, INVOKE_STATIC | NEW_INVOKE_SPECIAL)
    }

    fn call(&self, out: &mut Assembler) {
        let (class, name, descriptor) = (&self.class.name, self.method.name, self.method.descriptor);
        match (self.kind, self.class.is_interface()) {
            (INVOKE_STATIC, true) => out.call_interface(op::INVOKESTATIC, class, name, descriptor),
            (INVOKE_STATIC, false) => out.call(op::INVOKESTATIC, class, name, descriptor),
            (NEW_INVOKE_SPECIAL, _) => out.call(op::INVOKESPECIAL, class, name, descriptor),
            (_, true) => out.call_interface(op::INVOKEINTERFACE, class, name, descriptor),
            (_, false) => out.call(op::INVOKEVIRTUAL, class, name, descriptor),
        }
    }
}

impl<'s> Lambda<'s> {
    /// From the three arguments that both bootstrap methods start with.
    fn read(site: &'s DynamicSite, factory: Signature) -> Result<Option<Lambda<'s>>> {
        use Constant::{MethodHandle, MethodType};
        let [MethodType(erased), MethodHandle { kind, reference }, MethodType(checked)] =
            [0, 1, 2].map(|position| site.constant(site.arguments[position]))
        else {
            return Ok(None);
        };
        let (methods, interfaces) = (vec![site.signature(erased)?], vec![factory.result]);
        let Some(implementation) = Implementation::resolve(site, kind, reference)? else { return Ok(None) };
        let checked = site.signature(checked)?;
        Ok(Some(Lambda { site, factory, implementation, checked, methods, interfaces, is_serializable: false }))
    }

    fn extends_serializable(&self) -> bool {
        self.interfaces.iter().any(|interface| interface.is_subtype_of(SERIALIZABLE.get()))
    }

    fn define(self) -> Result<Option<Target>> {
        let Some(file) = self.assemble() else { return Ok(None) };
        let number =
            release::numbers_lambdas().then(|| format!("${}", vm().tables.lambda_count.fetch_add(1, Relaxed) + 1));
        let name = [&self.site.host().name, &b"$$Lambda"[..], number.unwrap_or_default().as_bytes()].concat();
        let Some(class) = self.site.define_nestmate(&name, file)? else { return Ok(None) };
        class.initialise(self.site.thread)?;
        let only = self.factory.parameters.is_empty().then(|| self.site.thread.new_instance(class)).transpose()?;
        Ok(Some(Target { appendix: only, ..Target::entry_of(class) }))
    }

    fn is_valid(&self) -> bool {
        let (captured, wanted) = (&self.factory.parameters, &self.implementation.signature.parameters);
        let suits = |(position, (given, wanted)): (usize, (&ClassRef, &ClassRef))| {
            given == wanted || position == 0 && self.implementation.has_receiver() && given.is_subtype_of(wanted)
        };
        // The JDK wraps what an interface's initialiser throws.
        let runs_no_code = |interface: &ClassRef| {
            interface.is_initialised()
                || !interface.has_default_methods()
                || interface.declared_method(b"<clinit>", b"()V").is_none()
        };
        let is_inert = |interface: &ClassRef| {
            interface.is_interface() && interface.all_interfaces.iter().chain([interface]).all(runs_no_code)
        };
        let has_receiver = captured.iter().chain(&self.checked.parameters).next().is_some_and(|it| !it.is_primitive());
        wanted.len() == captured.len() + self.checked.parameters.len()
            && (has_receiver || !self.implementation.has_receiver())
            && captured.iter().zip(wanted).enumerate().all(suits)
            && self.interfaces.iter().all(is_inert)
            && self.is_serializable == self.extends_serializable()
            // For other kinds, the serial form describes the handle as the JDK has resolved it.
            && !(self.is_serializable && self.implementation.has_receiver())
            && !self.site.entry.name.starts_with(b"<")
    }

    fn assemble(&self) -> Option<Vec<u8>> {
        if !self.is_valid() {
            return None;
        }
        let (mut out, name) = (Assembler::default(), self.site.file_name("Lambda"));
        self.construct(&mut out, &name);
        if self.is_serializable {
            self.write_replace(&mut out, &name);
        }
        self.methods.iter().try_for_each(|method| self.forward(&mut out, &name, method))?;
        out.finish(&name, self.interfaces.iter().map(|interface| &*interface.name))
    }

    /// The name and descriptor of each captured value's field.
    fn fields(&self) -> impl Iterator<Item = (Vec<u8>, &'static [u8])> {
        (1..).map(|number| format!("arg${number}").into_bytes()).zip(descriptor::parameters(self.factory.descriptor))
    }

    /// The fields, the constructor, and the method that the site calls.
    fn construct(&self, out: &mut Assembler, class: &[u8]) {
        let interface = descriptor::return_type(self.factory.descriptor);
        let constructor = [&self.factory.descriptor[..self.factory.descriptor.len() - interface.len()], b"V"].concat();
        out.load(Type::Reference, 0);
        out.call(op::INVOKESPECIAL, b"java/lang/Object", b"<init>", b"()V");
        for ((name, descriptor), (value_type, slot)) in self.fields().zip(self.factory.locals(1)) {
            out.field(access::PRIVATE | access::FINAL, &name, descriptor);
            out.load(Type::Reference, 0);
            out.load(value_type, slot);
            out.with_field(op::PUTFIELD, class, &name, descriptor);
        }
        out.give(Type::Void);
        out.end_method(access::PRIVATE, b"<init>", &constructor, Room::stack(3), None);

        // The only instance of a lambda that captures nothing comes as the appendix.
        let descriptor = if self.factory.parameters.is_empty() {
            out.load(Type::Reference, 0);
            &[b"(", interface, b")", interface].concat()
        } else {
            out.with_class(op::NEW, class);
            out.op(op::DUP);
            self.factory.locals(0).for_each(|(value_type, slot)| out.load(value_type, slot));
            out.call(op::INVOKESPECIAL, class, b"<init>", &constructor);
            self.factory.descriptor
        };
        out.give(Type::Reference);
        let room = Room::stack(2 + descriptor::parameter_slots(descriptor));
        out.end_method(access::PRIVATE | access::STATIC, ENTRY, descriptor, room, Some(FORCE_INLINE));
    }

    fn forward(&self, out: &mut Assembler, class: &[u8], method: &Signature) -> Option<()> {
        let (implementation, checked) = (&self.implementation, &self.checked);
        if method.parameters.len() != checked.parameters.len() {
            return None;
        }
        if implementation.kind == NEW_INVOKE_SPECIAL {
            out.with_class(op::NEW, &implementation.class.name);
            out.op(op::DUP);
        }
        for (name, descriptor) in self.fields() {
            out.load(Type::Reference, 0);
            out.with_field(op::GETFIELD, class, &name, descriptor);
        }
        let wanted = &implementation.signature.parameters[self.factory.parameters.len()..];
        for (position, (value_type, slot)) in method.locals(1).enumerate() {
            let (erased, checked) = (method.parameters[position], checked.parameters[position]);
            out.load(value_type, slot);
            if !is_narrower(checked, erased) {
                return None;
            }
            cast(out, erased, checked);
            pass(out, checked, wanted[position])?;
        }
        implementation.call(out);

        let (given, promised) = (implementation.signature.result, method.result);
        if !is_narrower(checked.result, promised) {
            return None;
        }
        match (given.value_type(), promised.value_type()) {
            (_, Type::Void) => {}
            (Type::Reference, Type::Reference) => cast(out, given, promised),
            (plain, Type::Reference) if wrapper_of(plain)?.is_subtype_of(checked.result) => wrap(out, plain),
            (_, Type::Reference) => return None,
            _ => pass(out, given, promised)?,
        }
        out.give(promised.value_type());
        let room = Room::stack(5 + descriptor::parameter_slots(implementation.method.descriptor));
        let is_bridge = !std::ptr::eq(method, &self.methods[0]) && release::flags_lambda_bridges();
        out.end_method(
            access::PUBLIC | if is_bridge { access::BRIDGE } else { 0 },
            self.site.entry.name,
            method.descriptor,
            room,
            None,
        );
        Some(())
    }

    fn write_replace(&self, out: &mut Assembler, class: &[u8]) {
        const SERIAL_FORM: &[u8] = b"java/lang/invoke/SerializedLambda";
        const STRING: &str = "Ljava/lang/String;";
        let Implementation { kind, class: holder, method, .. } = self.implementation;
        out.with_class(op::NEW, SERIAL_FORM);
        out.op(op::DUP);
        out.with_class(op::LDC_W, &self.site.host().name);
        for text in [&self.factory.result.name, self.site.entry.name, self.methods[0].descriptor] {
            out.string(text);
        }
        out.int(kind);
        for text in [&holder.name, method.name, method.descriptor, self.checked.descriptor] {
            out.string(text);
        }
        out.int(self.factory.parameters.len() as u8);
        out.with_class(op::ANEWARRAY, b"java/lang/Object");
        for (position, (name, descriptor)) in (0..).zip(self.fields()) {
            out.op(op::DUP);
            out.int(position);
            out.load(Type::Reference, 0);
            out.with_field(op::GETFIELD, class, &name, descriptor);
            wrap(out, Type::of(descriptor));
            out.op(op::AASTORE);
        }
        let constructor = format!("(Ljava/lang/Class;{}I{}[Ljava/lang/Object;)V", STRING.repeat(3), STRING.repeat(4));
        out.call(op::INVOKESPECIAL, SERIAL_FORM, b"<init>", constructor.as_bytes());
        out.give(Type::Reference);
        out.end_method(
            access::PRIVATE | access::FINAL,
            b"writeReplace",
            b"()Ljava/lang/Object;",
            Room::stack(16),
            None,
        );
    }
}

/// A primitive type is narrower only than itself.
fn is_narrower(class: ClassRef, than: ClassRef) -> bool {
    class == than || !class.is_primitive() && !than.is_primitive() && class.is_subtype_of(than)
}

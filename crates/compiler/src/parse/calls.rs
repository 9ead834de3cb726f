//! Calls: linking, and the method-handle linkers. Each pushes its result.

use super::Parser;
use super::state::ALWAYS;
use crate::ir::{Access, Args, Kind, Mode, Op, Place, Value};
use davit_abi::compiled::{Target, When};
use davit_abi::query::{ClassKey, KnownField, MethodKey};
use davit_classfile::bytecode::{BinaryOp, InvokeKind};
use davit_classfile::{MemberRef, Type, descriptor};

fn is_signature_polymorphic(member: &MemberRef) -> bool {
    const VAR_HANDLE_MODES: [&[u8]; 4] = [b"get", b"set", b"compareAnd", b"weakCompareAnd"];
    match member.class_name {
        b"java/lang/invoke/MethodHandle" => matches!(member.name, b"invoke" | b"invokeExact"),
        b"java/lang/invoke/VarHandle" => {
            VAR_HANDLE_MODES.iter().any(|mode| member.name.starts_with(mode))
                && !matches!(member.name, b"getClass" | b"getMethodHandle" | b"getMethodHandleUncached")
        }
        _ => false,
    }
}

impl Parser<'_, '_> {
    /// Without a kind, `invokedynamic`.
    pub fn invoke(&mut self, kind: Option<InvokeKind>, index: u16) -> Option<()> {
        let (pool, (method, bci)) = (self.frame().body.pool, self.site());
        let has_receiver = kind.is_some_and(|kind| kind != InvokeKind::Static);
        let slots = descriptor::parameter_slots(pool.descriptor(index)) + usize::from(has_receiver);
        let result = descriptor::return_type(pool.descriptor(index));
        let stack = &mut self.state.stack;
        let mut args: Args = stack.drain(stack.len() - slots..).filter(|&value| value != Value::NONE).collect();
        let member = kind.map(|_| pool.member(index));
        if let Some(member) = member
            && member.class_name == b"java/lang/invoke/MethodHandle"
            && self.vm.method(method).is_boot
            && self.invoke_linker(member.name, &args, result).is_some()
        {
            return Some(());
        }
        let is_ready = |parser: &mut Self, target| {
            let holder = parser.vm.method(target).holder;
            kind != Some(InvokeKind::Static) || parser.is_ready(holder)
        };
        let Some(call) = self.vm.linked_call(method, bci).filter(|call| is_ready(self, call.target)) else {
            let mut target = self.link_late()?;
            if has_receiver {
                self.check_null(args[0]);
            }
            if member.is_none_or(|member| is_signature_polymorphic(&member)) {
                let slot = self.with_constant(BinaryOp::Ushr, target, 32);
                args.push(self.load_absolute(Type::Reference, slot));
                target = self.with_constant(BinaryOp::And, target, u32::MAX.into());
            } else if matches!(kind, Some(InvokeKind::Virtual | InvokeKind::Interface)) {
                target = self.select_late(args[0], target);
            }
            self.call(target, &args, result);
            return Some(());
        };
        if has_receiver {
            self.check_null(args[0]);
        }
        args.extend(call.appendix.map(|appendix| self.graph.constant(Kind::Reference, appendix)));
        if call.is_dispatched {
            self.invoke_dispatched(call.target, call.interface, &args, result);
        } else {
            if let Some(interface) = call.interface {
                self.check_interface(args[0], interface);
            }
            self.invoke_bound(call.target, &args, result);
        }
        Some(())
    }

    pub fn call(&mut self, target: Value, args: &[Value], result: &[u8]) {
        let all: Args = std::iter::once(target).chain(args.iter().copied()).collect();
        let kind = Kind::of(Type::of(result));
        self.describe_frame(When::Calling, None);
        let value = self.append_throwing(Op::Call, kind, &all);
        if kind.is_some() {
            self.declare(value, result);
            self.push(value);
        }
    }

    pub fn call_method(&mut self, method: MethodKey, args: &[Value], result: &[u8]) {
        let target = self.graph.address(Target::Method(method));
        self.call(target, args, result);
    }

    /// Calls exactly this method, whose receiver has been checked.
    pub fn invoke_bound(&mut self, method: MethodKey, args: &[Value], result: &[u8]) {
        if self.expand_intrinsic(method, args, result).is_some() {
            return;
        }
        if self.is_worth_inlining(method, args, ALWAYS) {
            self.inline(method, args, Type::of(result));
        } else {
            self.call_method(method, args, result);
        }
    }

    /// A field that the VM knows by name.
    pub fn known_field(&mut self, object: Value, offset: u32, ty: Type) -> Value {
        let offset = self.graph.long(offset.into());
        self.load(Access { place: Place::Raw, ty, mode: Mode::Plain }, &[object, offset])
    }

    pub fn set_known_reference(&mut self, object: Value, offset: u32, value: Value) {
        let args = [object, self.graph.long(offset.into()), value];
        self.append(Op::Store(Access { place: Place::Raw, ty: Type::Reference, mode: Mode::Plain }), None, &args);
    }

    /// `invokeBasic` and the `linkTo` family. `None`, having done nothing, for any other method.
    fn invoke_linker(&mut self, name: &[u8], args: &[Value], result: &[u8]) -> Option<()> {
        let is_dispatched = match name {
            b"invokeBasic" | b"linkToStatic" | b"linkToSpecial" => false,
            b"linkToVirtual" | b"linkToInterface" => true,
            b"linkToNative" => return self.invoke_foreign(args, result),
            _ => return None,
        };
        let target_offset = self.vm.known_offset(KnownField::MemberNameTarget)?;
        let (member, args) = if name == b"invokeBasic" {
            let offsets = [
                self.vm.known_offset(KnownField::MethodHandleForm)?,
                self.vm.known_offset(KnownField::LambdaFormEntry)?,
            ];
            if let Op::Object(handle) = self.graph[args[0]].op
                && let Some(method) = self.vm.handle_target(handle)
            {
                self.invoke_bound(method, args, result);
                return Some(());
            }
            self.check_null(args[0]);
            (
                offsets.into_iter().fold(args[0], |object, offset| self.known_field(object, offset, Type::Reference)),
                args,
            )
        } else {
            let (&member, args) = args.split_last()?;
            if name != b"linkToStatic" {
                self.check_null(args[0]);
            }
            (member, args)
        };
        if let Op::Object(member) = self.graph[member].op
            && let Some(method) = self.vm.member_target(member)
        {
            let facts = self.vm.method(method);
            if is_dispatched && facts.index >= 0 {
                self.invoke_dispatched(method, None, args, result);
            } else {
                self.invoke_bound(method, args, result);
            }
            return Some(());
        }
        let target = self.known_field(member, target_offset, Type::Int);
        let target = self.convert(target, Type::Long);
        let target = if is_dispatched { self.select_late(args[0], target) } else { target };
        self.call(target, args, result);
        Some(())
    }

    /// The last argument is a `NativeEntryPoint`, whose stub is a method.
    fn invoke_foreign(&mut self, args: &[Value], result: &[u8]) -> Option<()> {
        let ((&entry_point, args), offset) = (args.split_last()?, self.vm.known_offset(KnownField::DowncallStub)?);
        let stub = self.known_field(entry_point, offset, Type::Long);
        self.call(stub, args, result);
        Some(())
    }

    /// Notes that a callee's receiver is an instance of the callee's class.
    pub fn know_receiver(&mut self, receiver: Value, holder: ClassKey) {
        let known = self.known(receiver);
        if !self.graph[receiver].op.is_constant() && !known.class.is_some_and(|class| self.vm.is_subtype(class, holder))
        {
            let known = crate::ir::Known { is_foreseen: known.is_foreseen, ..self.receiver_of(holder) };
            self.know(receiver, known);
        }
    }
}

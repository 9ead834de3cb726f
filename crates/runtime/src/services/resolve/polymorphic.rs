//! The methods that take any arguments (JVMS 2.9.3).

use crate::model::{Method, MethodRef, Special, vm};
use davit_classfile::{Type, access, descriptor};

pub fn is_signature_polymorphic(method: &Method) -> bool {
    const FLAGS: u16 = access::NATIVE | access::VARARGS;
    method.access & FLAGS == FLAGS
        && method.descriptor.starts_with(b"([Ljava/lang/Object;)")
        && matches!(&*method.holder().name, b"java/lang/invoke/MethodHandle" | b"java/lang/invoke/VarHandle")
}

/// If `declaration` is `invokeBasic` or a `linkTo` method: the form of it that takes these arguments.
pub fn polymorphic_intrinsic(declaration: MethodRef, descriptor: &[u8]) -> Option<MethodRef> {
    if !is_signature_polymorphic(declaration) {
        return None;
    }
    let special = match declaration.name {
        b"invokeBasic" => Special::InvokeBasic,
        b"linkToStatic" => Special::LinkToStatic,
        b"linkToSpecial" => Special::LinkToSpecial,
        b"linkToVirtual" => Special::LinkToVirtual,
        b"linkToInterface" => Special::LinkToInterface,
        b"linkToNative" => Special::LinkToNative,
        _ => return None,
    };
    let erase = |part: &[u8]| match Type::of(part) {
        Type::Reference => b"Ljava/lang/Object;".to_vec(),
        Type::Boolean | Type::Byte | Type::Char | Type::Short => b"I".to_vec(),
        other => vec![other.letter()],
    };
    let parameters: Vec<_> = descriptor::parameters(descriptor).flat_map(erase).collect();
    let erased = [b"(", &*parameters, b")", &erase(descriptor::return_type(descriptor))].concat();
    Some(vm().tables.polymorphic_methods.lock().entry((declaration.name, erased.clone())).or_insert_with(|| {
        let flags = declaration.access & !access::VARARGS | access::SYNTHETIC | access::FINAL;
        Method::made_up(
            declaration.holder(),
            davit_classfile::Method::new(flags, declaration.name, erased.leak()),
            special,
        )
    }))
}

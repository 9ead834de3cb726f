//! String concatenation. It measures the pieces, and copies each into an array of the right size.
//!
//! The class library's helpers for that are private to `java.lang`, so the class is defined there.

use super::*;
use crate::services::objects::lookup::KnownClass;
use crate::services::release;
use davit_classfile::access;
use davit_classfile::assemble::{Assembler, Room};
use davit_classfile::bytecode::op;

pub const CONCATENATION_CLASS: &[u8] = b"java/lang/String$$StringConcat";

static HELPER: KnownClass = KnownClass::new("java/lang/StringConcatHelper");

/// In a recipe.
const ARGUMENT: u8 = 1;
const CONSTANT: u8 = 2;
const STRING: &str = "Ljava/lang/String;";
const OBJECT: &str = "Ljava/lang/Object;";

pub fn link(site: &DynamicSite, signature: Signature) -> Result<Option<Target>> {
    let Some(file) = literals(site).and_then(|literals| assemble(&signature, &literals)) else { return Ok(None) };
    let how = Definition { strong: site.source.permanent, ..Definition::default() };
    Ok(site.define(Loader::boot(), CONCATENATION_CLASS, file, how)?.map(Target::entry_of))
}

/// The text before each argument, and after the last.
fn literals(site: &DynamicSite) -> Option<Vec<Vec<u8>>> {
    let text = |&index: &u16| if let Constant::String(text) = site.constant(index) { Some(text) } else { None };
    let (recipe, mut constants) = (text(site.arguments.first()?)?, site.arguments[1..].iter());
    let (mut literals, mut length) = (vec![Vec::new()], 0);
    for byte in recipe {
        let piece = match *byte {
            ARGUMENT => {
                literals.push(Vec::new());
                continue;
            }
            CONSTANT => text(constants.next()?)?,
            _ => std::slice::from_ref(byte),
        };
        length += piece.len();
        literals.last_mut().filter(|_| length < LONGEST_TEXT)?.extend(piece);
    }
    constants.next().is_none().then_some(literals)
}

/// `None` if this JDK has no such helper.
fn help(out: &mut Assembler, name: &str, descriptor: &str) -> Option<()> {
    let method = HELPER.get().declared_method(name.as_bytes(), descriptor.as_bytes())?;
    let is_usable = method.is_static() && !method.has(access::PRIVATE);
    is_usable.then(|| out.call(op::INVOKESTATIC, HELPER.name.as_bytes(), method.name, method.descriptor))
}

/// The type in which the helpers take a value, and its descriptor.
fn as_taken(value_type: Type) -> (Type, &'static str) {
    match value_type {
        Type::Boolean => (value_type, "Z"),
        Type::Char => (value_type, "C"),
        Type::Byte | Type::Short | Type::Int => (Type::Int, "I"),
        Type::Long => (value_type, "J"),
        _ => (Type::Reference, STRING),
    }
}

fn assemble(signature: &Signature, literals: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (suffix, prefixes) = literals.split_last()?;
    if signature.result != known::STRING.get() || prefixes.len() != signature.parameters.len() {
        return None;
    }
    let (mut out, mut descriptor) = (Assembler::default(), String::from("("));
    let values: Vec<_> = signature.locals(0).collect();
    // Each value that needs it is turned into a string in its own slot, from left to right.
    for &(value_type, slot) in &values {
        let letter = char::from(value_type.letter()).to_string();
        descriptor += if value_type == Type::Reference { OBJECT } else { &letter };
        if as_taken(value_type).0 == Type::Reference {
            out.load(value_type, slot);
            if value_type == Type::Reference {
                help(&mut out, "stringOf", &format!("({OBJECT}){STRING}"))?;
            } else {
                out.call(op::INVOKESTATIC, b"java/lang/String", b"valueOf", format!("({letter}){STRING}").as_bytes());
            }
            out.store(Type::Reference, slot);
        }
    }

    // A long on the stack holds the length, which then counts down, and the encoding.
    help(&mut out, "initialCoder", "()J")?;
    if literals.iter().any(|literal| !literal.is_empty()) {
        out.string(&literals.concat());
        help(&mut out, "mix", &format!("(J{STRING})J"))?;
    }
    for &(value_type, slot) in &values {
        out.load(as_taken(value_type).0, slot);
        help(&mut out, "mix", &format!("(J{})J", as_taken(value_type).1))?;
    }
    let array = descriptor::parameter_slots(signature.descriptor);
    out.op(op::DUP2);
    help(&mut out, "newArray", "(J)[B")?;
    out.store(Type::Reference, array);

    let prepend = |out: &mut Assembler, taken: &str, prefix: &[u8]| {
        if prefix.is_empty() && release::takes_null_prefixes() {
            out.op(op::ACONST_NULL)
        } else {
            out.string(prefix)
        }
        help(out, "prepend", &format!("(J[B{taken}{STRING})J"))
    };
    if !suffix.is_empty() {
        out.load(Type::Reference, array);
        out.string(suffix);
        prepend(&mut out, STRING, b"")?;
    }
    for (&(value_type, slot), prefix) in values.iter().zip(prefixes).rev() {
        out.load(Type::Reference, array);
        out.load(as_taken(value_type).0, slot);
        prepend(&mut out, as_taken(value_type).1, prefix)?;
    }
    out.store(Type::Long, array + 1);
    out.load(Type::Reference, array);
    out.load(Type::Long, array + 1);
    help(&mut out, "newString", &format!("([BJ){STRING}"))?;
    out.give(Type::Reference);
    out.end_method(
        access::STATIC,
        ENTRY,
        [&descriptor, ")", STRING].concat().as_bytes(),
        Room { stack: 6, locals: 3 },
        None,
    );
    out.finish(CONCATENATION_CLASS, [])
}

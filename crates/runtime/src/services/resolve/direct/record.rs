//! A record's `equals`, `hashCode` and `toString`, with the results and the order of calls that the JDK's have.

use super::*;
use crate::model::FieldRef;
use crate::services::objects::boxing::wrapper_of;
use crate::services::objects::lookup::KnownMethod;
use crate::services::objects::strings;
use davit_classfile::access;
use davit_classfile::assemble::{Assembler, Room};
use davit_classfile::bytecode::op;

static SIMPLE_NAME: KnownMethod = KnownMethod::new(&known::CLASS, "getSimpleName", "()Ljava/lang/String;");

const OBJECTS: &[u8] = b"java/util/Objects";
const BUILDER: &[u8] = b"java/lang/StringBuilder";

pub fn link(site: &DynamicSite, signature: Signature) -> Result<Option<Target>> {
    let Some((names, fields)) = components(site) else { return Ok(None) };
    for field in &fields {
        site.source.resolve_type(site.thread, field.descriptor)?;
    }
    let (record, mut out) = (site.host(), Assembler::default());
    let (takes_one, result) = (signature.parameters == [record], signature.result.value_type());
    match site.entry.name {
        b"equals" if signature.parameters == [record, known::OBJECT.get()] && result == Type::Boolean => {
            equals(&mut out, record, &fields)
        }
        b"hashCode" if takes_one && result == Type::Int => hash_code(&mut out, &fields),
        b"toString" if takes_one && signature.result == known::STRING.get() => {
            let name = site.unless_refused(site.thread.call(SIMPLE_NAME.get(), &[record.mirror().into()]))?;
            let Some(name) = name.and_then(|name| name.reference()).map(strings::to_mutf8) else { return Ok(None) };
            // JDK 17 takes the names for a format.
            if name.contains(&b'%') || names.iter().any(|name| name.contains(&b'%')) {
                return Ok(None);
            }
            to_string(&mut out, &name, &names, &fields)
        }
        _ => return Ok(None),
    }
    out.give(result);
    out.end_method(access::PRIVATE | access::STATIC, ENTRY, signature.descriptor, Room::stack(4), Some(FORCE_INLINE));
    let name = site.file_name("Record");
    let Some(file) = out.finish(&name, []) else { return Ok(None) };
    Ok(site.define_nestmate(&name, file)?.map(Target::entry_of))
}

/// The components' names and fields, if those are the site's own class's.
fn components(site: &DynamicSite) -> Option<(Vec<&'static [u8]>, Vec<FieldRef>)> {
    let (&[class, names], getters) = site.arguments.split_first_chunk()?;
    let (record, Constant::String(names)) = (site.host(), site.constant(names)) else { return None };
    let field = |&getter: &u16| {
        let Constant::MethodHandle { kind: GET_FIELD, reference } = site.constant(getter) else { return None };
        let member = Some(site.source.pool().member(reference)).filter(|member| *member.class_name == *record.name)?;
        record.declared_field(member.name, member.descriptor).filter(|field| !field.is_static())
    };
    let is_plain = site.constant(class) == Constant::Class(&record.name)
        && getters.len() <= MOST_SLOTS
        && names.len() < LONGEST_TEXT;
    let names: Vec<_> = names.split(|&byte| byte == b';').filter(|_| !names.is_empty()).collect();
    let is_named = names.len() == getters.len() && !names.contains(&&[][..]);
    Some((names, getters.iter().map(field).collect::<Option<_>>()?)).filter(|_| is_plain && is_named)
}

fn read(out: &mut Assembler, field: FieldRef) {
    out.with_field(op::GETFIELD, &field.holder().name, field.name, field.descriptor);
}

fn equals(out: &mut Assembler, record: ClassRef, fields: &[FieldRef]) {
    out.load(Type::Reference, 0);
    out.load(Type::Reference, 1);
    let is_another = out.jump(op::IF_ACMPNE);
    out.op(op::ICONST_1);
    out.give(Type::Boolean);
    out.land([is_another]);
    out.load(Type::Reference, 1);
    out.with_class(op::INSTANCEOF, &record.name);
    let mut differences = vec![out.jump(op::IFEQ)];
    for field in fields.iter().rev() {
        out.load(Type::Reference, 0);
        read(out, field);
        out.load(Type::Reference, 1);
        out.with_class(op::CHECKCAST, &record.name);
        read(out, field);
        let if_different = match field.value_type {
            Type::Reference => {
                out.call(op::INVOKESTATIC, OBJECTS, b"equals", b"(Ljava/lang/Object;Ljava/lang/Object;)Z");
                op::IFEQ
            }
            Type::Long => {
                out.op(op::LCMP);
                op::IFNE
            }
            Type::Float => {
                out.call(op::INVOKESTATIC, b"java/lang/Float", b"compare", b"(FF)I");
                op::IFNE
            }
            Type::Double => {
                out.call(op::INVOKESTATIC, b"java/lang/Double", b"compare", b"(DD)I");
                op::IFNE
            }
            _ => op::IF_ICMPNE,
        };
        differences.push(out.jump(if_different));
    }
    out.op(op::ICONST_1);
    out.give(Type::Boolean);
    out.land(differences);
    out.op(op::ICONST_0);
}

fn hash_code(out: &mut Assembler, fields: &[FieldRef]) {
    out.op(op::ICONST_0);
    for field in fields {
        out.int(31);
        out.op(op::IMUL);
        out.load(Type::Reference, 0);
        read(out, field);
        match wrapper_of(field.value_type) {
            Some(wrapper) => {
                out.call(op::INVOKESTATIC, &wrapper.name, b"hashCode", &[b"(", field.descriptor, b")I"].concat())
            }
            None => out.call(op::INVOKESTATIC, OBJECTS, b"hashCode", b"(Ljava/lang/Object;)I"),
        }
        out.op(op::IADD);
    }
}

fn to_string(out: &mut Assembler, record: &[u8], names: &[&[u8]], fields: &[FieldRef]) {
    let append = |out: &mut Assembler, taken: &[u8]| {
        out.call(op::INVOKEVIRTUAL, BUILDER, b"append", &[b"(", taken, b")L", BUILDER, b";"].concat());
    };
    let append_text = |out: &mut Assembler, parts: &[&[u8]]| {
        out.string(&parts.concat());
        append(out, b"Ljava/lang/String;");
    };
    out.with_class(op::NEW, BUILDER);
    out.op(op::DUP);
    out.call(op::INVOKESPECIAL, BUILDER, b"<init>", b"()V");
    append_text(out, &[record, b"["]);
    for (position, (name, field)) in names.iter().zip(fields).enumerate() {
        append_text(out, &[if position == 0 { b"" } else { b", " }, name, b"="]);
        out.load(Type::Reference, 0);
        read(out, field);
        let taken = match field.value_type {
            Type::Reference => b"Ljava/lang/Object;",
            Type::Byte | Type::Short => &b"I"[..],
            _ => field.descriptor,
        };
        append(out, taken);
    }
    append_text(out, &[b"]"]);
    out.call(op::INVOKEVIRTUAL, BUILDER, b"toString", b"()Ljava/lang/String;");
}

//! Whether two versions of a method differ only in where their constants lie in the pool.

use crate::bytecode::{self, Instruction};
use crate::{ClassFile, Constant, Method};

/// Dynamic constants may name each other, even in a circle.
const DEEPEST: u32 = 8;

fn is_same_constant(files: [&ClassFile; 2], indexes: [u16; 2], depth: u32) -> bool {
    use Constant::*;
    let is_same = |indexes| depth < DEEPEST && is_same_constant(files, indexes, depth + 1);
    match (files[0].pool.get(indexes[0]), files[1].pool.get(indexes[1])) {
        (Float(one), Float(other)) => one.to_bits() == other.to_bits(),
        (Double(one), Double(other)) => one.to_bits() == other.to_bits(),
        (Field(one), Field(other)) | (Method(one), Method(other)) | (InterfaceMethod(one), InterfaceMethod(other)) => {
            (one.class_name, one.name, one.descriptor) == (other.class_name, other.name, other.descriptor)
        }
        (MethodHandle { kind, reference }, MethodHandle { kind: other_kind, reference: other }) => {
            kind == other_kind && is_same([reference, other])
        }
        (Dynamic(one), Dynamic(other)) | (InvokeDynamic(one), InvokeDynamic(other)) => {
            let [own, others] = [(files[0], one), (files[1], other)].map(|(file, site)| {
                let bootstrap = &file.bootstrap_methods[usize::from(site.bootstrap)];
                [&[bootstrap.handle], &bootstrap.arguments[..]].concat()
            });
            (one.name, one.descriptor, own.len()) == (other.name, other.descriptor, others.len())
                && own.into_iter().zip(others).all(|pair| is_same(pair.into()))
        }
        (one, other) => one == other,
    }
}

/// The instruction with 0 for its index in the pool, and that index.
fn split(mut instruction: Instruction) -> (Instruction, u16) {
    use Instruction::*;
    let index = match &mut instruction {
        Ldc(index) | GetStatic(index) | PutStatic(index) | GetField(index) | PutField(index) => std::mem::take(index),
        Invoke(_, index) | InvokeDynamic(index) | CheckCast(index) | InstanceOf(index) => std::mem::take(index),
        New(index) | NewReferenceArray(index) | NewMultiArray(index, _) => std::mem::take(index),
        _ => 0,
    };
    (instruction, index)
}

pub fn is_equivalent<'a>(files: [&ClassFile<'a>; 2], methods: [&Method<'a>; 2]) -> bool {
    let [Some(one), Some(other)] = [0, 1].map(|side| methods[side].code(&files[side].pool)) else { return true };
    let mut pairs = bytecode::instructions(&one.bytes).zip(bytecode::instructions(&other.bytes));
    (one.bytes.len(), one.max_locals) == (other.bytes.len(), other.max_locals)
        && pairs.all(|((bci, one), (other_bci, other))| {
            let ((one, index), (other, other_index)) = (split(one), split(other));
            bci == other_bci && one == other && is_same_constant(files, [index, other_index], 0)
        })
}

//! Inlining subroutines keeps a method's meaning.

use davit_classfile::bytecode::op::*;
use davit_classfile::bytecode::{self, Condition, Instruction};
use davit_classfile::{ClassFile, Code};

use crate::builder::OneMethod;
use crate::mutation::mutate;
use crate::pipeline::{UNTRUSTED, load};

/// Runs the few instructions that these tests use, and lists where in the file's code it has been.
fn run(code: &Code, argument: i32) -> (i32, Vec<u16>) {
    let (mut locals, mut stack, mut path, mut bci) = ([argument, 0, 0, 0], Vec::new(), Vec::new(), 0);
    loop {
        path.push(code.original_bci(bci));
        let (instruction, next) = bytecode::decode(&code.bytes, bci.into()).unwrap();
        let here = std::mem::replace(&mut bci, next as u16);
        match instruction {
            Instruction::Nop => {}
            Instruction::Null => stack.push(0),
            Instruction::Load(_, slot) => stack.push(locals[usize::from(slot)]),
            Instruction::Store(_, slot) => locals[usize::from(slot)] = stack.pop().unwrap(),
            Instruction::Increment(slot, step) => locals[usize::from(slot)] += i32::from(step),
            Instruction::If(condition @ (Condition::Eq | Condition::Ne), target) => {
                bci = if (stack.pop() == Some(0)) == (condition == Condition::Eq) { target } else { bci };
            }
            Instruction::Switch(switch) => {
                let key = stack.pop().unwrap();
                bci = switch.cases().find(|case| case.0 == key).map_or(switch.default(), |case| case.1);
            }
            Instruction::Goto(target) => bci = target,
            Instruction::Jsr(target) => stack.push(std::mem::replace(&mut bci, target).into()),
            Instruction::Ret(slot) => bci = locals[usize::from(slot)] as u16,
            Instruction::Throw => {
                stack = vec![0];
                bci = code.handlers.iter().find(|row| row.covers(here)).unwrap().handler;
            }
            Instruction::Return(_) => {
                // Jumps that inlining adds belong to the instruction before them.
                path.dedup();
                return (stack.pop().unwrap(), path);
            }
            other => panic!("{other:?}"),
        }
    }
}

fn assert_same_meaning(class: &OneMethod) {
    let bytes = class.bytes();
    assert_eq!(load(&bytes), Ok(()));
    let ClassFile { pool, methods, .. } = ClassFile::parse(&bytes, &UNTRUSTED).unwrap();
    let code = methods[0].code(&pool).unwrap();
    let inlined = code.clone().without_subroutines(&pool, &methods[0]).unwrap();
    (-4..4).for_each(|argument| assert_eq!(run(&inlined, argument), run(&code, argument)));
}

#[test]
fn subroutines_nest_and_are_left_in_every_way() {
    #[rustfmt::skip]
    let code = [
        JSR, 0, 8, JSR, 0, 5, ILOAD_0, IRETURN,
        /* 8, outer */ ASTORE_1, JSR, 0, 8, JSR, 0, 5, RET, 1,
        /* 17, inner */ ASTORE_2, IINC, 0, 1, ILOAD_0,
        /* 22 */ TABLESWITCH, 0, 0, 0, 0, 26, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0, 0, 28, 0, 0, 0, 30, 255, 255, 255, 234,
        /* 48 */ RET, 2, RET, 1, ACONST_NULL, ATHROW,
        /* 54, handler */ ASTORE_3, IINC, 0, 100, RET, 1,
    ];
    let class = OneMethod { handlers: vec![[17, 54, 54]], ..OneMethod::new(49, &code) };
    assert_same_meaning(&class);
    assert!(mutate(&class.bytes(), 30_000) > 1_000);
}

#[test]
fn branches_grow_when_copies_are_far_apart() {
    let calls = [JSR, 0, 11, JSR, 0, 8, JSR, 0, 5, ILOAD_0, IRETURN];
    let leave_if_zero = [ASTORE_1, IINC, 0, 1, ILOAD_0, IFEQ, 255, 249];
    assert_same_meaning(&OneMethod::new(49, &[&calls[..], &leave_if_zero, &[NOP; 20_000], &[RET, 1]].concat()));
}

#[test]
fn misused_return_addresses_are_refused() {
    let cases: [(&[u8], &str); 4] = [
        (&[RET, 0], "Register 0 does not contain return address"),
        (&[JSR, 0, 5, RET, 1, ASTORE_1, RET, 1], "Register 1 does not contain return address"),
        (&[JSR, 0, 3, ASTORE_1, ALOAD_1, ATHROW], "Bad local variable type"),
        (&[JSR, 0, 5, ILOAD_0, IRETURN, ASTORE_1, JSR, 255, 255, RET, 1], "Recursive call to jsr entry"),
    ];
    for (code, message) in cases {
        assert_eq!(load(&OneMethod::new(49, code).bytes()).unwrap_err(), message);
    }
}

//! Rules that keep generated code safe, each broken once.

use davit_classfile::bytecode::op::*;

use crate::builder::{CLASS_OBJECT, CLASS_X, OBJECT_INIT, OneMethod};
use crate::pipeline::load;

#[test]
fn both_verifiers_refuse_ill_typed_code() {
    const BAD_OPERAND: &str = "Bad type on operand stack";
    let cases: &[(&[u8], &str)] = &[
        (&[POP], "Operand stack underflow"),
        (&[LCONST_0, DUP2, DUP2], "Operand stack overflow"),
        (&[LCONST_0, ICONST_0, SWAP], BAD_OPERAND),
        (&[ICONST_0, MONITORENTER], BAD_OPERAND),
        (&[ALOAD_0], "Bad local variable type"),
        (&[LCONST_0, LSTORE_1, ICONST_0, ISTORE_2, LLOAD_1], "Bad local variable type"),
        (&[LCONST_0, LSTORE_3], "Local variable table overflow"),
        (&[ICONST_1, NEWARRAY, 10, ICONST_0, AALOAD], "Bad type on operand stack in aaload"),
        (&[NEW, 0, CLASS_X, CHECKCAST, 0, CLASS_X], BAD_OPERAND),
        (&[NEW, 0, CLASS_X, INVOKESPECIAL, 0, OBJECT_INIT], "Call to wrong <init> method"),
        (&[ACONST_NULL, INVOKEVIRTUAL, 0, OBJECT_INIT], "Illegal call to internal method"),
        (&[GETSTATIC, 0, CLASS_X], "Illegal type at constant pool entry 2 in class X"),
        (&[FCONST_0, FRETURN], "Bad return type"),
    ];
    for (code, message) in cases {
        for major in [49, 61] {
            let class = OneMethod::new(major, &[code, &[ILOAD_0, IRETURN][..]].concat());
            assert_eq!(load(&class.bytes()), Err(message.to_string()));
        }
    }
}

#[test]
fn only_version_50_falls_back_on_inference() {
    let frameless = |major| load(&OneMethod::new(major, &[GOTO, 0, 3, ILOAD_0, IRETURN]).bytes());
    assert_eq!(frameless(50), Ok(()));
    assert_eq!(frameless(51).unwrap_err(), "Expecting a stackmap frame at branch target 3");
}

#[test]
fn a_handler_cannot_retry_a_constructor() {
    let initialise = [ALOAD_1, INVOKESPECIAL, 0, OBJECT_INIT, ILOAD_0, IRETURN];
    let code = [&[NEW, 0, CLASS_OBJECT, ASTORE_1][..], &initialise, &initialise].concat();
    let handler_frame = vec![255, 0, 10, 0, 2, 1, 8, 0, 0, 0, 1, 7, 0, CLASS_OBJECT];
    let class = OneMethod { handlers: vec![[4, 8, 10]], frames: vec![handler_frame], ..OneMethod::new(61, &code) };
    assert_eq!(load(&class.bytes()).unwrap_err(), "Stack map does not match the one at exception handler 10");
    assert_eq!(load(&OneMethod { major: 49, ..class }.bytes()).unwrap_err(), "Bad local variable type");
}

#[test]
fn format_errors_name_the_class() {
    let valid = OneMethod::new(61, &[ILOAD_0, IRETURN]);
    for (class, message) in [
        (OneMethod { max_locals: 0, ..valid.clone() }, "Arguments can't fit into locals in class file X"),
        (OneMethod { code: Vec::new(), ..valid.clone() }, "Invalid method Code length 0 in class file X"),
        (OneMethod { handlers: vec![[1, 1, 0]], ..valid.clone() }, "Illegal exception table range in class file X"),
        (OneMethod { descriptor: "(V)I", ..valid.clone() }, r#"Method "f" in class X has illegal signature "(V)I""#),
    ] {
        assert_eq!(load(&class.bytes()).unwrap_err(), message);
    }
}

//! What the collector is told about frames.

use davit_classfile::bytecode::op::*;
use davit_classfile::flow::{Flow, State};
use davit_classfile::{ClassFile, Code, Kind, Pool};

use crate::builder::OneMethod;
use crate::pipeline::{UNTRUSTED, load};

const INT: Option<Kind> = Some(Kind::Int);
const REFERENCE: Option<Kind> = Some(Kind::Reference);

fn state_at(class: &OneMethod, bci: u16) -> State {
    let bytes = class.bytes();
    assert_eq!(load(&bytes), Ok(()));
    let ClassFile { pool, methods, .. } = ClassFile::parse(&bytes, &UNTRUSTED).unwrap();
    let code = methods[0].code(&pool).unwrap();
    Flow::analyse(&code, &pool).state_at(&code, &pool, bci)
}

#[test]
fn a_local_is_live_from_its_store_to_its_last_load() {
    let class = OneMethod {
        max_stack: 5,
        ..OneMethod::new(61, &[ACONST_NULL, ASTORE_1, LCONST_0, ALOAD_1, DUP_X2, ILOAD_0, IRETURN])
    };
    assert_eq!(state_at(&class, 1).locals, [INT, None, None, None]);
    assert_eq!(state_at(&class, 2).locals, [INT, REFERENCE, None, None]);
    let stack = vec![REFERENCE, Some(Kind::Long), None, REFERENCE];
    assert_eq!(state_at(&class, 5), State { locals: vec![INT, None, None, None], stack });
}

#[test]
fn a_handler_keeps_locals_alive() {
    let code = [ACONST_NULL, ASTORE_1, NOP, ICONST_0, IRETURN, ALOAD_1, ATHROW];
    let class = OneMethod { handlers: vec![[2, 4, 5]], ..OneMethod::new(49, &code) };
    assert_eq!(
        [1, 2, 3, 4, 5].map(|bci| state_at(&class, bci).locals[1]),
        [None, REFERENCE, REFERENCE, None, REFERENCE]
    );
}

#[test]
fn a_stack_slot_that_paths_disagree_on_is_no_root() {
    let code = [ACONST_NULL, ILOAD_0, IFEQ, 0, 5, POP, ICONST_1, ILOAD_0, IRETURN];
    let top_on_stack = vec![64 + 7, 0];
    let class = OneMethod { frames: vec![top_on_stack], ..OneMethod::new(61, &code) };
    assert_eq!(state_at(&class, 8).stack, [None, INT]);
}

#[test]
fn a_method_beyond_the_budget_gets_the_same_answers() {
    const VARIABLES: u16 = 1500;
    let wide = |opcode: u8, slot: u16| [WIDE, opcode, (slot >> 8) as u8, slot as u8];
    let stores: Vec<u8> = (1..VARIABLES).flat_map(|slot| [&[ACONST_NULL][..], &wide(ASTORE, slot)].concat()).collect();
    let loads: Vec<u8> = (1..VARIABLES).flat_map(|slot| [&wide(ALOAD, slot)[..], &[POP]].concat()).collect();
    let outcomes = [10, 8000].map(|blocks| {
        let bytes = [&stores[..], &[GOTO, 0, 3].repeat(blocks), &loads, &[ILOAD_0, IRETURN]].concat();
        let (code, pool) = (Code::new(1, VARIABLES, bytes, Vec::new()), Pool::default());
        let flow = Flow::analyse(&code, &pool);
        (flow.is_within_budget(), flow.state_at(&code, &pool, (stores.len() + 3 * blocks + 5) as u16).locals)
    });
    let live = [&[INT, None][..], &[REFERENCE; VARIABLES as usize - 2]].concat();
    assert_eq!(outcomes, [(true, live.clone()), (false, live)]);
}

//! Files at the format's limits are accepted or refused promptly.

use std::time::{Duration, Instant};

use davit_classfile::bytecode::op::*;

use crate::builder::{CLASS_OBJECT, OneMethod};
use crate::pipeline::load;

const END: [u8; 2] = [ILOAD_0, IRETURN];

fn largest(major: u16, parts: &[&[u8]]) -> OneMethod {
    OneMethod { max_stack: u16::MAX, max_locals: u16::MAX, ..OneMethod::new(major, &parts.concat()) }
}

fn wide(opcode: u8, slot: u16) -> [u8; 4] {
    [WIDE, opcode, (slot >> 8) as u8, slot as u8]
}

/// The limit allows for a debug build on a busy machine. Unbounded work would take minutes.
fn load_promptly(class: &OneMethod) -> Result<(), String> {
    let start = Instant::now();
    let outcome = load(&class.bytes());
    assert!(start.elapsed() < Duration::from_secs(10), "{:?}", start.elapsed());
    outcome
}

#[test]
fn a_long_method_with_all_locals_is_accepted() {
    let branches = [ILOAD_0, IFEQ, 0, 3].repeat(16_000);
    let mut class = largest(61, &[&[ICONST_0], &wide(ISTORE, 65_534), &branches, &END]);
    class.frames = [vec![vec![9]], vec![vec![3]; 15_999]].concat();
    assert_eq!(load_promptly(&class), Ok(()));
    _ = load_promptly(&OneMethod { major: 49, ..class });
}

#[test]
fn many_variables_live_across_backward_jumps() {
    let slots = 1..3_000;
    let stores: Vec<u8> = slots.clone().flat_map(|slot| [&[ICONST_0][..], &wide(ISTORE, slot)].concat()).collect();
    let loads: Vec<u8> = slots.flat_map(|slot| [&wide(ILOAD, slot)[..], &[POP]].concat()).collect();
    let chain = [ILOAD_0, IFEQ, 255, 251].repeat(2_000);
    _ = load_promptly(&largest(49, &[&stores, &loads, &[NOP; 4], &chain, &END]));
}

#[test]
fn a_deep_stack_under_many_branches() {
    _ = load_promptly(&largest(49, &[&[ICONST_0; 30_000], &[GOTO, 0, 3].repeat(11_000), &END]));
}

#[test]
fn a_full_exception_table() {
    for major in [49, 61] {
        let mut class = largest(major, &[&[ICONST_0, ISTORE_1, FCONST_0, FSTORE_1].repeat(16_000), &END, &[ATHROW]]);
        class.frames = vec![vec![247, 0xfa, 0x02, 7, 0, CLASS_OBJECT]];
        for length in [1, 1_000, 32_000] {
            class.handlers = (0..u16::MAX).map(|row| [row / 4, row / 4 + length, 64_002]).collect();
            _ = load_promptly(&class);
        }
    }
}

#[test]
fn frames_that_each_copy_all_locals() {
    let mut class = largest(61, &[&[NOP; 65_000], &END]);
    class.frames = vec![[&[255, 0, 0, 0xff, 0x00, 1][..], &[0; 0xfeff], &[0, 0]].concat()];
    class.frames.extend([vec![250, 0, 0], vec![252, 0, 0, 0]].into_iter().cycle().take(60_000));
    assert_eq!(load_promptly(&class).unwrap_err(), "Method is too complex to analyse");
}

#[test]
fn subroutines_that_double_at_each_level() {
    let levels: Vec<u8> = (1..60).flat_map(|slot| [ASTORE, slot, JSR, 0, 8, JSR, 0, 5, RET, slot]).collect();
    let class = largest(49, &[&[JSR, 0, 5], &END, &levels, &[ASTORE, 60, RET, 60]]);
    assert!(load_promptly(&class).unwrap_err().starts_with("Method is too"));
}

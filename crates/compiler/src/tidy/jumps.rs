//! Sends jumps straight to where they end up, and removes those that the layout makes needless.

use super::Program;
use super::line::Flow;

/// Jumps may form a circle.
const LONGEST_CHAIN: usize = 8;

/// This also counts each line's entries.
pub fn shorten(program: &mut Program) {
    for index in 0..program.lines.len() {
        match program.lines[index].flow {
            Flow::Jump(target) => program.lines[index].flow = Flow::Jump(destination(program, target)),
            Flow::Branch(target) => program.lines[index].flow = Flow::Branch(destination(program, target)),
            _ => {}
        }
    }
    count_entries(program);
    let mut is_reached = true;
    for index in 0..program.lines.len() {
        is_reached |= program.lines[index].entries > 0;
        if let (Flow::Jump(target), false) = (program.lines[index].flow, is_reached) {
            remove(program, index, target);
        }
        is_reached &= program.lines[index].falls_through();
    }
    for index in (0..program.lines.len()).rev() {
        match program.lines[index].flow {
            Flow::Jump(target) if first_from(program, target) == first_from(program, index as u32 + 1) => {
                remove(program, index, target)
            }
            Flow::Branch(target) => invert(program, index, target),
            _ => {}
        }
    }
}

fn remove(program: &mut Program, jump: usize, target: u32) {
    program.lines[jump].blank();
    program.lines[target as usize].entries -= 1;
}

fn count_entries(program: &mut Program) {
    let targets: Vec<_> = program.lines.iter().flat_map(|line| program.targets(line)).collect();
    program.lines.iter_mut().for_each(|line| line.entries = 0);
    targets.into_iter().for_each(|target| program.lines[target as usize].entries += 1);
}

fn first_from(program: &Program, index: u32) -> u32 {
    index + program.lines[index as usize..].iter().take_while(|line| line.is_gone()).count() as u32
}

fn destination(program: &Program, mut target: u32) -> u32 {
    for _ in 0..LONGEST_CHAIN {
        target = first_from(program, target);
        let line = &program.lines[target as usize];
        let (Flow::Jump(next), None) = (line.flow, line.detour) else { return target };
        target = next;
    }
    first_from(program, target)
}

/// Swaps a branch with the jump after it, if the branch only skips that, or if the jump closes a loop.
fn invert(program: &mut Program, index: usize, target: u32) {
    let Some(next) = program.successor(index) else { return };
    let (Flow::Jump(other), None) = (program.lines[next].flow, program.lines[next].detour) else { return };
    let closes_loop = (other as usize) < index && target as usize > index;
    let only_skips = first_from(program, target) == first_from(program, next as u32 + 1);
    if closes_loop || only_skips {
        program.lines[index].instruction.negate_condition_code();
        (program.lines[index].flow, program.lines[next].flow) = (Flow::Branch(other), Flow::Jump(target));
    }
    if only_skips {
        remove(program, next, target);
    }
}

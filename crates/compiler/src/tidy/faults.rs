//! Lets an access make the null check before it, by faulting.
//!
//! An instruction that faults has done nothing, so the thread can go on where the branch would have led, provided that
//! the lines in between have changed nothing that is needed there. A fault is slow, so this is only for a branch to an
//! exit, or to a trap.

use super::Program;
use super::line::{Detour, FLAGS, Flow, Unknown, set_of};
use davit_abi::space::NULL_PAGE_LIMIT;
use iced_x86::{Code, Mnemonic, Register};

/// In lines, between the branch and the access.
const FURTHEST: usize = 6;

pub fn fold_null_checks(program: &mut Program) {
    for test in 0..program.lines.len() {
        if let Some((branch, target, access)) = null_check_at(program, test) {
            program.lines[test].blank();
            program.lines[branch].blank();
            program.lines[access].detour = Some(Detour { target, is_patched: false });
            let needed = program.lines[target as usize].live;
            program.lines[branch..=access].iter_mut().for_each(|line| line.live |= needed);
        }
    }
}

fn null_check_at(program: &Program, test: usize) -> Option<(usize, u32, usize)> {
    let (lines, object) = (&program.lines, program.lines[test].register(0));
    if lines[test].instruction.code() != Code::Test_rm64_r64 || lines[test].register(1) != object {
        return None;
    }
    let following =
        |index| std::iter::successors(program.successor(index), |&index| program.successor(index)).take(FURTHEST);
    // Cranelift's allocator may put moves before a branch.
    let is_move = |index: usize| {
        lines[index].flow == Flow::Next
            && (lines[index].uses | lines[index].defines) & FLAGS == 0
            && lines[index].defines & set_of(object) == 0
    };
    let branch = following(test).find(|&index| !is_move(index))?;
    let (Flow::Branch(target), Code::Je_rel32_64, None) =
        (lines[branch].flow, lines[branch].instruction.code(), lines[branch].detour)
    else {
        return None;
    };
    if program.live_after(branch) & FLAGS != 0 || !gives_up(program, target) {
        return None;
    }
    let needed = lines[target as usize].live | set_of(object);
    for (index, line) in following(branch).map(|index| (index, &lines[index])) {
        if line.flow != Flow::Next || line.detour.is_some() {
            break;
        }
        if line.accesses_memory()
            && [(object, Register::None), (Register::None, object)]
                .contains(&(line.instruction.memory_base(), line.instruction.memory_index()))
            && line.unknown == Unknown::Nothing
            && (0..NULL_PAGE_LIMIT as i64).contains(&line.displacement())
        {
            return Some((branch, target, index));
        }
        if !line.is_pure || line.defines & needed != 0 {
            break;
        }
    }
    None
}

/// Whether the code here leads straight to an exit or a trap.
fn gives_up(program: &Program, start: u32) -> bool {
    let (mut index, mut has_jumped) = (start as usize, false);
    loop {
        match program.lines[index].flow {
            Flow::Next => index += 1,
            Flow::Jump(target) if !has_jumped => (index, has_jumped) = (target as usize, true),
            Flow::Call { is_exit, .. } => return is_exit,
            _ => return index == start as usize && program.lines[index].instruction.mnemonic() == Mnemonic::Ud2,
        }
    }
}

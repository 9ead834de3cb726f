//! Puts the code that seldom runs after the rest, and before the cold, so that the usual way takes no jump.
//!
//! Cranelift knows only two temperatures, and would mix such code with the exits.

use super::line::{Flow, Line};
use super::{Heat, Program};
use iced_x86::{Code, Instruction};
use std::ops::Range;

/// `heat_at` takes an offset in Cranelift's code. Moves that its allocator has added have no heat of their own.
pub fn arrange(program: &mut Program, mut heat_at: impl FnMut(u32) -> Option<Heat>) {
    let mut runs: Vec<(Heat, Range<usize>)> = Vec::new();
    let mut start = 0;
    for (index, line) in program.lines.iter().enumerate() {
        let ends_block = !matches!(line.flow, Flow::Next | Flow::Call { .. })
            || program.lines.get(index + 1).is_none_or(|next| next.entries > 0);
        if !ends_block {
            continue;
        }
        let heat =
            program.lines[start..=index].iter().filter(|line| !line.is_gone()).find_map(|line| heat_at(line.origin));
        match runs.last_mut() {
            Some((last, run)) if heat.is_none_or(|heat| heat == *last) => run.end = index + 1,
            // The prologue comes first.
            None => runs.push((Heat::Hot, 0..index + 1)),
            _ => runs.extend(heat.map(|heat| (heat, start..index + 1))),
        }
        start = index + 1;
    }
    if runs.is_sorted_by_key(|run| run.0) {
        return;
    }
    runs.sort_by_key(|run| run.0);
    let (mut lines, mut places) = (Vec::with_capacity(program.lines.len() + runs.len()), vec![0; program.lines.len()]);
    for (_, run) in runs {
        for index in run.clone() {
            places[index] = lines.len() as u32;
            lines.push(program.lines[index].clone());
        }
        if program.lines[run.end - 1].falls_through() && run.end < places.len() {
            lines.push(Line { flow: Flow::Jump(run.end as u32), ..Line::added(Instruction::with(Code::Jmp_rel32_64)) });
        }
    }
    program.lines = lines;
    program.retarget(&places);
}

//! Finds which registers are needed at each line, and removes the lines that define none of those.

use super::Program;
use super::line::{Flow, Registers};

pub fn remove_dead(program: &mut Program) {
    while sweep(program) {}
    for index in 0..program.lines.len() {
        if program.lines[index].is_pure && program.lines[index].defines & program.live_after(index) == 0 {
            program.lines[index].blank();
        }
    }
}

/// Gives whether a line that others jump back to has come to need more.
fn sweep(program: &mut Program) -> bool {
    let mut is_looped_to = vec![false; program.lines.len()];
    let (mut has_grown, mut following) = (false, 0);
    for index in (0..program.lines.len()).rev() {
        let line = &program.lines[index];
        let mut live_at = |target: u32| {
            is_looped_to[target as usize] = true;
            program.lines[target as usize].live
        };
        let after = match line.flow {
            Flow::Next => following,
            Flow::Branch(target) => following | live_at(target),
            Flow::Jump(target) => live_at(target),
            Flow::Call { pad, .. } => following | pad.map_or(0, &mut live_at),
            Flow::Table { .. } => program.targets(line).fold(0, |live, target| live | live_at(target)),
            Flow::Stop => 0,
        };
        let is_dead = line.is_pure && line.defines & after == 0;
        following = if is_dead { after } else { after & !line.defines | line.uses };
        following |= line.detour.map_or(0, |detour| live_at(detour.target));
        has_grown |= is_looped_to[index] && following != line.live;
        program.lines[index].live = following;
    }
    has_grown
}

impl Program {
    /// For a line that falls through. What a branch needs at its target counts too.
    pub(super) fn live_after(&self, index: usize) -> Registers {
        let elsewhere =
            if let Flow::Branch(target) = self.lines[index].flow { self.lines[target as usize].live } else { 0 };
        self.lines[index + 1].live | elsewhere
    }
}

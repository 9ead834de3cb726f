//! Tidies the x86-64 code that Cranelift has made, where no input could have made it do better.
//!
//! The code is decoded to a list of lines. A line's index serves as its label, so passes blank lines and
//! do not remove them. None changes what memory, or a register that is still needed, holds at a call or a jump.

mod barriers;
mod compressed;
mod decode;
mod encode;
mod faults;
mod forms;
mod fusion;
mod jumps;
mod layout;
mod line;
mod liveness;
mod propagation;
mod widening;

pub use encode::Tidied;
pub use line::Barrier;

use line::Line;
use std::ops::Range;

/// What the bytes do not say.
pub struct Annotations<'a> {
    pub code: &'a [u8],
    /// rbp minus rsp.
    pub frame_size: u32,
    /// Where each `lea` of a symbol has its displacement, and the symbol's number. In order, as the others are.
    pub symbols: Vec<(u32, u32)>,
    pub calls: Vec<Call>,
    /// The offset of each load on which an invalidation point or a poll branches, and whether it is a poll.
    pub invalidations: Vec<(u32, bool)>,
    /// The offset of each load of a header that stands for a barrier.
    pub barriers: Vec<(u32, Barrier)>,
    /// For the offset of a jump through a table, how many entries that has.
    pub table_length: &'a dyn Fn(u32) -> usize,
    /// It has vectors, and the processor has AVX2.
    pub may_widen_vectors: bool,
    /// Where each stretch of code starts and ends, if any is lukewarm.
    pub heats: Vec<(Range<u32>, Heat)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, strum::VariantArray)]
pub enum Heat {
    #[default]
    Hot,
    Lukewarm,
    Cold,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub return_offset: u32,
    pub integer_arguments: usize,
    pub preserves_registers: bool,
    /// It leaves for the interpreter, which the code is compiled again for if it keeps doing so.
    pub is_exit: bool,
    /// Where an exception lands.
    pub pad: Option<u32>,
}

/// A method's code.
struct Program {
    lines: Vec<Line>,
    /// The entries of all its jump tables.
    tables: Vec<u32>,
    /// Where the constants that follow the instructions lay.
    pool: Range<u32>,
}

pub fn tidy(annotations: &Annotations, aligns_loops: bool, listing: Option<&mut String>) -> Tidied {
    let mut effects = line::Effects::default();
    let mut program = decode::decode(annotations, &mut effects);
    jumps::shorten(&mut program);
    propagation::propagate(&mut program, &mut effects);
    liveness::remove_dead(&mut program);
    compressed::skip_decoding(&mut program);
    faults::fold_null_checks(&mut program);
    fusion::fuse(&mut program, &mut effects);
    jumps::shorten(&mut program);
    if annotations.may_widen_vectors {
        widening::widen_loops(&mut program);
    }
    forms::shorten(&mut program, annotations.frame_size);
    if !annotations.heats.is_empty() {
        layout::arrange(&mut program, |offset| {
            let (stretch, heat) =
                annotations.heats.get(annotations.heats.partition_point(|(stretch, _)| stretch.end <= offset))?;
            stretch.contains(&offset).then_some(*heat)
        });
        jumps::shorten(&mut program);
    }
    if !annotations.barriers.is_empty() {
        barriers::expand(&mut program);
    }
    encode::encode(&program, annotations.code, aligns_loops, listing)
}

impl Program {
    /// Where control may go from a line, other than on to the next.
    fn targets<'a>(&'a self, line: &Line) -> impl Iterator<Item = u32> + use<'a> {
        let (single, table) = match line.flow {
            line::Flow::Jump(target) | line::Flow::Branch(target) => (Some(target), 0..0),
            line::Flow::Call { pad, .. } => (pad, 0..0),
            line::Flow::Table { first, end } => (None, first as usize..end as usize),
            line::Flow::Next | line::Flow::Stop => (None, 0..0),
        };
        single.into_iter().chain(line.detour.map(|detour| detour.target)).chain(self.tables[table].iter().copied())
    }

    /// Replaces each target by what the table has for it.
    fn retarget(&mut self, table: &[u32]) {
        let replace = |target: &mut u32| *target = table[*target as usize];
        for line in &mut self.lines {
            if let line::Flow::Jump(target) | line::Flow::Branch(target) | line::Flow::Call { pad: Some(target), .. } =
                &mut line.flow
            {
                replace(target);
            }
            line.detour.iter_mut().for_each(|detour| replace(&mut detour.target));
        }
        self.tables.iter_mut().for_each(replace);
    }

    /// Puts lines where only falling through from the line before leads to them.
    fn insert(&mut self, position: usize, lines: Vec<Line>) {
        let moved =
            (0..self.lines.len()).map(|index| (if index < position { index } else { index + lines.len() }) as u32);
        self.retarget(&Vec::from_iter(moved));
        self.lines.splice(position..position, lines);
    }

    /// The next line that does anything, unless control can come between the two from elsewhere.
    fn successor(&self, index: usize) -> Option<usize> {
        let mut rest = self.lines.iter().enumerate().skip(index + 1).take_while(|(_, line)| line.entries == 0);
        rest.find(|(_, line)| !line.is_gone()).map(|(index, _)| index)
    }
}

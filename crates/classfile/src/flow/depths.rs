//! Reachability and operand-stack depth, in one visit to each instruction.

use crate::bytecode::Instruction;
use crate::{Code, Handler, Pool, bytecode};
use std::sync::LazyLock;

#[derive(Clone, Debug)]
pub struct Depths {
    /// One for each byte of code, and one for its end.
    points: Vec<Point>,
    /// A `monitorenter` or `monitorexit` is reachable.
    pub has_monitors: bool,
}

#[derive(Clone, Copy, Debug, Default)]
struct Point {
    depth: u16,
    popped: u16,
    pushed: u8,
    is_reached: bool,
    is_target: bool,
    is_backward_target: bool,
}

impl Depths {
    /// Slots on the stack before the instruction at `bci`; `None` if no reachable instruction starts there.
    #[inline]
    pub fn at(&self, bci: u16) -> Option<u16> {
        self.points.get(usize::from(bci)).filter(|point| point.is_reached).map(|point| point.depth)
    }

    /// The slots that the reachable instruction at `bci` pops, and pushes.
    #[inline]
    pub fn effect_at(&self, bci: u16) -> (u16, u16) {
        let point = self.points[usize::from(bci)];
        (point.popped, point.pushed.into())
    }

    /// Whether a branch or a handler leads to `bci`, or a handler's range starts or ends there.
    #[inline]
    pub fn is_target(&self, bci: u16) -> bool {
        self.points.get(usize::from(bci)).is_some_and(|point| point.is_target)
    }

    /// Whether a branch at or after `bci` leads to it.
    #[inline]
    pub fn is_backward_target(&self, bci: u16) -> bool {
        self.points.get(usize::from(bci)).is_some_and(|point| point.is_backward_target)
    }
}

/// An instruction whose opcode says all that matters here. Most are, and a table spares them mispredicted dispatches.
#[derive(Clone, Copy)]
struct Plain {
    length: u8,
    popped: u8,
    pushed: u8,
}

static PLAIN: LazyLock<[Option<Plain>; 256]> = LazyLock::new(|| {
    std::array::from_fn(|opcode| {
        use Instruction::*;
        let bytes = [opcode as u8, 0, 0];
        let (instruction, length) = bytecode::decode(&bytes, 0)?;
        let mut is_plain = instruction.falls_through();
        instruction.for_each_target(|_| is_plain = false);
        is_plain &= !matches!(instruction, Ldc(_) | GetStatic(_) | PutStatic(_) | GetField(_) | PutField(_));
        is_plain &= !matches!(instruction, Invoke(..) | MonitorEnter | MonitorExit);
        let (popped, pushed) = instruction.stack_effect(&Pool::default());
        is_plain.then_some(Plain { length: length as u8, popped: popped as u8, pushed: pushed as u8 })
    })
});

pub fn stack_depths(code: &Code, pool: &Pool) -> Depths {
    let mut points = vec![Point::default(); code.bytes.len() + 1];
    for bci in code.handlers.iter().flat_map(|row| [row.start, row.end, row.handler]) {
        if let Some(point) = points.get_mut(usize::from(bci)) {
            point.is_target = true;
        }
    }
    let mut unreached_handlers = UnreachedHandlers::new(&code.handlers);
    let mut pending = smallvec::SmallVec::<[(u16, u16); 16]>::new();
    pending.push((0, 0));
    let (mut has_monitors, plain) = (false, &*PLAIN);
    while let Some((start, mut depth)) = pending.pop() {
        let mut bci = usize::from(start);
        while let Some(&opcode) = code.bytes.get(bci).filter(|_| !points[bci].is_reached) {
            if let Some(Plain { length, popped, pushed }) = plain[usize::from(opcode)]
                && bci + usize::from(length) <= code.bytes.len()
            {
                points[bci] = Point { depth, popped: popped.into(), pushed, is_reached: true, ..points[bci] };
                depth = depth.saturating_sub(popped.into()).saturating_add(pushed.into());
                bci += usize::from(length);
                continue;
            }
            let Some((instruction, next)) = bytecode::decode(&code.bytes, bci) else { break };
            let (popped, pushed) = instruction.stack_effect(pool);
            points[bci] = Point { depth, popped, pushed: pushed as u8, is_reached: true, ..points[bci] };
            depth = depth.saturating_sub(popped).saturating_add(pushed);
            instruction.for_each_target(|target| {
                points[usize::from(target)].is_target = true;
                points[usize::from(target)].is_backward_target |= usize::from(target) <= bci;
                pending.push((target, depth));
            });
            has_monitors |= matches!(instruction, Instruction::MonitorEnter | Instruction::MonitorExit);
            bci = next;
            if !instruction.falls_through() {
                break;
            }
        }
        unreached_handlers.take_covering(start, bci as u16, |handler| pending.push((handler, 1)));
    }
    Depths { points, has_monitors }
}

/// Handlers that cover no instruction reached so far, by stretch of code, so that a huge table is not searched
/// from end to end for every branch.
struct UnreachedHandlers<'h> {
    table: &'h [Handler],
    stretches: Vec<Vec<u16>>,
}

impl<'h> UnreachedHandlers<'h> {
    fn stretches_of(start: u16, end: u16) -> std::ops::Range<usize> {
        const STRETCH: usize = 256;
        if start < end { usize::from(start) / STRETCH..usize::from(end).div_ceil(STRETCH) } else { 0..0 }
    }

    fn new(table: &'h [Handler]) -> Self {
        let mut stretches: Vec<Vec<u16>> = Vec::new();
        for (index, row) in table.iter().enumerate() {
            let covered = Self::stretches_of(row.start, row.end);
            stretches.resize_with(stretches.len().max(covered.end), Vec::new);
            stretches[covered].iter_mut().for_each(|stretch| stretch.push(index as u16));
        }
        UnreachedHandlers { table, stretches }
    }

    fn take_covering(&mut self, start: u16, end: u16, mut reach: impl FnMut(u16)) {
        let covered = Self::stretches_of(start, end);
        for stretch in self.stretches.iter_mut().take(covered.end).skip(covered.start) {
            let overlaps = |&mut index: &mut u16| {
                let row = &self.table[usize::from(index)];
                row.start < end && start < row.end
            };
            stretch.extract_if(.., overlaps).for_each(|index| reach(self.table[usize::from(index)].handler));
        }
    }
}

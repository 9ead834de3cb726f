//! Writing the copies out as one method.

use super::copies::InstructionCopy;
use crate::bytecode::{self, Instruction, op};
use crate::{Code, Handler};

/// `None` if they do not fit in one.
pub(super) fn emit<'a>(code: &Code<'a>, copies: &[InstructionCopy]) -> Option<Code<'a>> {
    let mut order: Vec<usize> = (0..copies.len()).collect();
    order.sort_unstable_by_key(|&index| (copies[index].context, copies[index].bci));
    let layout = [false, true].into_iter().find_map(|far| Layout::new(code, copies, &order, far))?;

    // Rows keep their order, which is their priority, and each becomes one for every run of copies.
    let mut rows: Vec<Vec<Handler>> = vec![Vec::new(); code.handlers.len()];
    for &index in &order {
        let (start, end) = layout.spans[index];
        for &(row, handler) in copies[index].handlers.iter().filter(|_| start < end) {
            let handler = layout.spans[handler].0;
            match rows[row].last_mut() {
                Some(run) if run.end == start && run.handler == handler => run.end = end,
                _ => rows[row].push(Handler { start, end, handler, ..code.handlers[row] }),
            }
        }
    }
    let handlers = rows.concat();
    let fits = handlers.len() <= u16::MAX.into();
    fits.then(|| Code {
        bytes: layout.bytes.into(),
        handlers: handlers.into(),
        origins: layout.origins.into(),
        ..*code
    })
}

/// A branch offset to fill in.
struct Fixup {
    at: usize,
    is_wide: bool,
    instruction: usize,
    target: usize,
}

#[derive(Default)]
struct Layout {
    bytes: Vec<u8>,
    origins: Vec<u16>,
    /// Where each copy starts and ends.
    spans: Vec<(u16, u16)>,
    fixups: Vec<Fixup>,
    /// Whether all jumps use `goto_w`.
    far: bool,
}

impl Layout {
    /// `None` if the code, or an offset, does not fit.
    fn new(code: &Code, copies: &[InstructionCopy], order: &[usize], far: bool) -> Option<Layout> {
        let mut layout = Layout { spans: vec![(0, 0); copies.len()], far, ..Layout::default() };
        for (position, &index) in order.iter().enumerate() {
            let (copy, start) = (&copies[index], layout.bytes.len());
            let (instruction, _) = bytecode::decode(&code.bytes, copy.bci.into())?;
            let original = &code.bytes[copy.bci.into()..copy.end.into()];
            let is_jump = matches!(instruction, Instruction::Goto(_) | Instruction::Ret(_));
            match (instruction, copy.targets.as_slice(), &copy.replacement) {
                (_, [], Some(replacement)) => layout.bytes.extend(replacement),
                (_, targets, Some(load_address)) => {
                    layout.bytes.extend(load_address);
                    layout.switch(true, (0..targets.len() as i32 - 1).collect(), targets);
                }
                _ if is_jump => {}
                (Instruction::Jsr(_), ..) => layout.bytes.push(op::ACONST_NULL),
                (Instruction::Switch(switch), targets, _) => {
                    layout.switch(switch.is_table(), switch.cases().map(|case| case.0).collect(), targets)
                }
                (_, &[target], _) => layout.branch(original[0], target),
                _ => {
                    layout.bytes.extend(original);
                    layout.origins.extend(copy.bci..copy.end);
                }
            }
            if let Some(next) = copy.next.filter(|next| is_jump || order.get(position + 1) != Some(next)) {
                layout.jump(next);
            }
            layout.spans[index] = (start as u16, layout.bytes.len().try_into().ok()?);
            // A jump that has been added belongs to the instruction before it.
            let last = bytecode::instructions(original).last().map_or(0, |(offset, _)| offset as u16);
            layout.origins.resize(layout.bytes.len(), copy.bci + last);
        }
        for &Fixup { at, is_wide, instruction, target } in &layout.fixups {
            let offset = i32::from(layout.spans[target].0) - instruction as i32;
            match is_wide {
                true => layout.bytes[at..at + 4].copy_from_slice(&offset.to_be_bytes()),
                false => layout.bytes[at..at + 2].copy_from_slice(&i16::try_from(offset).ok()?.to_be_bytes()),
            }
        }
        Some(layout)
    }

    fn opcode(&mut self, opcode: u8) -> usize {
        self.bytes.push(opcode);
        self.bytes.len() - 1
    }

    fn offset(&mut self, instruction: usize, target: usize, is_wide: bool) {
        self.fixups.push(Fixup { at: self.bytes.len(), is_wide, instruction, target });
        self.bytes.extend(&[0; 4][..if is_wide { 4 } else { 2 }]);
    }

    fn jump(&mut self, target: usize) {
        let instruction = self.opcode(if self.far { op::GOTO_W } else { op::GOTO });
        self.offset(instruction, target, self.far);
    }

    fn branch(&mut self, opcode: u8, target: usize) {
        if self.far {
            // The opposite condition skips itself and a `goto_w`.
            let opposite = if opcode >= op::IFNULL { opcode ^ 1 } else { op::IFEQ + ((opcode - op::IFEQ) ^ 1) };
            self.bytes.extend([opposite, 0, 3 + 5]);
            self.jump(target);
        } else {
            let instruction = self.opcode(opcode);
            self.offset(instruction, target, false);
        }
    }

    /// The first target is the default.
    fn switch(&mut self, is_table: bool, keys: Vec<i32>, targets: &[usize]) {
        let instruction = self.opcode(if is_table { op::TABLESWITCH } else { op::LOOKUPSWITCH });
        self.bytes.resize(self.bytes.len().next_multiple_of(4), 0);
        self.offset(instruction, targets[0], true);
        match keys.first().zip(keys.last()).filter(|_| is_table) {
            Some((&low, &high)) => self.bytes.extend([low, high].map(i32::to_be_bytes).as_flattened()),
            None => self.bytes.extend((keys.len() as i32).to_be_bytes()),
        }
        for (key, &target) in keys.iter().zip(&targets[1..]) {
            if !is_table {
                self.bytes.extend(key.to_be_bytes());
            }
            self.offset(instruction, target, true);
        }
    }
}

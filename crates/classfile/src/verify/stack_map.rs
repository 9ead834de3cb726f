//! Decoding a `StackMapTable`.

use std::ops::Range;

use super::types::Value;
use super::{Checked, Fault, FaultKind, Verifier, ensure, fault};
use crate::Code;
use crate::bytecode::op;
use crate::pool::tag;
use crate::reader::{Reader, Truncated};

/// The ranges are of [`StackMap::values`].
#[derive(Clone, Debug)]
pub(super) struct DeclaredFrame {
    pub bci: u16,
    pub locals: Range<usize>,
    pub stack: Range<usize>,
    pub this_is_uninitialized: bool,
}

#[derive(Default)]
pub(super) struct StackMap {
    /// By ascending index.
    pub frames: Vec<DeclaredFrame>,
    /// Frames share their locals where the encoding says that they are the same.
    pub values: Vec<Value>,
}

impl StackMap {
    pub fn frame_at(&self, bci: u16) -> Checked<&DeclaredFrame> {
        let found = self.frames.binary_search_by_key(&bci, |frame| frame.bci);
        ensure!(found.is_ok(), "Expecting a stackmap frame at branch target {bci}");
        Ok(&self.frames[found.unwrap_or_default()])
    }
}

#[cold]
fn format_error(problem: &str) -> Box<Fault> {
    fault(FaultKind::Format, format!("StackMapTable format error: {problem}"))
}

impl From<Truncated> for Box<Fault> {
    fn from(_: Truncated) -> Self {
        format_error("access beyond the end of attribute")
    }
}

impl Verifier<'_, '_> {
    /// The current frame must be the method's first.
    pub(super) fn read_stack_map(&mut self, code: &Code) -> Checked<StackMap> {
        let Some(body) = code.attributes.find(&self.class.pool, b"StackMapTable").filter(|body| !body.is_empty())
        else {
            return Ok(StackMap::default());
        };
        let reader = &mut Reader::new(body);
        let count = usize::from(reader.u16()?);
        let mut frames = Vec::with_capacity(count.min(body.len()));
        let mut values = Vec::with_capacity(self.frame.locals.len() + 2 * body.len());
        values.extend(&self.frame.locals);
        let mut locals = 0..values.len();
        let mut this_is_uninitialized = self.frame.this_is_uninitialized;
        let mut next_bci = 0;
        for _ in 0..count {
            let kind = reader.u8()?;
            let bci = next_bci + usize::from(if kind < 128 { u16::from(kind % 64) } else { reader.u16()? });
            let mut stack_items = 0;
            match kind {
                0..=63 | 251 => {}
                64..=127 | 247 => stack_items = 1,
                128..=246 => return Err(format_error("reserved frame type")),
                248..=250 => {
                    for _ in kind..251 {
                        let is_wide = matches!(values[locals.clone()], [.., first, _] if Value::is_wide(first));
                        self.check_size(1, locals.len())?;
                        locals.end -= 1 + usize::from(is_wide);
                    }
                }
                252..=254 => {
                    if locals.end != values.len() {
                        self.types.budget.spend(16 * locals.len())?;
                        values.extend_from_within(locals.clone());
                        locals = values.len() - locals.len()..values.len();
                    }
                    locals.end = self.read_values(reader, u16::from(kind - 251), Value::TOP, code, &mut values)?.end;
                }
                255 => {
                    let count = reader.u16()?;
                    locals = self.read_values(reader, count, Value::TOP, code, &mut values)?;
                    stack_items = reader.u16()?;
                }
            }
            self.check_size(locals.len(), code.max_locals.into())?;
            if !matches!(kind, 0..=247 | 251) {
                self.types.budget.spend(locals.len())?;
                this_is_uninitialized = values[locals.clone()].contains(&Value::UNINITIALIZED_THIS);
            }
            let stack = self.read_values(reader, stack_items, Value::HALF, code, &mut values)?;
            self.check_size(stack.len(), code.max_stack.into())?;
            ensure!(bci < code.bytes.len() && self.is_boundary(bci), "StackMapTable error: bad offset");
            let this_is_uninitialized =
                this_is_uninitialized || values[stack.clone()].contains(&Value::UNINITIALIZED_THIS);
            frames.push(DeclaredFrame { bci: bci as u16, locals: locals.clone(), stack, this_is_uninitialized });
            next_bci = bci + 1;
        }
        if reader.rest.is_empty() { Ok(StackMap { frames, values }) } else { Err(format_error("wrong attribute size")) }
    }

    fn check_size(&self, size: usize, limit: usize) -> Checked {
        if size <= limit { Ok(()) } else { Err(self.malformed("StackMapTable format error: bad type array size")) }
    }

    /// Appends `count` types to `values`, with `filler` after each long and double.
    fn read_values(
        &mut self,
        reader: &mut Reader,
        count: u16,
        filler: Value,
        code: &Code,
        values: &mut Vec<Value>,
    ) -> Checked<Range<usize>> {
        let start = values.len();
        for _ in 0..count {
            let value = match reader.u8()? {
                0 => Value::TOP,
                1 => Value::INT,
                2 => Value::FLOAT,
                3 => Value::DOUBLE,
                4 => Value::LONG,
                5 => Value::NULL,
                6 => Value::UNINITIALIZED_THIS,
                7 => match reader.u16()? {
                    index if self.class.pool.tag(index) == tag::CLASS => self.types.of_class_entry(index)?,
                    _ => return Err(format_error("bad class index")),
                },
                8 => match reader.u16()? {
                    bci if self.is_boundary(bci.into()) && code.bytes.get(usize::from(bci)) == Some(&op::NEW) => {
                        Value::uninitialized(bci)
                    }
                    _ => return Err(self.malformed("StackMapTable format error: bad offset for Uninitialized")),
                },
                _ => return Err(format_error("bad verification type")),
            };
            values.push(value);
            values.extend(value.is_wide().then_some(filler));
        }
        Ok(start..values.len())
    }
}

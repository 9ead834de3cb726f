//! The text of a `NullPointerException` that the VM raised (JEP 358): what failed, and what was null.

use std::cell::Cell;
use std::collections::{BTreeSet, HashMap};

use crate::bytecode::{self, Instruction, InvokeKind};
use crate::descriptor::{self, external_name};
use crate::{ClassFile, Code, Kind, Method, Pool, Type, mutf8};

/// How many steps of an access path are shown.
const MAX_DETAIL: usize = 5;
/// Array indices do not count as steps, so the whole expression has a limit too.
const MAX_TERMS: usize = 64;
/// How many stack slots the search may copy before it gives up on naming the cause.
const MAX_WORK: usize = 1_000_000;

/// `None` if the instruction at `bci` cannot have raised the exception, as with `new NullPointerException()`.
pub fn describe(class: &ClassFile, method: &Method, code: &Code, bci: u16) -> Option<String> {
    let pool = &class.pool;
    let (instruction, _) = bytecode::decode(&code.bytes, bci.into())?;
    let array = |element: Type| if element == Type::Byte { "byte/boolean" } else { element.name() };
    let field = |index| mutf8::to_string(pool.member(index).name);
    let action = match instruction {
        Instruction::ArrayLoad(element) => format!("load from {} array", array(element)),
        Instruction::ArrayStore(element) => format!("store to {} array", array(element)),
        Instruction::ArrayLength => "read the array length".to_owned(),
        Instruction::Throw => "throw exception".to_owned(),
        Instruction::MonitorEnter => "enter synchronized block".to_owned(),
        Instruction::MonitorExit => "exit synchronized block".to_owned(),
        Instruction::GetField(index) => format!("read field \"{}\"", field(index)),
        Instruction::PutField(index) => format!("assign field \"{}\"", field(index)),
        Instruction::Invoke(kind, index) if kind != InvokeKind::Static && pool.member(index).name != b"<init>" => {
            format!("invoke \"{}\"", callee(pool, index))
        }
        _ => return None,
    };
    // The null is always the deepest operand.
    let depth = usize::from(instruction.stack_effect(pool).0) - 1;
    let tracer = Tracer { pool, method, code, frames: trace(code, pool, bci), terms_left: Cell::new(MAX_TERMS) };
    Some(match (tracer.source(bci, depth), tracer.expression(bci, depth, MAX_DETAIL)) {
        (Some((_, Instruction::Invoke(..))), Some(call)) => {
            format!("Cannot {action} because the return value of \"{call}\" is null")
        }
        (_, Some(expression)) => format!("Cannot {action} because \"{expression}\" is null"),
        (_, None) => format!("Cannot {action}"),
    })
}

fn short_class_name(name: &[u8]) -> String {
    match name {
        b"java/lang/Object" => "Object".to_owned(),
        b"java/lang/String" => "String".to_owned(),
        _ => external_name(name),
    }
}

fn callee(pool: &Pool, index: u16) -> String {
    let member = pool.member(index);
    // As in HotSpot, parameter types are shortened by prefix, so that StringBuilder is too.
    let parameters = descriptor::parameters(member.descriptor).map(descriptor::type_name).map(|name| {
        match name.strip_prefix("java.lang.") {
            Some(simple) if simple.starts_with("Object") || simple.starts_with("String") => simple.to_owned(),
            _ => name,
        }
    });
    let parameters = parameters.collect::<Vec<_>>().join(", ");
    format!("{}.{}({parameters})", short_class_name(member.class_name), mutf8::to_string(member.name))
}

#[derive(Clone, Default)]
struct Frame {
    /// For each stack slot, the instruction that produced it, if all paths agree.
    sources: Vec<Option<u16>>,
    /// Which of the first 64 locals have been stored to, and so no longer hold a parameter.
    written: u64,
}

/// The frames before instructions, found in bytecode order until `goal` has one.
fn trace(code: &Code, pool: &Pool, goal: u16) -> HashMap<u16, Frame> {
    let caught = Frame { sources: vec![None], written: 0 };
    let mut frames: HashMap<_, _> = code.handlers.iter().map(|row| (row.handler, caught.clone())).collect();
    frames.insert(0, Frame::default());
    let mut pending: BTreeSet<u16> = frames.keys().copied().collect();
    let mut work = 0;
    while let Some(bci) = pending.pop_first().filter(|&bci| bci != goal)
        && let Some((instruction, next)) = bytecode::decode(&code.bytes, bci.into())
    {
        let mut frame = frames[&bci].clone();
        let (popped, pushed) = instruction.stack_effect(pool);
        let operands = frame.sources.split_off(frame.sources.len().saturating_sub(popped.into()));
        match (instruction, instruction.shuffle()) {
            (_, Some((_, order))) => frame.sources.extend(order.iter().map(|&slot| *operands.get(usize::from(slot))?)),
            (Instruction::CheckCast(_), _) => frame.sources.extend(operands),
            (Instruction::Store(kind, slot), _) => {
                frame.written |= ((1u64 << kind.slots()) - 1).unbounded_shl(slot.into());
            }
            _ => frame.sources.extend((0..pushed).map(|_| Some(bci))),
        }
        let mut arrive = |target: u16| {
            work += frame.sources.len();
            if work > MAX_WORK {
                return;
            }
            let known = frames.entry(target).or_insert_with(|| {
                pending.insert(target);
                frame.clone()
            });
            known.written |= frame.written;
            for (source, _) in known.sources.iter_mut().zip(&frame.sources).filter(|(ours, theirs)| *ours != *theirs) {
                *source = None;
            }
        };
        instruction.for_each_target(&mut arrive);
        if instruction.falls_through() {
            arrive(next as u16);
        }
    }
    if work > MAX_WORK { HashMap::new() } else { frames }
}

struct Tracer<'t> {
    pool: &'t Pool<'t>,
    method: &'t Method<'t>,
    code: &'t Code<'t>,
    frames: HashMap<u16, Frame>,
    terms_left: Cell<usize>,
}

impl Tracer<'_> {
    /// The instruction that produced the slot `depth` below the top of the stack before `bci`.
    fn source(&self, bci: u16, depth: usize) -> Option<(u16, Instruction<'_>)> {
        let source = (*self.frames.get(&bci)?.sources.iter().nth_back(depth)?)?;
        Some((source, bytecode::decode(&self.code.bytes, source.into())?.0))
    }

    fn expression(&self, bci: u16, depth: usize, detail: usize) -> Option<String> {
        let detail = detail.checked_sub(1)?;
        self.terms_left.set(self.terms_left.get().checked_sub(1)?);
        let (source, instruction) = self.source(bci, depth)?;
        Some(match instruction {
            Instruction::Null => "null".to_owned(),
            Instruction::Int(value) => value.to_string(),
            Instruction::Load(Kind::Int | Kind::Reference, slot) => self.local(slot, source, self.frames[&bci].written),
            Instruction::ArrayLoad(Type::Int | Type::Reference) => {
                let part = |depth, detail| self.expression(source, depth, detail).unwrap_or_else(|| "...".to_owned());
                format!("{}[{}]", part(1, detail), part(0, detail + 1))
            }
            Instruction::GetStatic(index) => {
                let field = self.pool.member(index);
                format!("{}.{}", short_class_name(field.class_name), mutf8::to_string(field.name))
            }
            Instruction::GetField(index) => {
                let owner = self.expression(source, 0, detail).map(|owner| owner + ".");
                owner.unwrap_or_default() + &mutf8::to_string(self.pool.member(index).name)
            }
            Instruction::Invoke(_, index) => callee(self.pool, index),
            _ => return None,
        })
    }

    fn local(&self, slot: u16, bci: u16, written: u64) -> String {
        if let Some(name) = self.code.local_name(self.pool, slot, bci) {
            return mutf8::to_string(name);
        }
        if slot < 64 && written >> slot & 1 == 0 {
            let mut next_slot = usize::from(!self.method.is_static());
            if usize::from(slot) < next_slot {
                return "this".to_owned();
            }
            for (index, parameter) in descriptor::parameters(self.method.descriptor).enumerate() {
                next_slot += Type::of(parameter).slots();
                if usize::from(slot) < next_slot {
                    return format!("<parameter{}>", index + 1);
                }
            }
        }
        format!("<local{slot}>")
    }
}

//! Everything that the VM does with an untrusted file. The fuzz target shares this.

use std::convert::Infallible;

use davit_classfile::bytecode::{self, Instruction};
use davit_classfile::flow::{self, Flow};
use davit_classfile::verify::{self, Failure, Hierarchy};
use davit_classfile::{ClassFile, Method, ParseOptions, null_message};

pub const UNTRUSTED: ParseOptions = ParseOptions { name: None, trusted: false, max_major: 61, enable_preview: false };

/// A made-up library, in which every class has `Object` alone above it, but for exceptions and lists.
struct Library;

impl Hierarchy for Library {
    type Error = Infallible;

    fn is_interface(&mut self, name: &[u8]) -> Result<bool, Infallible> {
        Ok(matches!(name, b"java/util/List" | b"Modern"))
    }

    fn is_subclass(&mut self, name: &[u8], ancestor: &[u8]) -> Result<bool, Infallible> {
        let is_throwable = name.ends_with(b"Exception") || name.ends_with(b"Error");
        Ok(is_throwable && ancestor == b"java/lang/Throwable" || ancestor == b"java/util/AbstractList")
    }

    fn is_protected_elsewhere(&mut self, class: &[u8], member: &[u8], _: &[u8], _: bool) -> Result<bool, Infallible> {
        Ok(class == b"java/lang/Object" && member == b"clone")
    }
}

/// Gives the first line of the error if the file is refused, and panics if an accepted one breaks an analysis.
pub fn load(bytes: &[u8]) -> Result<(), String> {
    let trusted = ClassFile::parse(bytes, &ParseOptions { trusted: true, ..UNTRUSTED });
    let class = ClassFile::parse(bytes, &UNTRUSTED).map_err(|error| error.message)?;
    assert!(trusted.is_ok());
    if let Err(Failure::Verify(message) | Failure::Format(message)) = verify::verify_class(&class, &mut Library) {
        return Err(message.lines().next().unwrap_or_default().to_owned());
    }
    (0..class.pool.len()).for_each(|index| _ = class.pool.get(index as u16));
    for field in &class.fields {
        _ = (field.constant_value(&class.pool), field.signature(&class.pool), field.has_annotation(&class.pool, b""));
    }
    class.methods.iter().for_each(|method| analyse(&class, method));
    Ok(())
}

fn analyse(class: &ClassFile, method: &Method) {
    /// Enough to cover an ordinary method, without making a huge one quadratic.
    const PROBES: usize = 100;
    let pool = &class.pool;
    _ = (method.exceptions(pool), method.parameters(pool), method.annotation_types(pool).count());
    let Some(code) = method.code(pool) else { return };
    // Linking refuses what is too large.
    let Ok(code) = code.without_subroutines(pool, method) else { return };
    let depths = flow::stack_depths(&code, pool);
    let flow = Flow::analyse(&code, pool);
    for (bci, instruction) in bytecode::instructions(&code.bytes).take(PROBES) {
        let bci = bci as u16;
        assert_eq!(depths.at(bci).is_some(), flow.block_at(bci).is_some());
        let Some(depth) = depths.at(bci) else { continue };
        let state = flow.state_at(&code, pool, bci);
        assert_eq!(state.stack.len(), depth.into());
        assert!(instruction.stack_effect(pool).0 <= depth && depth <= code.max_stack);
        let live = flow.live_locals_at(&code, bci);
        assert!(live.is_sorted_by(|&(slot, kind), &(next, _)| usize::from(slot) + kind.slots() <= next.into()));
        match instruction {
            Instruction::Load(kind, slot) => assert_eq!(state.locals[usize::from(slot)], Some(kind)),
            Instruction::Store(kind, _) | Instruction::Return(Some(kind)) => {
                assert_eq!(state.stack[state.stack.len() - kind.slots()], Some(kind));
            }
            Instruction::Jsr(_) | Instruction::Ret(_) => panic!("a subroutine survived"),
            _ => {}
        }
        _ = (code.line_number(pool, bci), null_message::describe(class, method, &code, bci));
    }
}

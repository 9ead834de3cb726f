//! Comparisons, type tests, and the checks that are made of them.

use super::finish::{Note, TRAP_MARK};
use super::{Lowering, TRUSTED, clif};
use crate::ir::{Failure, Null, Search, Test, Value};
use cranelift_codegen::ir::condcodes::{CondCode, FloatCC, IntCC};
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{InstBuilder, InstructionData, MemFlagsData};
use davit_abi::ClassBlock;
use davit_abi::code::{Fault, Landing};
use davit_abi::layout::{DISPLAY_SIZE, InterfaceEntry, Shape};
use davit_abi::stub::Stub;
use smallvec::SmallVec;
use std::mem::offset_of;

const DISPLAY: i32 = offset_of!(ClassBlock, display) as i32;

impl Lowering<'_> {
    /// Whether a test that needs no branches of its own gives `expected`.
    fn flag(&mut self, test: Test, expected: bool, args: &[clif::Value]) -> clif::Value {
        let mut int =
            |code: IntCC| self.cursor.ins().icmp(if expected { code } else { code.complement() }, args[0], args[1]);
        let code = match test {
            Test::Equal => return int(IntCC::Equal),
            Test::Less => return int(IntCC::SignedLessThan),
            Test::Below => return int(IntCC::UnsignedLessThan),
            Test::Instance(search, _) => {
                let class = self.class_of(args[0]);
                return self.subclass_flag(search, expected, class, args[1]);
            }
            Test::Foreseen => unreachable!("it has become an invalidation point"),
            Test::FloatEqual => FloatCC::Equal,
            Test::FloatLess => FloatCC::LessThan,
            Test::FloatAtMost => FloatCC::LessThanOrEqual,
        };
        self.cursor.ins().fcmp(if expected { code } else { code.complement() }, args[0], args[1])
    }

    /// For `Search::General` and `Search::Array`, a "no" is not final.
    fn subclass_flag(&mut self, search: Search, expected: bool, class: clif::Value, of: clif::Value) -> clif::Value {
        let code = if expected { IntCC::Equal } else { IntCC::NotEqual };
        let (address, offset) = match search {
            Search::Exact | Search::Array => return self.cursor.ins().icmp(code, class, of),
            Search::ReferenceArray => {
                let shape = self.cursor.ins().uload8(I32, TRUSTED, class, offset_of!(ClassBlock, shape) as i32);
                return self.cursor.ins().icmp_imm_u(code, shape, Shape::References as i64);
            }
            Search::Display(depth) => (class, DISPLAY + 4 * i32::from(depth)),
            Search::Interface => (self.interface_entry(class, of), offset_of!(InterfaceEntry, interface) as i32),
            Search::General => {
                let depth = self.cursor.ins().uload32(TRUSTED, of, offset_of!(ClassBlock, depth) as i32);
                let deepest = self.constant(I64, DISPLAY_SIZE as i64 - 1);
                let depth = self.cursor.ins().umin(depth, deepest);
                let offset = self.cursor.ins().ishl_imm_u(depth, 2);
                (self.cursor.ins().iadd(class, offset), DISPLAY)
            }
        };
        let of = self.cursor.ins().ireduce(I32, of);
        let found = self.cursor.ins().load(I32, TRUSTED, address, offset);
        self.cursor.ins().icmp(code, found, of)
    }

    /// To `then`, which should follow, if the test gives `expected`.
    pub fn branch(
        &mut self,
        test: Test,
        expected: bool,
        args: &[clif::Value],
        then: clif::Block,
        otherwise: clif::Block,
    ) {
        if let Test::Instance(search, null) = test {
            let (passes, fails) = if expected { (then, otherwise) } else { (otherwise, then) };
            if null != Null::Impossible {
                self.continue_if(args[0], if null == Null::Passes { passes } else { fails });
            }
            if matches!(search, Search::General | Search::Array) {
                return self.search_fully(search, args[0], args[1], passes, fails);
            }
        }
        let flag = self.flag(test, expected, args);
        self.branch_on(flag, then, otherwise);
    }

    /// Cranelift lays out a branch's second target first, so unless that is cold the branch is inverted. A comparison
    /// that makes the flag has no other use.
    pub fn branch_on(&mut self, mut flag: clif::Value, then: clif::Block, otherwise: clif::Block) {
        if self.cursor.func.layout.is_cold(otherwise) {
            self.cursor.ins().brif(flag, then, &[], otherwise, &[]);
            return;
        }
        let dfg = &mut self.cursor.func.dfg;
        match dfg.value_def(flag).inst().map(|comparison| &mut dfg.insts[comparison]) {
            Some(InstructionData::IntCompare { cond, .. }) => *cond = cond.complement(),
            Some(InstructionData::FloatCompare { cond, .. }) => *cond = cond.complement(),
            _ => flag = self.cursor.ins().icmp_imm_u(IntCC::Equal, flag, 0),
        }
        self.cursor.ins().brif(flag, otherwise, &[], then, &[]);
    }

    fn search_fully(
        &mut self,
        search: Search,
        object: clif::Value,
        of: clif::Value,
        passes: clif::Block,
        fails: clif::Block,
    ) {
        let class = self.class_of(object);
        let attempt = |this: &mut Self, search, class, of| {
            let (is_found, next) = (this.subclass_flag(search, true, class, of), this.new_block(true));
            this.cursor.ins().brif(is_found, passes, &[], next, &[]);
            this.switch_to(next);
        };
        attempt(self, search, class, of);
        if search == Search::General {
            attempt(self, Search::Exact, class, of);
            attempt(self, Search::Interface, class, of);
        } else {
            let [element, wanted] = [class, of]
                .map(|class| self.cursor.ins().uload32(TRUSTED, class, offset_of!(ClassBlock, element) as i32));
            self.continue_if(element, fails);
            attempt(self, Search::General, element, wanted);
        }
        self.call_hidden_stub(Stub::IsSubtype, &[class, of]);
        let is_subtype = self.stub_result(I32);
        self.cursor.ins().brif(is_subtype, passes, &[], fails, &[]);
    }

    pub fn test_value(&mut self, test: Test, args: &[Value]) -> clif::Value {
        let args = self.tested(test, args);
        if !matches!(test, Test::Instance(..)) {
            let flag = self.flag(test, true, &args);
            return self.cursor.ins().uextend(I32, flag);
        }
        let [holds, fails, join] = [(); 3].map(|()| self.new_block(false));
        self.branch(test, true, &args, holds, fails);
        for (block, result) in [(holds, 1), (fails, 0)] {
            self.switch_to(block);
            let result = self.constant(I32, result);
            self.jump(join, &[result]);
        }
        self.switch_to(join);
        self.cursor.func.dfg.append_block_param(join, I32)
    }

    pub fn select(&mut self, test: Test, args: &[Value]) -> clif::Value {
        let constants = [2, 3].map(|index| self.graph.as_bits(args[index]));
        let args = self.tested(test, args);
        let ty = self.cursor.func.dfg.value_type(args[2]);
        if ty.is_int() {
            let flag = self.flag(test, true, &args);
            return self.cursor.ins().select(flag, args[2], args[3]);
        }
        // Cranelift would branch to choose between floating-point registers, unless that is a minimum or a maximum.
        if test == Test::FloatLess && (args[..2] == args[2..] || (args[0], args[1]) == (args[3], args[2])) {
            let flag = self.flag(test, true, &args);
            return self.cursor.ins().select(flag, args[2], args[3]);
        }
        // Constants are cheaper to make, and to choose between, in integer registers.
        if self.cursor.func.dfg.value_type(args[0]) == ty && constants.contains(&None) {
            let lanes = ty.by(16 / ty.bytes()).expect("it is a lane's type");
            let [left, right, then, otherwise] =
                [0, 1, 2, 3].map(|index| self.cursor.ins().scalar_to_vector(lanes, args[index]));
            let mask = self.compare_lanes(test, left, right);
            let mask = self.as_vector(mask, lanes);
            let chosen = self.cursor.ins().bitselect(mask, then, otherwise);
            return self.cursor.ins().extractlane(chosen, 0);
        }
        let [then, otherwise] = [2, 3].map(|index| match constants[index - 2] {
            Some(bits) => self.constant(ty.as_int(), bits),
            None => self.cursor.ins().bitcast(ty.as_int(), MemFlagsData::new(), args[index]),
        });
        let flag = self.flag(test, true, &args);
        let chosen = self.cursor.ins().select(flag, then, otherwise);
        self.cursor.ins().bitcast(ty, MemFlagsData::new(), chosen)
    }

    pub fn check(&mut self, node: Value, test: Test, expected: bool, failure: Failure) {
        let graph = self.graph;
        let fault = match failure {
            _ if self.handler_of(node).is_some() => None,
            Failure::Throw(Stub::ThrowNullPointer) => Some(Fault::NullPointer),
            Failure::Throw(Stub::ThrowDivisionByZero) => Some(Fault::DivisionByZero),
            _ => None,
        };
        if let Some(fault) = fault {
            let (checked, site) =
                (self.tested(test, &graph[node].args)[0], self.site(node, Landing::Trap(fault), SmallVec::new()));
            self.note(Note::Trap(site));
            self.cursor.ins().trapz(checked, TRAP_MARK);
            return;
        }
        let args = self.tested(test, &graph[node].args[..2]);
        let Failure::Throw(stub) = failure else { return self.exit_unless(node, test, expected, &args) };
        let (passes, cold) = (self.new_block(false), self.new_block(true));
        self.branch(test, expected, &args, passes, cold);
        let takes_arguments = !matches!(stub, Stub::ThrowNullPointer | Stub::ThrowDivisionByZero);
        self.throw_in(cold, node, stub, if takes_arguments { &graph[node].args[..2] } else { &[] });
        self.switch_to(passes);
    }
}

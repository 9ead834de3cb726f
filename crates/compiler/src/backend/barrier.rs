//! Reading and writing references in objects: compiled code's twin of `davit_abi::barrier`. No other template knows how
//! a reference is encoded, or what the collector has to be told.
//!
//! A barrier is a marked load of the object's header, which tidying makes a test with a slow path. So Cranelift sees
//! neither a branch nor a call, and allocates registers as if there were no barrier.

use super::finish::{REMEMBER_MARK, SETTLE_MARK};
use super::{Lowering, TRUSTED, clif};
use crate::ir::{Cfg, Graph, Kind, Op, Place, Test, Value};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_entity::SecondaryMap;
use davit_abi::ThreadBlock;
use davit_abi::compiled::Target;
use davit_abi::layout::REFERENT;
use davit_abi::space::REFERENCE_SHIFT;
use davit_classfile::Type;
use smallvec::SmallVec;
use std::mem::offset_of;

/// A base and a displacement.
pub type Location = (clif::Value, i32);

/// An access to a field can scale a compressed reference, and then need not wait for it to be decoded. Elements need the
/// address itself, so an array that is indexed more than once is decoded as it is loaded.
pub fn loads_to_leave_compressed(graph: &Graph, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let (mut is_left, mut is_indexed) = (graph.value_table(false), graph.value_table(false));
    for &value in cfg.order.iter().flat_map(|&block| &graph[block].nodes) {
        let (op, args) = (graph[value].op, &graph[value].args);
        is_left[value] = matches!(op, Op::Load(access) if access.ty == Type::Reference);
        let indexes = match op {
            Op::Load(access) | Op::Store(access) => !matches!(access.place, Place::Field(..)),
            _ => matches!(op, Op::LoadVector { .. } | Op::StoreVector | Op::MonitorEnter(_) | Op::MonitorExit),
        };
        if indexes && std::mem::replace(&mut is_indexed[args[0]], true) {
            is_left[args[0]] = false;
        }
    }
    is_left
}

impl Lowering<'_> {
    /// A wide reference's compressed form is its address.
    pub fn load_compressed(&mut self, (base, offset): Location) -> clif::Value {
        if self.graph.has_wide_references {
            let address = self.cursor.ins().load(I64, TRUSTED, base, offset);
            return self.note_reference(address);
        }
        self.cursor.ins().uload32(TRUSTED, base, offset)
    }

    fn slot_type(&self) -> clif::Type {
        if self.graph.has_wide_references { I64 } else { I32 }
    }

    fn test_header(&mut self, object: Value, mark: clif::TrapCode) {
        let object = self.value(object);
        self.cursor.ins().uload8(I32, TRUSTED.with_trap_code(Some(mark)), object, 0);
    }

    /// Comes before a raw access that reads a reference, which may be a referent.
    pub fn settle(&mut self, object: Value, offset: Value) {
        if self.graph.as_bits(object).is_none() && self.graph.as_bits(offset).is_none_or(|at| at == REFERENT as i64) {
            self.test_header(object, SETTLE_MARK);
        }
    }

    /// The arguments of a test. References are equal if they are so compressed.
    pub fn tested(&mut self, test: Test, args: &[Value]) -> SmallVec<[clif::Value; 4]> {
        let (left, right) = (args[0], args[1]);
        if let (Test::Equal, Kind::Reference) = (test, self.graph.kind(left))
            && let Some(left) = self.held_compressed(left)
            && let Some(right) = match self.graph[right].op {
                Op::Const(_) => Some(self.constant(I64, 0)),
                Op::Object(object) => {
                    let slot = self.address(Target::Slot(object));
                    Some(self.load_compressed((slot, 0)))
                }
                _ => self.held_compressed(right),
            }
        {
            return [left, right].into_iter().chain(self.args(&args[2..])).collect();
        }
        self.args(args)
    }

    pub fn store_reference(&mut self, object: Value, place: Place, location: Location, stored: Value) {
        let compressed = self.compress(stored);
        self.cursor.ins().store(TRUSTED, compressed, location.0, location.1);
        if self.graph.as_bits(stored).is_none() && self.unmarked != Some(object) {
            let slot = (!matches!(place, Place::Field(..))).then(|| self.displace(location));
            self.remember(object, slot);
        }
    }

    /// `args` are a raw place and the operands. `exchange` makes the atomic instruction from the operands as memory holds
    /// them. Gives the old reference.
    pub fn exchange_reference(
        &mut self,
        slot: clif::Value,
        args: &[Value],
        exchange: impl FnOnce(&mut Self, clif::Type, &[clif::Value]) -> clif::Value,
    ) -> clif::Value {
        self.settle(args[0], args[1]);
        let operands: Vec<_> = args[2..].iter().map(|&operand| self.compress(operand)).collect();
        let old = exchange(self, self.slot_type(), &operands);
        self.remember(args[0], Some(slot));
        let old = if self.graph.has_wide_references { old } else { self.cursor.ins().uextend(I64, old) };
        self.decode(old)
    }

    pub fn encode(&mut self, address: clif::Value) -> clif::Value {
        let compressed = self.cursor.ins().ushr_imm_u(address, i64::from(REFERENCE_SHIFT));
        self.note_reference(compressed)
    }

    pub fn decode(&mut self, compressed: clif::Value) -> clif::Value {
        if self.graph.has_wide_references {
            return compressed;
        }
        self.cursor.ins().ishl_imm_u(compressed, i64::from(REFERENCE_SHIFT))
    }

    fn compress(&mut self, reference: Value) -> clif::Value {
        if let Op::Const(_) = self.graph[reference].op {
            return self.constant(self.slot_type(), 0);
        } else if self.graph.has_wide_references {
            return self.value(reference);
        }
        let compressed = self.held_compressed(reference).unwrap_or_else(|| {
            let address = self.value(reference);
            self.encode(address)
        });
        self.cursor.ins().ireduce(I32, compressed)
    }

    /// The slot is given if the object may be an array.
    fn remember(&mut self, object: Value, slot: Option<clif::Value>) {
        if let Some(slot) = slot {
            let thread = self.thread();
            self.cursor.ins().store(TRUSTED, slot, thread, offset_of!(ThreadBlock, stored_slot) as i32);
        }
        self.test_header(object, REMEMBER_MARK);
    }
}

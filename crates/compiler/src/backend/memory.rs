//! Loads, stores and atomics.
//!
//! Cranelift keeps accesses in order and so does x86, except that a load may pass an earlier store. So only a
//! volatile store and a full fence need an instruction of their own.

use super::barrier::Location;
use super::{Lowering, TRUSTED, clif, clif_type};
use crate::ir::{Access, Atomic, Cfg, Graph, Mode, Op, Place, Value};
use cranelift_codegen::ir::types::{F32, F64, I8, I8X16, I16, I32, I64};
use cranelift_codegen::ir::{AtomicRmwOp, InstBuilder};
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, INTERFACE_HASH_SHIFT, MIRRORED_CLASS};
use davit_abi::thread::NESTED_LOCK;
use davit_abi::{ClassBlock, Header, ThreadBlock};
use davit_classfile::Type;
use davit_classfile::bytecode::BinaryOp;
use std::mem::offset_of;

/// An index that has passed its range check, as a value that is not negative and a constant to add to it.
fn split_index(graph: &Graph, index: Value) -> (Value, i64) {
    const NEAR: u64 = 1 << 16;
    match (graph[index].op, &graph[index].args[..]) {
        (Op::Binary(BinaryOp::Add), &[base, offset]) if graph.bounds(base).0 >= 0 => graph
            .as_bits(offset)
            .filter(|offset| offset.unsigned_abs() < NEAR)
            .map_or((index, 0), |offset| (base, offset)),
        _ => (index, 0),
    }
}

/// The parameters of loops that are used as indexes.
pub fn loop_indexes<'a>(graph: &'a Graph, cfg: &'a Cfg) -> impl Iterator<Item = Value> + 'a {
    let headers = cfg.order.iter().filter(|&&block| cfg.is_reentered(block));
    let counters: rustc_hash::FxHashSet<_> = headers.flat_map(|&header| &graph[header].params).collect();
    let blocks = cfg.order.iter().take(if counters.is_empty() { 0 } else { usize::MAX });
    let indexes = blocks.flat_map(|&block| &graph[block].nodes).filter_map(|&node| match graph[node].op {
        Op::Load(access) | Op::Store(access) if access.place == Place::Element => Some(graph[node].args[1]),
        _ => None,
    });
    indexes.map(|index| split_index(graph, index).0).filter(move |index| counters.contains(index))
}

impl Lowering<'_> {
    /// An int, with zeroes above it.
    pub fn extended(&mut self, int: Value) -> clif::Value {
        match self.graph.as_bits(int) {
            None if self.wide.contains(&int) => self.primitive(int),
            Some(bits) => self.constant(I64, (bits as u32).into()),
            _ => {
                let narrow = self.value(int);
                self.cursor.ins().uextend(I64, narrow)
            }
        }
    }

    pub fn class_of(&mut self, object: clif::Value) -> clif::Value {
        let header = self.cursor.ins().uload32(TRUSTED, object, 0);
        self.cursor.ins().band_imm_s(header, i64::from(Header::CLASS as i32))
    }

    pub fn interface_entry(&mut self, class: clif::Value, interface: clif::Value) -> clif::Value {
        let hash = self.cursor.ins().ushr_imm_u(interface, i64::from(INTERFACE_HASH_SHIFT));
        let mask = self.cursor.ins().uload32(TRUSTED, class, offset_of!(ClassBlock, interface_mask) as i32);
        let offset = self.cursor.ins().band(hash, mask);
        let table = self.cursor.ins().uload32(TRUSTED, class, offset_of!(ClassBlock, interfaces) as i32);
        self.cursor.ins().iadd(table, offset)
    }

    pub fn metadata(&mut self, node: Value) -> clif::Value {
        let args = self.args(&self.graph[node].args);
        let offset = match self.graph[node].op {
            Op::ClassOf => return self.class_of(args[0]),
            Op::InterfaceEntry => return self.interface_entry(args[0], args[1]),
            Op::Length => return self.cursor.ins().load(I32, TRUSTED, args[0], ARRAY_LENGTH as i32),
            Op::Meta(Type::Byte, offset) => return self.cursor.ins().uload8(I32, TRUSTED, args[0], offset as i32),
            Op::Meta(_, offset) => offset as usize,
            Op::Mirrored => MIRRORED_CLASS,
            _ => offset_of!(ClassBlock, mirror),
        };
        self.cursor.ins().uload32(TRUSTED, args[0], offset as i32)
    }

    pub fn raw_value(&mut self, node: Value) -> clif::Value {
        let args = self.args(&self.graph[node].args);
        match self.graph[node].op {
            Op::Interior => {
                let address = self.cursor.ins().iadd(args[0], args[1]);
                self.note_reference(address)
            }
            Op::Incoming { index, is_lock: false } => {
                self.cursor.ins().load(clif_type(self.graph.kind(node)), TRUSTED, args[0], 8 * i32::from(index))
            }
            Op::Incoming { index, is_lock: true } => {
                let top = self.thread_field(I64, offset_of!(ThreadBlock, lock_top));
                let entry = self.cursor.ins().load(I64, TRUSTED, top, -8 * (i32::from(index) + 1));
                self.cursor.ins().band_imm_s(entry, !NESTED_LOCK as i64)
            }
            Op::ThreadRoot(offset) => self.thread_field(I64, offset as usize),
            _ => self.thread_field(I64, offset_of!(ThreadBlock, current)),
        }
    }

    fn locate_raw(&mut self, object: Value, offset: Value) -> Location {
        let graph = self.graph;
        let small = |value: Value| graph.as_bits(value).and_then(|bits| i32::try_from(bits).ok());
        let (varying, fixed) = match (graph[offset].op, &graph[offset].args[..]) {
            (Op::Binary(BinaryOp::Add), &[varying, fixed]) => {
                small(fixed).map_or((offset, 0), |fixed| (varying, fixed))
            }
            _ => (offset, 0),
        };
        if graph.as_bits(object).is_some() {
            return (self.value(varying), fixed);
        }
        let base = self.value(object);
        small(offset).map_or_else(
            || {
                let varying = self.value(varying);
                (self.cursor.ins().iadd(varying, base), fixed)
            },
            |offset| (base, offset),
        )
    }

    pub fn load_vector(&mut self, args: &[Value]) -> clif::Value {
        let (base, offset) = self.locate_raw(args[0], args[1]);
        self.cursor.ins().load(I8X16, TRUSTED, base, offset)
    }

    pub fn store_vector(&mut self, args: &[Value]) {
        let ((base, offset), value) = (self.locate_raw(args[0], args[1]), self.value(args[2]));
        self.cursor.ins().store(TRUSTED, value, base, offset);
    }

    fn locate(&mut self, place: Place, ty: Type, args: &[Value]) -> Location {
        let (scale, displacement) = match place {
            Place::Field(_, offset) => return (self.value(args[0]), offset as i32),
            Place::Raw | Place::Bytes => return self.locate_raw(args[0], args[1]),
            Place::Element => (self.graph.size_of(ty) as i64, ARRAY_BASE as i64),
        };
        let base = self.value(args[0]);
        if let Some(offset) =
            self.graph.as_bits(args[1]).and_then(|index| i32::try_from(index * scale + displacement).ok())
        {
            return (base, offset);
        }
        let (index, further) = split_index(self.graph, args[1]);
        let mut offset = self.extended(index);
        if scale > 1 {
            offset = self.cursor.ins().ishl_imm_u(offset, i64::from(scale.ilog2()));
        }
        // Of two shifted operands Cranelift scales the first, and the base is usually needed in full anyway.
        (self.cursor.ins().iadd(offset, base), (displacement + further * scale) as i32)
    }

    pub fn displace(&mut self, (base, offset): Location) -> clif::Value {
        if offset == 0 { base } else { self.cursor.ins().iadd_imm_s(base, i64::from(offset)) }
    }

    pub fn load(&mut self, access: Access, args: &[Value], leaves_compressed: bool) -> clif::Value {
        if (access.place, access.ty) == (Place::Raw, Type::Reference) {
            self.settle(args[0], args[1]);
        }
        let (base, offset) = self.locate(access.place, access.ty, args);
        let builder = self.cursor.ins();
        match access.ty {
            Type::Boolean => builder.uload8(I32, TRUSTED, base, offset),
            Type::Byte => builder.sload8(I32, TRUSTED, base, offset),
            Type::Char => builder.uload16(I32, TRUSTED, base, offset),
            Type::Short => builder.sload16(I32, TRUSTED, base, offset),
            Type::Int => builder.load(I32, TRUSTED, base, offset),
            Type::Float => builder.load(F32, TRUSTED, base, offset),
            Type::Long => builder.load(I64, TRUSTED, base, offset),
            Type::Double => builder.load(F64, TRUSTED, base, offset),
            Type::Reference | Type::Void => {
                let compressed = self.load_compressed((base, offset));
                if leaves_compressed { compressed } else { self.decode(compressed) }
            }
        }
    }

    pub fn store(&mut self, access: Access, args: &[Value]) {
        let stored = args[args.len() - 1];
        let location = self.locate(access.place, access.ty, args);
        if access.ty == Type::Reference {
            self.store_reference(args[0], access.place, location, stored);
        } else {
            let value = match ([I8, I16].get(access.ty.size() - 1), self.graph.as_bits(stored)) {
                (Some(&narrow), Some(bits)) => self.constant(narrow, bits),
                (Some(&narrow), None) => {
                    let value = self.value(stored);
                    self.cursor.ins().ireduce(narrow, value)
                }
                (None, _) => self.value(stored),
            };
            self.cursor.ins().store(TRUSTED, value, location.0, location.1);
        }
        self.fence(access.mode == Mode::Volatile);
    }

    /// A locked addition of nothing is cheaper than `mfence`.
    pub fn fence(&mut self, is_full: bool) {
        if is_full {
            let thread = self.thread();
            let (scratch, zero) =
                (self.displace((thread, offset_of!(ThreadBlock, result) as i32)), self.constant(I32, 0));
            self.cursor.ins().atomic_rmw(I32, TRUSTED, AtomicRmwOp::Add, scratch, zero);
        }
    }

    pub fn atomic(&mut self, atomic: Atomic, ty: Type, args: &[Value]) -> clif::Value {
        let place = self.locate(Place::Raw, ty, args);
        let slot = self.displace(place);
        let exchange = |this: &mut Self, width, operands: &[clif::Value]| match atomic {
            Atomic::Add => this.cursor.ins().atomic_rmw(width, TRUSTED, AtomicRmwOp::Add, slot, operands[0]),
            Atomic::Swap => this.cursor.ins().atomic_rmw(width, TRUSTED, AtomicRmwOp::Xchg, slot, operands[0]),
            Atomic::CompareAndExchange => this.cursor.ins().atomic_cas(TRUSTED, slot, operands[0], operands[1]),
        };
        if ty == Type::Reference {
            return self.exchange_reference(slot, args, exchange);
        }
        let operands = self.args(&args[2..]);
        exchange(self, if ty == Type::Long { I64 } else { I32 }, &operands)
    }
}

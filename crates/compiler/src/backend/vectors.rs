//! The template of a vector loop.

use super::{Lowering, TRUSTED, clif, clif_type};
use crate::ir::{Lanes, Step, VECTOR_STRIDE, Value};
use cranelift_codegen::ir::InstBuilder;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I64};
use davit_abi::layout::ARRAY_BASE;
use davit_classfile::Kind;

const VECTOR_SIZE: usize = 16;

impl Lowering<'_> {
    pub fn vector_loop(&mut self, node: Value, lanes: &Lanes) -> Option<clif::Value> {
        let args = self.args(&self.graph[node].args);
        let (size, shift) = (lanes.ty.size(), i64::from(lanes.ty.size().ilog2()));
        let lane = [I8, I16].get(size - 1).copied().unwrap_or(clif_type(lanes.ty.kind().unwrap_or(Kind::Int)));
        let vector = lane.by((VECTOR_SIZE / size) as u32).expect("Cranelift has 128-bit vectors of each type");
        // What does not vary: a splat's vector, or the address of an access's first element.
        let prepared: Vec<_> = lanes
            .steps
            .iter()
            .map(|&step| match step {
                Step::Splat(arg) => {
                    let scalar = if size < 4 { self.cursor.ins().ireduce(lane, args[arg]) } else { args[arg] };
                    self.cursor.ins().splat(vector, scalar)
                }
                Step::Load((array, offset)) | Step::Store { element: (array, offset), .. } => {
                    let index = self.cursor.ins().iadd(args[0], args[offset]);
                    let index = self.cursor.ins().uextend(I64, index);
                    let distance = self.cursor.ins().ishl_imm_u(index, shift);
                    self.cursor.ins().iadd(args[array], distance)
                }
                _ => args[0],
            })
            .collect();
        let count = self.cursor.ins().uextend(I64, args[1]);
        let end = self.cursor.ins().ishl_imm_u(count, shift);
        let mut carried = vec![self.constant(I64, 0)];
        if self.graph[node].kind.is_some() {
            let zero = self.constant(lane, 0);
            carried.push(self.cursor.ins().splat(vector, zero));
        }

        let (body, done) = (self.new_block(false), self.new_block(false));
        self.loop_while(end, body, done, &carried);
        self.switch_to(body);
        carried.iter_mut().for_each(|value| *value = self.param_like(body, *value));
        for displacement in (ARRAY_BASE..ARRAY_BASE + VECTOR_STRIDE).step_by(VECTOR_SIZE) {
            self.vector_steps(lanes, vector, &args, prepared.clone(), &mut carried, displacement as i32);
        }
        carried[0] = self.cursor.ins().iadd_imm_u(carried[0], VECTOR_STRIDE as i64);
        let has_more = self.cursor.ins().icmp(IntCC::UnsignedLessThan, carried[0], end);
        self.loop_while(has_more, body, done, &carried);

        self.switch_to(done);
        let sums = self.param_like(done, *carried.get(1)?);
        let parts: Vec<_> =
            (0..vector.lane_count()).map(|index| self.cursor.ins().extractlane(sums, index as u8)).collect();
        parts.into_iter().reduce(|total, part| self.cursor.ins().iadd(total, part))
    }

    /// `carried` is the distance so far in bytes, then any sums.
    fn loop_while(&mut self, flag: clif::Value, body: clif::Block, done: clif::Block, carried: &[clif::Value]) {
        let carried: Vec<_> = carried.iter().map(|&value| value.into()).collect();
        self.cursor.ins().brif(flag, body, &carried, done, &carried[1..]);
    }

    fn vector_steps(
        &mut self,
        lanes: &Lanes,
        vector: clif::Type,
        args: &[clif::Value],
        mut values: Vec<clif::Value>,
        carried: &mut [clif::Value],
        displacement: i32,
    ) {
        let is_float = vector.lane_type().is_float();
        for (index, &step) in lanes.steps.iter().enumerate() {
            match step {
                Step::Splat(_) => {}
                Step::Load(_) => {
                    let address = self.cursor.ins().iadd(values[index], carried[0]);
                    values[index] = self.cursor.ins().load(vector, TRUSTED, address, displacement);
                }
                Step::Store { value, .. } => {
                    let address = self.cursor.ins().iadd(values[index], carried[0]);
                    self.cursor.ins().store(TRUSTED, values[value], address, displacement);
                }
                Step::Binary(operation, left, right) => {
                    values[index] = self.binary(operation, is_float, values[left], values[right])
                }
                Step::Shift(operation, value, distance) => {
                    values[index] = self.binary(operation, is_float, values[value], args[distance])
                }
                Step::Math(math, left, right) => {
                    values[index] = self.math(math, vector, &[values[left], values[right]])
                }
                Step::Sum(term) => carried[1] = self.cursor.ins().iadd(carried[1], values[term]),
            }
        }
    }
}

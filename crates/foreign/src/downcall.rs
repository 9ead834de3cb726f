//! Calls from Java to C. A stub is called as a compiled static method is.

use crate::arch::call_variadic;
use crate::module::{ALL_RESULTS, address, call, define};
use crate::{INTEGER_REGISTERS, Place};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F32, F64, I8, I16, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData, Value};
use cranelift_frontend::FunctionBuilder;
use davit_abi::ThreadBlock;
use davit_classfile::{Kind, Type};
use davit_runtime::Thread;
use davit_runtime::base::fences::ARE_ASYMMETRIC;
use davit_runtime::model::{SAFE, STATE_OFFSET};
use std::mem::offset_of;

const TRUSTED: MemFlagsData = MemFlagsData::new().with_notrap();

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Downcall {
    /// An array is followed by an offset into it, which has no place of its own.
    pub parameters: Vec<(Type, Option<Place>)>,
    pub result: Type,
    pub result_places: Vec<Place>,
    /// The function returns soon and never calls Java, so collections can wait for it.
    pub is_critical: bool,
}

fn register_type(ty: Type) -> Option<clif::Type> {
    ty.kind().map(|kind| match kind {
        Kind::Int => I32,
        Kind::Long | Kind::Reference => I64,
        Kind::Float => F32,
        Kind::Double => F64,
    })
}

impl Downcall {
    /// Gives the stub's address, if there is memory for it.
    pub fn generate(&self) -> Option<usize> {
        let types = self.parameters.iter().filter_map(|&(ty, _)| register_type(ty));
        let parameters: Vec<_> = [I64].into_iter().chain(types).collect();
        define(&parameters, register_type(self.result).as_slice(), |builder, values| self.build(builder, &values[1..]))
    }

    fn build(&self, builder: &mut FunctionBuilder, values: &[Value]) -> Vec<Value> {
        let mut placed: Vec<(Place, Value)> = Vec::new();
        for (&(_, place), &value) in self.parameters.iter().zip(values) {
            match (place, placed.last_mut()) {
                (Some(place), _) => placed.push((place, value)),
                (None, Some((_, array))) => *array = builder.ins().iadd(*array, value),
                (None, None) => panic!("an offset follows its array"),
            }
        }
        let find = |wanted| placed.iter().find(|(place, _)| *place == wanted).map(|&(_, value)| value);
        let (thread, arguments) = (builder.ins().get_pinned_reg(I64), arguments(builder, &placed));
        let mut function = find(Place::Function).expect("the JDK passes the function");
        if find(Place::VectorCount).is_some() {
            builder.ins().store(TRUSTED, function, thread, offset_of!(ThreadBlock, result) as i32);
            function = address(builder, call_variadic as _);
        }
        if !self.is_critical {
            let frame = builder.ins().get_frame_pointer(I64);
            builder.ins().store(TRUSTED, frame, thread, offset_of!(ThreadBlock, exit_frame) as i32);
            become_safe(builder);
        }
        let results = call(builder, function, &arguments, &ALL_RESULTS);
        if let Some(state) = find(Place::CallState) {
            let locate = address(builder, libc::__errno_location as _);
            let location = call(builder, locate, &[], &[I64])[0];
            let errno = builder.ins().load(I32, TRUSTED, location, 0);
            builder.ins().store(TRUSTED, errno, state, 0);
        }
        let mut offset = 0;
        for (place, buffer) in self.result_places.iter().filter_map(|place| Some((place, find(Place::ResultBuffer)?))) {
            builder.ins().store(TRUSTED, results[place.result_index()], buffer, offset);
            offset += place.size_in_buffer() as i32;
        }
        if !self.is_critical {
            resume_running(builder);
            let (thread, none) = (builder.ins().get_pinned_reg(I64), builder.ins().iconst(I64, 0));
            builder.ins().store(TRUSTED, none, thread, offset_of!(ThreadBlock, exit_frame) as i32);
        }
        let place = self.result_places.first().filter(|_| self.result != Type::Void);
        Vec::from_iter(place.map(|place| as_java(builder, results[place.result_index()], self.result)))
    }
}

/// In the order that has Cranelift put each in its place: it fills the integer registers before it uses the stack.
fn arguments(builder: &mut FunctionBuilder, placed: &[(Place, Value)]) -> Vec<Value> {
    let (mut words, mut vectors) = (Vec::new(), Vec::new());
    for &(place, value) in placed {
        let (list, index, value) = match place {
            Place::Integer(index) => (&mut words, index, as_word(builder, value)),
            Place::Stack(index) => (&mut words, INTEGER_REGISTERS + index, as_word(builder, value)),
            Place::Vector(index) if builder.func.dfg.value_type(value).is_float() => (&mut vectors, index, value),
            Place::Vector(index) => {
                let word = as_word(builder, value);
                (&mut vectors, index, builder.ins().bitcast(F64, MemFlagsData::new(), word))
            }
            _ => continue,
        };
        list.resize(list.len().max(index + 1), None);
        list[index] = Some(value);
    }
    let (no_word, no_vector) = (builder.ins().iconst(I64, 0), builder.ins().f64const(0.0));
    let words = words.into_iter().map(|word| word.unwrap_or(no_word));
    words.chain(vectors.into_iter().map(|vector| vector.unwrap_or(no_vector))).collect()
}

fn as_word(builder: &mut FunctionBuilder, value: Value) -> Value {
    let ty = builder.func.dfg.value_type(value);
    let bits = if ty.is_float() { builder.ins().bitcast(ty.as_int(), MemFlagsData::new(), value) } else { value };
    if ty.bits() < 64 { builder.ins().sextend(I64, bits) } else { bits }
}

/// C leaves the bits above a narrow result undefined.
fn as_java(builder: &mut FunctionBuilder, register: Value, ty: Type) -> Value {
    if ty == Type::Double && builder.func.dfg.value_type(register) == F64 {
        return register;
    }
    let word = as_word(builder, register);
    let bits = if ty.size() < 8 { builder.ins().ireduce([I8, I16, I32][ty.size() / 2], word) } else { word };
    match ty {
        Type::Boolean => {
            let is_true = builder.ins().icmp_imm_u(IntCC::NotEqual, bits, 0);
            builder.ins().uextend(I32, is_true)
        }
        Type::Char => builder.ins().uextend(I32, bits),
        Type::Byte | Type::Short => builder.ins().sextend(I32, bits),
        Type::Float => builder.ins().bitcast(F32, MemFlagsData::new(), bits),
        Type::Double => builder.ins().bitcast(F64, MemFlagsData::new(), bits),
        _ => bits,
    }
}

/// This and the next do what `Thread`'s methods do, unless another thread wants this one stopped.
fn become_safe(builder: &mut FunctionBuilder) {
    extern "C" fn slowly(thread: &Thread) {
        thread.announce_safety();
    }
    set_state(builder, SAFE, slowly);
}

fn resume_running(builder: &mut FunctionBuilder) {
    extern "C" fn with_fence(thread: &Thread) {
        thread.resume_running();
    }
    extern "C" fn slowly(thread: &Thread) {
        thread.give_way();
    }
    let [plainly, fenced, done] = [(); 3].map(|()| builder.create_block());
    builder.set_cold_block(fenced);
    let flag = address(builder, ARE_ASYMMETRIC.as_ptr().cast());
    let is_asymmetric = builder.ins().atomic_load(I8, TRUSTED, flag);
    builder.ins().brif(is_asymmetric, plainly, &[], fenced, &[]);
    builder.switch_to_block(fenced);
    call_with_thread(builder, with_fence);
    builder.ins().jump(done, &[]);
    builder.switch_to_block(plainly);
    set_state(builder, 0, slowly);
    builder.ins().jump(done, &[]);
    builder.switch_to_block(done);
}

fn set_state(builder: &mut FunctionBuilder, state: u32, if_requested: extern "C" fn(&Thread)) {
    let (thread, state) = (builder.ins().get_pinned_reg(I64), builder.ins().iconst(I8, i64::from(state)));
    builder.ins().store(TRUSTED, state, thread, STATE_OFFSET as i32);
    let requests = builder.ins().load(I8, TRUSTED, thread, STATE_OFFSET as i32 + 1);
    let (slow, done) = (builder.create_block(), builder.create_block());
    builder.set_cold_block(slow);
    builder.ins().brif(requests, slow, &[], done, &[]);
    builder.switch_to_block(slow);
    call_with_thread(builder, if_requested);
    builder.ins().jump(done, &[]);
    builder.switch_to_block(done);
}

fn call_with_thread(builder: &mut FunctionBuilder, function: extern "C" fn(&Thread)) {
    let (function, thread) = (address(builder, function as _), builder.ins().get_pinned_reg(I64));
    call(builder, function, &[thread], &[]);
}

//! Calls from C to Java. A stub serves any C type: it hands every argument register, and the stack, to a handler.

use crate::module::{ALL_RESULTS, address, call, define};
use crate::{INTEGER_REGISTERS, VECTOR_REGISTERS};
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{InstBuilder, StackSlotData, StackSlotKind};
use std::mem::offset_of;

#[repr(C)]
pub struct Registers {
    pub integers: [u64; INTEGER_REGISTERS],
    pub vectors: [u64; VECTOR_REGISTERS],
    /// For the handler to set, by `Place::result_index`.
    pub results: [u64; ALL_RESULTS.len()],
}

/// Gets the stub's data, the registers, and the arguments on the stack.
pub type UpcallHandler<T> = unsafe extern "C" fn(&'static T, &mut Registers, *const u64);

/// Gives the stub's address, if there is memory for it.
pub fn upcall_stub<T>(handler: UpcallHandler<T>, data: &'static T) -> Option<usize> {
    let parameters = [[I64; INTEGER_REGISTERS].as_slice(), &[F64; VECTOR_REGISTERS]].concat();
    define(&parameters, &ALL_RESULTS, |builder, values| {
        let slot = StackSlotData::new(StackSlotKind::ExplicitSlot, size_of::<Registers>() as u32, 3);
        let slot = builder.create_sized_stack_slot(slot);
        for (&value, offset) in values.iter().zip((0..).step_by(8)) {
            builder.ins().stack_store(I64, value, slot, offset);
        }
        // Above the frame pointer lie the caller's, and the return address.
        let frame = builder.ins().get_frame_pointer(I64);
        let (registers, stack) = (builder.ins().stack_addr(I64, slot, 0), builder.ins().iadd_imm_u(frame, 16));
        let [handler, data] = [handler as *const (), std::ptr::from_ref(data).cast()].map(|it| address(builder, it));
        call(builder, handler, &[data, registers, stack], &[]);
        let offsets = (offset_of!(Registers, results) as i32..).step_by(8);
        ALL_RESULTS
            .into_iter()
            .zip(offsets)
            .map(|(ty, offset)| builder.ins().stack_load(I64, ty, slot, offset))
            .collect()
    })
}

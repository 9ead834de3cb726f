use davit_abi::ThreadBlock;
use std::mem::offset_of;

/// Goes on to the function in the thread's `result`. Cranelift cannot set al, and any upper bound will do there.
///
/// # Safety
/// Only generated code calls it, with that function's arguments.
#[unsafe(naked)]
pub unsafe extern "C" fn call_variadic() {
    std::arch::naked_asm!("mov eax, 8", "jmp [r15 + {}]", const offset_of!(ThreadBlock, result))
}

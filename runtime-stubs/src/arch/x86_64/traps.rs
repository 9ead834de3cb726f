//! What a fault in compiled code means: a detour, a frame that a debugger has taken over, a call of the stub that
//! throws, or an access to step over.

use super::{glue, instruction};
use davit_abi::code::{Detour, Fault, Landing};
use davit_abi::space::NULL_PAGE_LIMIT;
use davit_abi::stub::Stub;
use davit_runtime::Thread;
use davit_runtime::frames::{code, diversion};
use libc::{REG_RIP, REG_RSP};

/// Gives whether the signal was such a fault, in which case its handler need only return.
///
/// # Safety
/// The context is that of a signal that is being handled.
pub unsafe fn redirect_trap(signal: libc::c_int, address: usize, context: &mut libc::ucontext_t) -> bool {
    let registers = &mut context.uc_mcontext.gregs;
    let pc = registers[REG_RIP as usize] as usize;
    // SAFETY: the caller's promise.
    if signal == libc::SIGBUS && unsafe { skip_access(registers) } {
        Thread::current().note_memory_fault();
        return true;
    }
    if diversion(pc).is_some_and(|(address, _)| code::find(address - 1).is_some()) {
        // SAFETY: the caller's promise.
        unsafe { make_call(registers, glue::diversion_glue(), pc) };
        return true;
    }
    let Some(code) = code::find(pc) else { return false };
    let detours = match signal {
        libc::SIGSEGV if address < 2 * NULL_PAGE_LIMIT => &code.frame.null_checks,
        libc::SIGILL => &code.frame.patch_points,
        _ => return false,
    };
    let detour = Detour::find(detours, (pc - code.addresses.start) as u32);
    let pc = detour.map_or(pc, |offset| code.addresses.start + offset as usize);
    registers[REG_RIP as usize] = pc as i64;
    // A detour to a trap takes no second signal.
    let site = code.site(pc + 1).filter(|_| detour.is_some() || signal == libc::SIGILL);
    let stub = match site.map(|site| site.landing) {
        Some(Landing::Trap(Fault::NullPointer)) => Stub::ThrowNullPointer,
        Some(Landing::Trap(Fault::DivisionByZero)) => Stub::ThrowDivisionByZero,
        _ => return detour.is_some(),
    };
    // SAFETY: the caller's promise.
    unsafe { make_call(registers, glue::address(stub), pc + 1) };
    true
}

/// # Safety
/// The registers are those of compiled code that has got a signal.
unsafe fn make_call(registers: &mut [libc::greg_t], target: usize, return_address: usize) {
    registers[REG_RSP as usize] -= 8;
    // SAFETY: compiled code keeps nothing below its stack pointer, and a signal's frame leaves a red zone there.
    unsafe { *(registers[REG_RSP as usize] as *mut usize) = return_address };
    registers[REG_RIP as usize] = target as i64;
}

/// Steps over an `Unsafe` access to a file that has shrunk. There is no site to throw from, so a later poll throws.
///
/// # Safety
/// The registers are those of a fault.
unsafe fn skip_access(registers: &mut [libc::greg_t]) -> bool {
    let pc = registers[REG_RIP as usize] as usize;
    // SAFETY: the stack pointer is good.
    let return_address = unsafe { *(registers[REG_RSP as usize] as *const usize) };
    if code::find(pc).is_some() {
        // SAFETY: only the instruction's own bytes are read.
        registers[REG_RIP as usize] += instruction::length(|at| unsafe { *((pc + at) as *const u8) }) as i64;
    } else if code::find(return_address).is_some() {
        // Compiled code has called `memmove`, which has no frame.
        registers[REG_RIP as usize] = return_address as i64;
        registers[REG_RSP as usize] += 8;
    } else {
        return false;
    }
    true
}

/// Where a signal has found its thread: the instruction, the stack's top and the frame's base.
pub fn interrupted_at(context: &libc::ucontext_t) -> [usize; 3] {
    [REG_RIP, REG_RSP, libc::REG_RBP].map(|register| context.uc_mcontext.gregs[register as usize] as usize)
}

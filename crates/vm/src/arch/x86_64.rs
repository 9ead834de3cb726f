use std::arch::x86_64::__cpuid_count;
use std::ffi::c_int;

/// The words in which the processor lists the extensions that code may use.
pub fn processor_features() -> [u32; 5] {
    let [basic, extended, amd] = [1, 7, 0x8000_0001].map(|leaf| __cpuid_count(leaf, 0));
    [basic.ecx, basic.edx, extended.ebx, extended.ecx, amd.ecx]
}

/// The registers of the code that a signal has interrupted.
#[repr(transparent)]
pub struct SignalContext(libc::ucontext_t);

impl SignalContext {
    pub fn pc(&self) -> usize {
        self.0.uc_mcontext.gregs[libc::REG_RIP as usize] as usize
    }

    pub fn frame_pointer(&self) -> usize {
        self.0.uc_mcontext.gregs[libc::REG_RBP as usize] as usize
    }

    pub fn resume_at(&mut self, pc: usize) {
        self.0.uc_mcontext.gregs[libc::REG_RIP as usize] = pc as i64;
    }

    /// Gives whether compiled code expected the fault, in which case its handler need only return.
    ///
    /// # Safety
    /// The signal is being handled.
    pub unsafe fn redirect_trap(&mut self, signal: c_int, address: usize) -> bool {
        // SAFETY: the caller's promise.
        unsafe { davit_runtime_stubs::arch::redirect_trap(signal, address, &mut self.0) }
    }
}

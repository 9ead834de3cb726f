//! The end of the process, when the C library runs the exit handlers of native code.
//!
//! The VM's own threads must not run meanwhile, since the handlers destroy what those use. But a handler may call JNI,
//! or wait for a thread of its library's that does, so the VM stays usable and those threads run on.

use crate::model::{Thread, Vm, World, vm};
use std::sync::atomic::Ordering::SeqCst;

pub fn has_ended() -> bool {
    Vm::get().is_some_and(|vm| vm.tables.exiting.load(SeqCst) != 0)
}

impl Thread {
    pub fn runs_exit_handlers(&self) -> bool {
        vm().tables.exiting.load(SeqCst) == self.address()
    }

    /// Stops the Java threads that the VM has started, for good. Its compilers and collectors work on.
    pub fn halt_program(&self) {
        let world = World::stop(self);
        let is_program = |other: &Thread| other != self && !other.is_foreign.get() && other.object.get().is_some();
        world.threads().iter().filter(|other| is_program(other)).for_each(|other| other.mark_suspended(true));
    }

    /// Stops the VM's own threads for good. Gives whether this thread is the first to do so.
    pub fn halt_vm(&self) -> bool {
        let world = World::stop(self);
        let is_first = vm().tables.exiting.compare_exchange(0, self.address(), SeqCst, SeqCst).is_ok();
        if is_first {
            let own = world.threads().iter().filter(|&&other| other != self && !other.is_foreign.get());
            own.for_each(|other| other.mark_suspended(true));
        }
        is_first
    }

    /// Of several threads that call this, the first decides the status.
    pub fn exit_process(&self, status: i32) -> ! {
        let (is_repeated, is_first) = (self.runs_exit_handlers(), self.halt_vm());
        self.become_safe();
        if is_first {
            crate::base::host::EXIT_HOOK.call(status);
            std::process::exit(status)
        } else if is_repeated {
            // SAFETY: it ends the process, which a handler has asked for.
            unsafe { libc::_exit(status) }
        }
        loop {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
}

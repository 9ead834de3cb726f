//! Asymmetric fences: threads that pass a point often do without a fence, because a thread that seldom needs them ordered
//! has the kernel fence them all.

use std::sync::Once;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// Once this is set, it stays so. Whoever reads it as clear fences itself.
pub static ARE_ASYMMETRIC: AtomicBool = AtomicBool::new(false);

/// Takes effect some milliseconds later, if the kernel allows it.
pub fn make_asymmetric() {
    static ASKED: Once = Once::new();
    let register = || ARE_ASYMMETRIC.store(membarrier(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED), SeqCst);
    ASKED.call_once(|| drop(std::thread::Builder::new().spawn(register)));
}

/// The seldom side, after an atomic write: each other thread has either made its stores visible, or will see the write.
pub(crate) fn fence_others() {
    while ARE_ASYMMETRIC.load(SeqCst) && !membarrier(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED) {
        let error = std::io::Error::last_os_error();
        assert!(error.kind() == std::io::ErrorKind::OutOfMemory, "membarrier has been forbidden: {error}");
    }
}

fn membarrier(command: libc::c_int) -> bool {
    // SAFETY: it takes no pointer.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

//! Shares the signals of faults with the handlers that others in the process have.
//!
//! One that was there first gets the faults that are not the VM's. So does a later one, if libjsig is preloaded: that
//! library keeps it from replacing the VM's, and hands it over on request.

use std::ffi::{CStr, c_int, c_void};
use std::sync::OnceLock;

pub type Handler = extern "C" fn(c_int, *mut libc::siginfo_t, *mut c_void);
type FindAction = extern "C" fn(c_int) -> Option<&'static libc::sigaction>;

struct Others {
    earlier: Vec<(c_int, libc::sigaction)>,
    from_libjsig: Option<FindAction>,
}

static OTHERS: OnceLock<Others> = OnceLock::new();

/// Gives the action that it replaces.
pub fn handle(signal: c_int, handler: Handler) -> libc::sigaction {
    // SAFETY: an all-zero action is valid, and the handler has the signature that `SA_SIGINFO` asks for.
    unsafe {
        let mut earlier: libc::sigaction = std::mem::zeroed();
        let sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART;
        libc::sigaction(signal, &libc::sigaction { sa_sigaction: handler as usize, sa_flags, ..earlier }, &mut earlier);
        earlier
    }
}

pub fn install(signals: impl Iterator<Item = c_int>, handler: Handler) {
    // SAFETY: the name is terminated.
    let find = |name: &CStr| unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) };
    let call = |name| {
        // SAFETY: libjsig's function of this name takes nothing.
        let function: Option<extern "C" fn()> = unsafe { std::mem::transmute(find(name)) };
        function.into_iter().for_each(|function| function());
    };
    // SAFETY: libjsig's function of this name has this type.
    let from_libjsig =
        unsafe { std::mem::transmute::<*mut c_void, Option<FindAction>>(find(c"JVM_get_signal_action")) };
    call(c"JVM_begin_signal_setting");
    OTHERS.get_or_init(|| Others { earlier: signals.map(|it| (it, handle(it, handler))).collect(), from_libjsig });
    call(c"JVM_end_signal_setting");
}

/// Gives whether another handler has taken the signal.
///
/// # Safety
/// The arguments are those that the VM's handler has got.
pub unsafe fn pass_on(signal: c_int, info: *mut libc::siginfo_t, context: *mut c_void) -> bool {
    let Some(others) = OTHERS.get() else { return false };
    let earlier = || others.earlier.iter().find_map(|(number, action)| (*number == signal).then_some(action));
    let Some(action) = others.from_libjsig.and_then(|find| find(signal)).or_else(earlier) else { return false };
    // SAFETY: the caller's promise. The flags say which arguments the handler takes, and more do no harm.
    unsafe {
        match action.sa_sigaction {
            libc::SIG_DFL => return false,
            // A true fault would come again at once.
            libc::SIG_IGN => return (*info).si_code <= 0,
            _ if action.sa_flags & libc::SA_RESETHAND != 0 && has_had_its_turn(signal) => return false,
            _ => {}
        }
        let mut mask = action.sa_mask;
        if action.sa_flags & libc::SA_NODEFER == 0 {
            libc::sigaddset(&mut mask, signal);
        }
        // The kernel restores the mask as the VM's handler returns.
        libc::pthread_sigmask(libc::SIG_BLOCK, &mask, std::ptr::null_mut());
        std::mem::transmute::<usize, Handler>(action.sa_sigaction)(signal, info, context);
    }
    true
}

/// For a handler that has asked to be called once.
fn has_had_its_turn(signal: c_int) -> bool {
    static CALLED: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    CALLED.fetch_or(1 << signal, std::sync::atomic::Ordering::SeqCst) >> signal & 1 != 0
}

/// Ends the process as the signal would have without the VM.
pub fn die_of(signal: c_int) {
    /// The kernel's form of an action: all zeroes for the default, of which the last word is the mask.
    const DEFAULT: [usize; 4] = [0; 4];
    // SAFETY: the action has that form. libjsig would keep `sigaction` from reaching the kernel.
    unsafe {
        libc::syscall(libc::SYS_rt_sigaction, signal, DEFAULT.as_ptr(), 0usize, size_of::<usize>());
        libc::raise(signal);
    }
}

//! The operating system's side of a thread: its creation, name, stack and signals.

use davit_heap::memory::{self, LIMITS};
use libc::c_int;
use std::cell::Cell;
use std::ffi::CString;
use std::io;
use std::mem::MaybeUninit;
use std::ptr::null_mut;

/// Native stack kept for the VM and for foreign code, below the deepest Java frame.
pub(crate) const NATIVE_RESERVE: usize = 256 << 10;
pub(crate) const SMALLEST_STACK: usize = 128 << 10;
pub(crate) const LARGEST_STACK: usize = 1 << 30;
/// Stack sizes are chosen for HotSpot, whose compiled frames can be half the size of any here.
pub(crate) const STACK_FACTOR: usize = 2;
const BASELINE_STACK_FACTOR: usize = 16;
const MOST_EXTRA_STACK: usize = 64 << 20;
/// Signal handlers get a stack of their own, so that they can report an overflow of the thread's.
pub(crate) const SIGNAL_STACK: usize = 512 << 10;
/// What glibc maps to make an arena, of which it keeps half.
const ARENA_RESERVATION: usize = 128 << 20;
/// Compiled code throws through these. The kernel kills a process that raises one while it is blocked.
const FAULTS: [c_int; 4] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE];

thread_local! {
    static IS_FOREIGN: Cell<bool> = const { Cell::new(true) };
    /// The signal mask and signal stack that the thread had before it attached.
    static EARLIER_SIGNALS: Cell<Option<(libc::sigset_t, libc::stack_t)>> = const { Cell::new(None) };
}

/// The native stack that holds the recursion that HotSpot fits in `stack_size` bytes. Baseline code, which runs only
/// when everything is compiled, gives each value a slot of its own.
pub fn native_stack_for(stack_size: usize, compiles_everything: bool) -> usize {
    let usual = stack_size.saturating_mul(STACK_FACTOR);
    let for_baseline = LIMITS.ration(stack_size.saturating_mul(BASELINE_STACK_FACTOR), 512).max(usual);
    if compiles_everything { for_baseline } else { usual }.min(stack_size.saturating_add(MOST_EXTRA_STACK))
}

/// Starts an OS thread with room for `stack_size` bytes of Java frames. The kernel keeps 15 bytes of its name.
pub fn spawn_native<R: Send + 'static>(
    name: &str,
    stack_size: usize,
    work: impl FnOnce() -> R + Send + 'static,
) -> io::Result<std::thread::JoinHandle<R>> {
    let stack_size = stack_size.clamp(SMALLEST_STACK, LARGEST_STACK) + NATIVE_RESERVE;
    let name = name.to_owned();
    // A thread without an arena soon fails to allocate. So it needs room for one, and takes that before the program can.
    if LIMITS.address_space.is_some() {
        memory::try_reserving(stack_size + ARENA_RESERVATION)?;
    }
    let (has_allocated, allocated) = LIMITS.address_space.map(|_| std::sync::mpsc::channel::<()>()).unzip();
    let spawned = std::thread::Builder::new().stack_size(stack_size).spawn(davit_heap::unconfined(move || {
        IS_FOREIGN.set(false);
        set_native_name(&name);
        drop(has_allocated);
        work()
    }));
    allocated.into_iter().for_each(|allocated| _ = allocated.recv());
    spawned
}

/// Whether C code started the current thread.
pub fn is_foreign() -> bool {
    IS_FOREIGN.get()
}

/// Names the current thread for `top`, `perf` and debuggers. One that C code started keeps the name that it has.
pub fn set_native_name(name: &str) {
    if !is_foreign() {
        let name = CString::new(name.replace('\0', " ")).unwrap_or_default();
        // SAFETY: the name is terminated, and the kernel takes as much as it has room for.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
    }
}

/// The stack pointer below which Java code overflows the current thread's stack.
pub(crate) fn native_limit() -> usize {
    let mut attributes = MaybeUninit::uninit();
    let (mut low, mut size) = (null_mut(), 0);
    // SAFETY: the first call initialises the attributes, and the last frees them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            // The call needs memory, and without it only the least can be counted on.
            return &raw const size as usize - SMALLEST_STACK / 2;
        }
        libc::pthread_attr_getstack(attributes.as_ptr(), &mut low, &mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
    }
    let limit = low as usize + NATIVE_RESERVE.min(size / 2);
    // The stack of a host's first thread may have no limit at all.
    // SAFETY: they have no preconditions.
    let is_first = is_foreign() && unsafe { libc::gettid() == libc::getpid() };
    if is_first { limit.max((low as usize + size).saturating_sub(MOST_EXTRA_STACK)) } else { limit }
}

/// For the current thread, and those that it starts. Gives the mask that it had.
pub fn unblock_signals(signals: &[c_int]) -> libc::sigset_t {
    // SAFETY: zero is an empty set, and the pointers are good for the calls.
    unsafe {
        let (mut set, mut earlier) = std::mem::zeroed();
        signals.iter().for_each(|&signal| _ = libc::sigaddset(&mut set, signal));
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, &mut earlier);
        earlier
    }
}

/// Lets the current thread take the VM's signals.
///
/// # Safety
/// The `SIGNAL_STACK` bytes at `stack` are the thread's own until it calls `restore_signals`.
pub(crate) unsafe fn receive_signals(stack: usize) {
    let stack = libc::stack_t { ss_sp: stack as _, ss_flags: 0, ss_size: SIGNAL_STACK };
    let mut earlier = libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };
    // SAFETY: the caller's promise.
    unsafe { libc::sigaltstack(&stack, &mut earlier) };
    EARLIER_SIGNALS.set(Some((unblock_signals(&FAULTS), earlier)));
}

pub(crate) fn restore_signals() {
    let Some((mask, stack)) = EARLIER_SIGNALS.take() else { return };
    // SAFETY: the thread had both before.
    unsafe {
        libc::sigaltstack(&stack, null_mut());
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, null_mut());
    }
}

//! Finds where a thread is in compiled code at this instant, with a signal, rather than at its next poll.

use davit_abi::code::Site;
use davit_runtime::Thread;
use davit_runtime::frames::{code, diversion};
use davit_runtime::model::CompiledMethod;
use davit_runtime_stubs::arch::interrupted_at;
use std::sync::Once;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed, Ordering::SeqCst};
use std::time::{Duration, Instant};

const MOST_FRAMES: usize = 128;
/// A thread that has no processor, or has masked the signal, is sampled at its next poll.
const PATIENCE: Duration = Duration::from_millis(1);
/// What `ASKED` is other than the address of the thread that is to answer.
const IDLE: usize = 0;
const ANSWERING: usize = 1;

static ASKED: AtomicUsize = AtomicUsize::new(IDLE);
/// The interrupted instruction, and the return addresses of the compiled frames right below it.
static ADDRESSES: [AtomicUsize; MOST_FRAMES] = [const { AtomicUsize::new(0) }; MOST_FRAMES];
static COUNT: AtomicUsize = AtomicUsize::new(0);
/// Of the oldest of those frames.
static BASE: AtomicUsize = AtomicUsize::new(0);

/// The newest frames of a thread, each with its innermost scope, and the base of the oldest.
pub type Top = (Vec<(&'static CompiledMethod, u32)>, usize);

/// The JDK takes the second from the top.
fn signal() -> libc::c_int {
    libc::SIGRTMAX() - 4
}

extern "C" fn answer(_: libc::c_int, _: *mut libc::siginfo_t, context: &libc::ucontext_t) {
    if Thread::try_current().is_some_and(|own| ASKED.compare_exchange(own.address(), ANSWERING, SeqCst, SeqCst).is_ok())
    {
        let [mut address, mut top, mut base] = interrupted_at(context);
        let mut count = 0;
        let is_whole = |address: usize, top: usize, base: usize| {
            code::find(address).is_some_and(|code| base.wrapping_sub(top) == code.frame.frame_size as usize)
        };
        // A method that has no frame, or none yet, still has its caller's base, and its return address is near the top.
        if code::find(address).is_some() && !is_whole(address, top, base) {
            // SAFETY: the stack goes on for more than two words.
            let word = |at: usize| Some(unsafe { *(at as *const usize) }).map(|it| diversion(it).map_or(it, |it| it.0));
            let caller =
                |at: usize| word(at).filter(|&returns_to| is_whole(returns_to, at + 8, base)).zip(Some(at + 8));
            ADDRESSES[0].store(address, Relaxed);
            BASE.store(0, Relaxed);
            ((address, top), count) = (caller(top).or_else(|| caller(top + 8)).unwrap_or_default(), 1);
        }
        while count < MOST_FRAMES && is_whole(address, top, base) {
            ADDRESSES[count].store(address, Relaxed);
            BASE.store(base, Relaxed);
            // SAFETY: it is a whole frame, which starts with these two words.
            let [caller, returns_to] = unsafe { *(base as *const [usize; 2]) };
            (address, top, base, count) =
                (diversion(returns_to).map_or(returns_to, |it| it.0), base + 16, caller, count + 1);
        }
        COUNT.store(count, Relaxed);
        ASKED.store(IDLE, SeqCst);
    }
}

/// Only calls, polls and checks say which inlined method they belong to. This is the next of them, or else the last.
fn scope_near(code: &CompiledMethod, offset: u32) -> Option<u32> {
    let sites = &code.frame.sites;
    let site_after = |offset: u32| sites.get(sites.partition_point(|site: &Site| site.offset <= offset));
    let detours = [&code.frame.patch_points, &code.frame.null_checks].into_iter().filter_map(|detours| {
        let detour = detours.get(detours.partition_point(|detour| detour.from < offset))?;
        Some((detour.from, site_after(detour.to)?))
    });
    let nearest = detours.chain(site_after(offset).map(|site| (site.offset, site))).min_by_key(|it| it.0);
    let outermost = || code.frame.scopes.iter().position(|scope| scope.caller.is_none()).map(|index| index as u32);
    nearest.map(|it| it.1).or(sites.last()).map(|site| site.scope).or_else(outermost)
}

/// `None` unless the thread is in compiled code. The caller keeps it from ending, and the result is good until a safepoint.
pub fn locate(target: &Thread) -> Option<Top> {
    static INSTALL: Once = Once::new();
    // SAFETY: zero is an empty `sigaction`, and the handler takes what `SA_SIGINFO` gives.
    INSTALL.call_once(|| unsafe {
        let sa_flags = libc::SA_SIGINFO | libc::SA_RESTART | libc::SA_ONSTACK;
        let action = libc::sigaction { sa_sigaction: answer as *const () as usize, sa_flags, ..std::mem::zeroed() };
        libc::sigaction(signal(), &action, std::ptr::null_mut());
    });
    ASKED.store(target.address(), SeqCst);
    // SAFETY: the caller's promise.
    unsafe { libc::pthread_kill(target.os_thread(), signal()) };
    let deadline = Instant::now() + PATIENCE;
    while ASKED.load(SeqCst) != IDLE {
        if Instant::now() > deadline && ASKED.compare_exchange(target.address(), IDLE, SeqCst, SeqCst).is_ok() {
            return None;
        }
        std::thread::yield_now();
    }
    let frames = ADDRESSES[..COUNT.load(Relaxed)].iter().enumerate().map(|(depth, address)| {
        let (address, code) = (address.load(Relaxed), code::find(address.load(Relaxed))?);
        let scope = if depth == 0 {
            scope_near(code, (address - code.addresses.start) as u32)
        } else {
            Some(code.site(address)?.scope)
        };
        Some((code, scope?))
    });
    Some((frames.collect::<Option<Vec<_>>>().filter(|frames| !frames.is_empty())?, BASE.load(Relaxed)))
}

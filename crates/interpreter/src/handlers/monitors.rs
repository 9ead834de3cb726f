//! `monitorenter`, `monitorexit` and synchronized methods. A frame must leave the locks as it found them.

use super::exceptions::{null_pointer, unwind_caller};
use super::slow_handler;
use super::suspension::exit_to_suspend;
use crate::machine::{Fp, Ip, handler, jump};
use crate::operands::*;
use davit_abi::ObjRef;
use davit_classfile::access;
use davit_runtime::model::Activity;
use davit_runtime::services::objects::exceptions::ILLEGAL_MONITOR_STATE;
use davit_runtime::{Result, Thread};

handler!(
    /// Follows the entry of a method that locks.
    note_lock_depth(ip, fp, thread) {
        fp.set_saved(thread.lock_depth());
        ip.next(fp, thread)
    }
);

handler!(
    /// Locks the object at the instruction's home.
    enter(ip, fp, thread) {
        match fp.object(ip.home()) {
            None => jump!(null_pointer, ip, fp, thread),
            Some(object) if thread.try_lock(object) => ip.next(fp, thread),
            Some(_) => jump!(enter_slowly, ip, fp, thread),
        }
    }
);

handler!(#[cold] #[inline(never)] enter_slowly(ip, fp, thread) {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, thread: &Thread) {
        fp.publish(ip, Activity::Preparing, thread);
        thread.scope(|| thread.lock_or_ask_to_suspend(thread.handle(fp.object(ip.home()).expect("`enter` has checked"))));
    }
    work(ip, fp, thread);
    if thread.wants_to_suspend() { exit_to_suspend(thread) } else { ip.next(fp, thread) }
});

handler!(exit(ip, fp, thread) {
    match fp.object(ip.home()) {
        None => jump!(null_pointer, ip, fp, thread),
        Some(object) if thread.lock_depth() > fp.saved && thread.try_unlock(object) => ip.next(fp, thread),
        Some(_) => jump!(exit_slowly, ip, fp, thread),
    }
});

slow_handler!(exit_slowly(ip, fp, thread) Preparing {
    let object = fp.object(ip.home()).filter(|&object| thread.locked_objects().skip(fp.saved).any(|held| held == object));
    thread.unlock(thread.handle(object.ok_or_else(|| thread.not_owner())?)).map(|()| ip.offset(1))
});

handler!(
    /// Comes before each return of a method that locks.
    leave(ip, fp, thread) {
        let own = ip.get(OWN_LOCKS) as usize;
        let unlock = |object: ObjRef| thread.try_unlock(object);
        if thread.lock_depth() == fp.saved + own && (own == 0 || thread.locked_objects().next_back().is_some_and(unlock)) {
            return ip.next(fp, thread);
        }
        fp.publish(ip, Activity::Throwing, thread);
        match release_all(fp, thread) {
            Ok(()) => ip.next(fp, thread),
            Err(_) => jump!(unwind_caller, ip, fp, thread),
        }
    }
);

/// Releases what a frame that is ending still holds. This collects only when it fails, which it does unless that is
/// exactly a synchronized method's own lock.
#[inline(never)]
pub fn release_all(fp: Fp, thread: &Thread) -> Result<()> {
    let is_balanced = thread.lock_depth() == fp.saved + usize::from(fp.running_method().has(access::SYNCHRONIZED));
    thread.unlock_down_to(fp.saved);
    if is_balanced {
        return Ok(());
    }
    thread.exception.set(None);
    Err(thread.throw_without_message(&ILLEGAL_MONITOR_STATE))
}

//! Jumps.

use super::arithmetic::Number;
use super::entry::exit_to;
use super::exceptions::unwind;
use crate::machine::{Errand, Fp, Handler, Ip, handler, jump};
use crate::operands::*;
use crate::translation::{Translation, cases};
use davit_abi::MethodBlock;
use davit_classfile::Kind;
use davit_classfile::bytecode::Condition;
use davit_runtime::model::Activity;
use davit_runtime::{Result, Thread, vm};
use davit_runtime_stubs::arch::adapters::replacing_glue;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

/// The outcomes of a comparison, as bits of the set in which a branch is taken.
const LESS: u8 = 1;
const EQUAL: u8 = 2;
const GREATER: u8 = 4;

handler!(branch[T: Number, const WHEN: u8, const UNORDERED: bool, const IMMEDIATE: bool, const PROFILE: bool](ip, fp, thread) {
    let (a, b) = (fp.get::<T>(ip.get(COMPARED)), T::operand::<IMMEDIATE>(ip, fp, COMPARED_WITH));
    let holds = |outcomes| match outcomes {
        LESS => a < b,
        EQUAL => a == b,
        GREATER => a > b,
        3 => a <= b,
        5 => a.partial_cmp(&b).is_some_and(std::cmp::Ordering::is_ne),
        _ => a >= b,
    };
    if if UNORDERED { !holds(WHEN ^ 7) } else { holds(WHEN) } {
        if PROFILE {
            ip.count(TAKEN);
        }
        // Two separate jumps, so that the processor predicts the branch rather than waits for a select.
        std::hint::cold_path();
        return ip.target(TARGET).run(fp, thread);
    }
    if PROFILE {
        ip.count(NOT_TAKEN);
    }
    ip.next(fp, thread)
});

/// `unordered` is what comparing with NaN gives: -1 or 1. Floating-point comparisons have no `immediate` form.
pub fn conditional(kind: Kind, condition: Condition, unordered: i8, immediate: bool, profile: bool) -> Handler {
    fn choose<T: Number, const WHEN: u8, const FLOATING: bool>(
        unordered: i8,
        immediate: bool,
        profile: bool,
    ) -> Handler {
        match (FLOATING && WHEN & if unordered < 0 { LESS } else { GREATER } != 0, !FLOATING && immediate, profile) {
            (true, _, true) => branch::<T, WHEN, true, false, true>,
            (true, _, false) => branch::<T, WHEN, true, false, false>,
            (_, true, true) => branch::<T, WHEN, false, true, true>,
            (_, true, false) => branch::<T, WHEN, false, true, false>,
            (_, _, true) => branch::<T, WHEN, false, false, true>,
            (_, _, false) => branch::<T, WHEN, false, false, false>,
        }
    }
    fn of_type<T: Number, const FLOATING: bool>(condition: Condition) -> fn(i8, bool, bool) -> Handler {
        match condition {
            Condition::Eq => choose::<T, EQUAL, FLOATING>,
            Condition::Ne => choose::<T, { LESS | GREATER }, FLOATING>,
            Condition::Lt => choose::<T, LESS, FLOATING>,
            Condition::Ge => choose::<T, { EQUAL | GREATER }, FLOATING>,
            Condition::Gt => choose::<T, GREATER, FLOATING>,
            Condition::Le => choose::<T, { LESS | EQUAL }, FLOATING>,
        }
    }
    let choose = match kind {
        Kind::Int => of_type::<i32, false>(condition),
        Kind::Long | Kind::Reference => of_type::<i64, false>(condition),
        Kind::Float => of_type::<f32, true>(condition),
        Kind::Double => of_type::<f64, true>(condition),
    };
    choose(unordered, immediate, profile)
}

handler!(goto(ip, fp, thread) {
    ip.target(TARGET).run(fp, thread)
});

handler!(switch[const DENSE: bool, const PROFILE: bool](ip, fp, thread) {
    let (key, cases) = (fp.get::<i32>(ip.get(KEY)), cases(ip));
    let default = cases.len() - 1;
    let index = if DENSE {
        (key.wrapping_sub(cases[0].key) as u32 as usize).min(default)
    } else {
        cases[..default].binary_search_by_key(&key, |case| case.key).unwrap_or(default)
    };
    if PROFILE {
        cases[index].count.store(cases[index].count.load(Relaxed).wrapping_add(1), Relaxed);
    }
    cases[index].target().run(fp, thread)
});

/// Counts towards the next tier, and says whether the method has more budget.
#[inline(always)]
pub fn spend(method: &MethodBlock) -> bool {
    let budget = method.budget.load(Relaxed).wrapping_sub(1);
    method.budget.store(budget, Relaxed);
    budget >= 0
}

handler!(
    /// Starts a loop, or jumps back to its start, which is then in `TARGET`.
    iterate[const JUMP: bool, const PROFILE: bool](ip, fp, thread) {
        let header = if JUMP { ip.target(TARGET) } else { ip };
        if PROFILE && !spend(&ip.method(LOOP_METHOD).block) || thread.poll_request.load(Relaxed) != 0 {
            return jump!(pause_loop, header, fp, thread);
        }
        header.next(fp, thread)
    }
);

handler!(#[cold] #[inline(never)] pause_loop(ip, fp, thread) {
    #[inline(never)]
    fn work(ip: Ip, fp: Fp, thread: &Thread) -> Result<Option<&'static MethodBlock>> {
        fp.publish(ip, Activity::Preparing, thread);
        thread.poll()?;
        let method = ip.method(LOOP_METHOD);
        let Some(policy) = vm().policy.filter(|_| method.block.budget.load(Relaxed) < 0) else { return Ok(None) };
        // Compiled code can take over only a frame whose operand stack is empty, and that no debugger watches.
        let is_observed = || Translation::existing(method).is_some_and(|it| it.is_diverted() || it.observed_with(ip).is_some());
        let is_watched = || !thread.attention().is_empty() && is_observed();
        if ip.depth != 0 || is_watched() {
            thread.scope(|| policy.hot_method(thread, method));
            return Ok(None);
        }
        Ok(thread.scope(|| policy.hot_loop(thread, method, ip.bci)).filter(|_| !is_watched()))
    }
    match work(ip, fp, thread) {
        Ok(None) => ip.next(fp, thread),
        Ok(Some(code)) => enter_loop(code, fp.slot(ip.get(LOOP_LOCALS)) as usize, fp, thread),
        Err(_) => jump!(unwind, ip, fp, thread),
    }
});

/// Has `code` take over the loop that `fp` is in. The frame is popped, but its `locals` stay until the code has read them.
#[inline(always)]
fn enter_loop(code: &MethodBlock, locals: usize, fp: Fp, thread: &Thread) -> Errand {
    let caller = fp.caller();
    // Otherwise a loop that keeps leaving compiled code and entering it again would fill the stack.
    if caller.method == 0 && caller.ip().get(IS_RESUMPTION) != 0 {
        exit_to(code, replacing_glue(), locals, caller.caller(), thread)
    } else {
        exit_to(code, code.adapter.load(Acquire), locals, caller, thread)
    }
}

//! Makes threads and code obey what the environments have asked for.
//!
//! A compiled frame that is stopped at a poll or an allocation cannot be read or taken over. It gets further within
//! microseconds, so whoever needs it tries again.

use super::environment::Environment;
use super::error::Status;
use super::event::Kind;
use super::records::{Key, RECORDS, RESUMED};
use super::stacks::Stack;
use davit_runtime::model::{Attention, Marks, World, all_classes};
use davit_runtime::{Handle, MethodRef, Thread, vm};
use davit_runtime_stubs::compiled::view::{bring_up_to_date, is_transparent, take_over};
use std::time::Duration;

/// A thread that is in an agent's callback, or waits for memory, may stay where it is for any time.
const MOST_TRIES: u32 = 2000;
const BETWEEN_TRIES: Duration = Duration::from_micros(50);
/// The bits that follow from the records.
const TRACING: Attention = Attention::CALLS.union(Attention::STEPS).union(Attention::RETURNS);

/// `attempt` is told whether it is the last, and says whether it has succeeded.
fn persist(thread: &Thread, mut attempt: impl FnMut(bool) -> Status<bool>) -> Status {
    let mut tries = 1;
    while !attempt(tries == MOST_TRIES)? && tries < MOST_TRIES {
        thread.blocking(|| std::thread::sleep(BETWEEN_TRIES));
        tries += 1;
    }
    Ok(())
}

/// For a thread that is the current one, or stopped.
pub fn attend(runner: &Thread) {
    let key = Thread::current().scope(|| runner.running_java_thread().map(Key::of));
    runner.attend(TRACING, key.map(|key| RECORDS.lock().attention(key)).unwrap_or_default());
}

/// Gives each thread its attention, and takes over the frames that must not go on as they are.
pub fn update_threads(thread: &Thread) {
    _ = persist(thread, |_| {
        let world = World::stop(thread);
        world.threads().iter().for_each(|runner| attend(runner));
        Ok(world.threads().iter().filter(|&&runner| !bring_up_to_date(runner) && runner != thread).count() == 0)
    });
}

/// Has the code follow the environments' breakpoints and watches. Only the methods that are `affected` may have changed.
pub fn update_marks(thread: &Thread, affected: impl Fn(MethodRef) -> bool) {
    let (world, mut marks) = (World::stop(thread), Marks::default());
    for environment in Environment::all() {
        let requests = &mut *environment.requests.lock();
        requests.breakpoints.retain(|&(id, bci)| {
            id.checked(thread).map(|method| marks.breakpoints.insert((method.original().address(), bci))).is_some()
        });
        requests.watches.retain(|&(id, is_write)| {
            id.checked(thread).map(|it| marks.fields.insert((it.name.into(), it.descriptor.into(), is_write))).is_some()
        });
    }
    vm().debugging.set_marks(&world, marks);
    let is_observed = |method| affected(method) && vm().debugging.observes(method);
    // SAFETY: the world is stopped.
    let methods = unsafe { all_classes() }.into_iter().flat_map(|class| class.methods());
    methods.filter(|&method| method.body_if_prepared().is_some() && is_observed(method)).for_each(vm().engine.observe);
    vm().policy.into_iter().for_each(|policy| policy.invalidate(&world, &is_observed));
    drop(world);
    update_threads(thread);
}

/// Has all code made again if it must do more for these events. It never does less again, since stepping turns some of them
/// on and off all the time. Without a thread, no method has run yet.
pub fn update_scrutiny(thread: Option<&Thread>, enabled: u64) {
    let wanted = |mut scrutiny: davit_abi::query::Scrutiny| {
        scrutiny.shows_exceptions |= enabled & (Kind::Exception.bit() | Kind::ExceptionCatch.bit()) != 0;
        scrutiny.shows_allocations |= enabled & Kind::VmObjectAlloc.bit() != 0;
        scrutiny
    };
    if wanted(vm().debugging.scrutiny()) != vm().debugging.scrutiny() {
        let world = thread.map(World::stop);
        vm().debugging.set_scrutiny(wanted(vm().debugging.scrutiny()));
        world.zip(vm().policy).into_iter().for_each(|(world, policy)| policy.invalidate(&world, &|_| true));
        thread.into_iter().for_each(update_threads);
    }
}

/// Stops a thread or lets it go, as its record says. Gives `false` if it has to get further first. It is stopped.
fn obey(runner: &Thread, key: Key, is_last_try: bool) -> bool {
    let is_wanted = RECORDS.lock().is_suspended(key);
    let is_settled = !vm().debugging.keeps_frames() || runner.is_suspended() || runner == Thread::current();
    if is_wanted && !is_settled && !is_last_try && !runner.own_physical_frames().next().is_none_or(is_transparent) {
        // A frame without a loop has no poll that it can leave at, but then its caller is not far.
        runner.own_physical_frames().take(2).for_each(|frame| _ = take_over(frame));
        runner.attend(Attention::HALT, Attention::HALT);
        return false;
    }
    runner.attend(Attention::HALT, Attention::empty());
    runner.mark_suspended(is_wanted);
    true
}

/// Follows a change of one thread's record. The current thread goes on until its next safepoint.
pub fn update_suspension(thread: &'static Thread, target: Handle) -> Status {
    let key = Key::of(target);
    persist(thread, |is_last| Stack::with(thread, target, |it| Ok(it.runner().is_none_or(|it| obey(it, key, is_last)))))
}

/// The same for all virtual threads.
pub fn update_virtual_suspension(thread: &Thread) {
    _ = persist(thread, |is_last| {
        let world = World::stop(thread);
        let carriers = world.threads().iter().filter(|&&runner| runner.carried().is_some());
        let mounted = carriers.filter_map(|&runner| Some((runner, Key::of(runner.running_java_thread()?))));
        let mounted = Vec::from_iter(mounted);
        let others = mounted.iter().filter(|(runner, _)| *runner != thread);
        let is_done = others.filter(|&&(runner, key)| !obey(runner, key, is_last)).count() == 0;
        mounted
            .iter()
            .filter(|(runner, _)| *runner == thread && is_done)
            .for_each(|&(it, key)| _ = obey(it, key, true));
        Ok(is_done)
    });
}

/// Waits while the virtual thread is suspended, and then takes on its attention.
pub fn before_mounting(thread: &Thread, key: Key) {
    while RECORDS.lock().is_suspended(key) {
        thread.blocking(|| RESUMED.wait_while(&mut RECORDS.lock(), |records| records.is_suspended(key)));
    }
    thread.attend(TRACING | Attention::HALT, RECORDS.lock().attention(key));
}

/// A carrier that has been suspended meanwhile stops now.
pub fn after_unmounting(thread: &Thread) {
    // It was meant for a frame of the virtual thread's.
    thread.take_intervention();
    attend(thread);
    if !thread.attention().is_empty() {
        bring_up_to_date(thread);
    }
    thread.java_thread().into_iter().for_each(|object| _ = obey(thread, Key::of(object), true));
    thread.await_resumption();
}

//! Who holds Java's monitors, and who waits for them.

use crate::jvmti::call::{Call, JavaThread, Out, give_list};
use crate::jvmti::error::Status;
use crate::jvmti::stacks::Stack;
use crate::management::snapshot::held_monitors;
use davit_natives::env::JObject;
use davit_runtime::model::{Status as ThreadStatus, World};
use davit_runtime::{Handle, vm};

/// Each once, with the depth of the newest frame that has entered it.
fn owned(call: &Call, target: JavaThread) -> Status<Vec<(Handle, Option<usize>)>> {
    Stack::with(call.thread(), target.0, |stack| {
        let ((entered, awaited), mut seen) = (stack.monitors(), rustc_hash::FxHashSet::default());
        let mut held = held_monitors(&stack.frames(usize::MAX), entered.into_iter(), awaited);
        held.retain(|(monitor, _)| seen.insert(monitor.raw()));
        Ok(held)
    })
}

pub fn owned_by(call: &Call, target: JavaThread, count: Out<i32>, first: Out<*mut JObject>) -> Status {
    call.lend_all(&Vec::from_iter(owned(call, target)?.into_iter().map(|held| held.0)), count, first)
}

#[repr(C)]
pub struct Entry {
    monitor: JObject,
    depth: i32,
}

pub fn owned_with_depths(call: &Call, target: JavaThread, count: Out<i32>, first: Out<*mut Entry>) -> Status {
    let held = owned(call, target)?;
    let entries = held.iter().map(|it| Entry { monitor: JObject::default(), depth: it.1.map_or(-1, |it| it as i32) });
    give_list(entries, count, first)?.iter_mut().zip(&held).for_each(|(entry, it)| call.lend(&mut entry.monitor, it.0));
    Ok(())
}

pub fn contended(call: &Call, JavaThread(target): JavaThread, monitor: Out<JObject>) -> Status {
    Stack::with(call.thread(), target, |stack| {
        // Until JDK 23, a wait for a notification counts too.
        let counts = vm().config.release < 23 || stack.status(target) == ThreadStatus::Blocked as i32;
        call.lend(monitor, stack.monitors().1.filter(|_| counts));
        Ok(())
    })
}

#[repr(C)]
pub struct Usage {
    owner: JObject,
    entry_count: i32,
    entering_count: i32,
    entering: *mut JObject,
    waiting_count: i32,
    waiting: *mut JObject,
}

pub fn usage(call: &Call, object: Handle, usage: Out<Usage>) -> Status {
    let world = World::stop(call.thread());
    let entries = |runner: &&davit_runtime::Thread| {
        let all = runner.locked_objects().chain(runner.foreign_locked_objects());
        let count = all.filter(|&held| held == object.raw()).count();
        (count > 0 && runner.blocker() != Some(object)).then(|| (runner.running_java_thread(), count as i32))
    };
    let (owner, entry_count) = world.threads().iter().find_map(entries).unwrap_or_default();
    let [entering, waiting] = call.thread().queued_on(object);
    usage.entry_count = entry_count;
    call.lend(&mut usage.owner, owner);
    call.lend_all(&entering, &mut usage.entering_count, &mut usage.entering)?;
    call.lend_all(&waiting, &mut usage.waiting_count, &mut usage.waiting)
}

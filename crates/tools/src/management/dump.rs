//! The thread dump that SIGQUIT asks for, in the form that tools expect of HotSpot.

use super::snapshot::{self, ThreadState, Wait};
use davit_natives::settings::{VM_NAME, settings};
use davit_runtime::model::Status;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::services::release::{THREAD_DAEMON, THREAD_PRIORITY};
use davit_runtime::{Handle, Thread};
use std::fmt::{Result, Write};

pub fn thread_dump(thread: &Thread, with_synchronizers: bool) -> String {
    let mut text = String::new();
    let states = snapshot::take(thread, usize::MAX, with_synchronizers);
    write_dump(&mut text, &states, with_synchronizers).expect("a string takes any text");
    text
}

fn name(state: &ThreadState) -> String {
    state.object.get(&known::THREAD_NAME).map(strings::to_rust).unwrap_or_default()
}

fn identify(lock: Handle) -> String {
    let mirrored = if lock.class() == known::CLASS.get() { format!(" for {}", lock.as_class()) } else { String::new() };
    format!("<{:#018x}> (a {}{mirrored})", lock.raw().address(), lock.class())
}

fn state_name(status: i32) -> &'static str {
    let names = [
        (Status::Sleeping, "TIMED_WAITING (sleeping)"),
        (Status::Waiting, "WAITING (on object monitor)"),
        (Status::TimedWaiting, "TIMED_WAITING (on object monitor)"),
        (Status::Parked, "WAITING (parking)"),
        (Status::TimedParked, "TIMED_WAITING (parking)"),
        (Status::Blocked, "BLOCKED (on object monitor)"),
    ];
    names.into_iter().find(|(known, _)| *known as i32 == status).map_or("RUNNABLE", |(_, name)| name)
}

fn write_dump(out: &mut String, states: &[ThreadState], with_synchronizers: bool) -> Result {
    writeln!(out, "Full thread dump {VM_NAME} ({} {}):\n", settings().vm_version, settings().vm_info)?;
    for state in states {
        let daemon = if THREAD_DAEMON.get(state.object) != 0 { " daemon" } else { "" };
        let (priority, kernel_id) = (THREAD_PRIORITY.get(state.object), state.kernel_id);
        writeln!(out, "\"{}\" #{}{daemon} prio={priority} nid={kernel_id:#x}", name(state), state.id)?;
        match state.carried {
            Some(carried) => writeln!(out, "   Carrying virtual thread #{}", carried.get(&known::THREAD_ID))?,
            None => writeln!(out, "   java.lang.Thread.State: {}", state_name(state.status))?,
        }
        write_stack(out, state, states)?;
        if with_synchronizers {
            let owned = state.synchronizers.iter().map(|&lock| identify(lock)).collect::<Vec<_>>().join("\n\t- ");
            writeln!(
                out,
                "\n   Locked ownable synchronizers:\n\t- {}",
                if owned.is_empty() { "None" } else { &owned }
            )?;
        }
        writeln!(out)?;
    }
    let cycles = snapshot::deadlocks(states, true);
    for cycle in &cycles {
        writeln!(out, "Found one Java-level deadlock:\n=============================")?;
        for (&waiter, &owner) in cycle.iter().zip(cycle.iter().cycle().skip(1)) {
            let lock = states[waiter].awaited.map(|(lock, _)| identify(lock)).unwrap_or_default();
            let (waiter, owner) = (name(&states[waiter]), name(&states[owner]));
            writeln!(out, "\"{waiter}\":\n  waiting to lock {lock},\n  which is held by \"{owner}\"\n")?;
        }
    }
    match cycles.len() {
        0 => Ok(()),
        1 => writeln!(out, "Found 1 deadlock.\n"),
        count => writeln!(out, "Found {count} deadlocks.\n"),
    }
}

fn write_stack(out: &mut String, state: &ThreadState, states: &[ThreadState]) -> Result {
    for (depth, &frame) in state.frames.iter().enumerate() {
        writeln!(out, "\tat {frame}")?;
        if let Some((lock, wait)) = state.awaited.filter(|_| depth == 0) {
            let verb = match wait {
                Wait::ToEnter => "waiting to lock",
                Wait::ForNotification => "waiting on",
                Wait::Parked => "parking to wait for ",
            };
            let owner = state.awaited_owner.map(|owner| format!(" owned by \"{}\"", name(&states[owner])));
            writeln!(out, "\t- {verb} {}{}", identify(lock), owner.unwrap_or_default())?;
        }
        for (lock, _) in state.monitors.iter().filter(|held| held.1 == Some(depth)) {
            writeln!(out, "\t- locked {}", identify(*lock))?;
        }
    }
    Ok(())
}

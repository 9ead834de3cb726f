//! Capabilities, and turning events on and off.

use super::threads::key_of_living;
use crate::jvmti::call::{Call, Items, JavaThread, Out, Parameter};
use crate::jvmti::capability::{Can, DEBUGGING, EARLY};
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::event::{Kind, Phase};
use crate::jvmti::records::RECORDS;
use crate::jvmti::service::Code;
use crate::jvmti::{control, delivery, listener};
use davit_natives::env::JObject;
use davit_runtime::model::World;
use davit_runtime::{Thread, vm};
use std::sync::atomic::Ordering::SeqCst;
use strum::VariantArray;

/// `jvmtiCapabilities`, which C aligns as it does an int.
pub type Capabilities = [u32; 4];

fn bits_of(capabilities: &Capabilities) -> u64 {
    u64::from(capabilities[0]) | u64::from(capabilities[1]) << 32
}

fn from_bits(bits: u64) -> Capabilities {
    [bits as u32, (bits >> 32) as u32, 0, 0]
}

fn potential(call: &Call) -> u64 {
    let is_late = Phase::now() != Phase::OnLoad;
    let withheld = [
        (is_late, EARLY),
        (is_late && !vm().debugging.keeps_frames(), DEBUGGING),
        (vm().config.release < 21, &[Can::SupportVirtualThreads]),
    ];
    let withheld = withheld.into_iter().filter(|it| it.0).fold(0, |bits, it| bits | Can::all_of(it.1));
    Can::all_of(Can::VARIANTS) & !withheld | call.environment.capabilities.load(SeqCst)
}

pub fn potential_capabilities(call: &Call, capabilities: Out<Capabilities>) -> Status {
    *capabilities = from_bits(potential(call));
    Ok(())
}

pub fn capabilities(call: &Call, capabilities: Out<Capabilities>) -> Status {
    *capabilities = from_bits(call.environment.capabilities.load(SeqCst));
    Ok(())
}

pub fn add_capabilities(call: &Call, wanted: Items<Capabilities>) -> Status {
    // Bits that no release has given a meaning may hold anything.
    let wanted = bits_of(&wanted.first(1)?[0]) & Can::all_of(Can::VARIANTS);
    ensure(wanted & !potential(call) == 0, Error::NotAvailable)?;
    if wanted & Can::all_of(DEBUGGING) != 0 {
        vm().debugging.keep_frames();
    }
    call.environment.retransforms.fetch_or(wanted & Can::RetransformClasses.bit() != 0, SeqCst);
    call.environment.capabilities.fetch_or(wanted, SeqCst);
    Ok(())
}

pub fn relinquish_capabilities(call: &Call, unwanted: Items<Capabilities>) -> Status {
    call.environment.capabilities.fetch_and(!bits_of(&unwanted.first(1)?[0]), SeqCst);
    Ok(())
}

pub fn set_callbacks(call: &Call, callbacks: Option<Out<usize>>, size: i32) -> Status {
    let given = match callbacks {
        Some(first) => Items::read(first)?.first(size / size_of::<usize>() as i32)?,
        None => &mut [],
    };
    let functions = given.iter().copied().chain(std::iter::repeat(0));
    call.environment.callbacks.iter().zip(functions).for_each(|(callback, function)| callback.store(function, SeqCst));
    Ok(())
}

/// Runs `work` in the VM if that is live. While agents are loaded there is no thread.
fn when_possible(call: &Call, work: impl FnOnce(Option<&'static Thread>) -> Status) -> Status {
    if Phase::now() == Phase::OnLoad { work(None) } else { call.in_vm(|thread| work(Some(thread))) }
}

pub fn set_mode(call: &Call, mode: i32, kind: i32, target: JObject) -> Status {
    let kind = Kind::from_repr(kind).ok_or(Error::InvalidEventType)?;
    ensure(matches!(mode, 0 | 1), Error::IllegalArgument)?;
    let is_allowed = mode == 0 || kind.capability().is_none_or(|capability| call.environment.can(capability));
    let changed = |enabled: u64| if mode == 1 { enabled | kind.bit() } else { enabled & !kind.bit() };
    when_possible(call, |thread| {
        let target = target.parts().map(|_| thread.ok_or(Error::InvalidThread).and_then(|_| JavaThread::read(target)));
        let key = target.map(|target| key_of_living(target?)).transpose()?;
        ensure(key.is_none() || !kind.is_global(), Error::IllegalArgument)?;
        ensure(is_allowed, Error::MustPossessCapability)?;
        match key {
            Some(key) => {
                let mut records = RECORDS.lock();
                let interest = records.interest_mut(key, call.environment);
                interest.enabled = changed(interest.enabled);
            }
            None => _ = call.environment.enabled.update(SeqCst, SeqCst, changed),
        }
        control::update_scrutiny(thread, listener::subscribe());
        match (kind, thread) {
            (Kind::ObjectFree, _) => call.environment.tags.lock().freed = (mode == 1).then(Vec::new),
            (Kind::SingleStep | Kind::MethodEntry | Kind::MethodExit, Some(thread)) => control::update_threads(thread),
            (Kind::SampledObjectAlloc, Some(thread)) => restart_sampling(thread),
            _ => {}
        }
        Ok(())
    })
}

fn restart_sampling(thread: &Thread) {
    World::stop(thread).threads().iter().for_each(|other| other.restart_sampling());
}

pub fn set_sampling_interval(call: &Call, bytes: i32) -> Status {
    vm().tables.sampling_interval.store(bytes.try_into().map_err(|_| Error::IllegalArgument)?, SeqCst);
    when_possible(call, |thread| {
        thread.into_iter().for_each(restart_sampling);
        Ok(())
    })
}

/// All of the VM's own code is in its executable, so there is none to send for `DynamicCodeGenerated`.
pub fn generate(call: &Call, kind: i32) -> Status {
    match Kind::from_repr(kind) {
        Some(Kind::CompiledMethodLoad) => {
            ensure(call.environment.can(Can::CompiledMethodLoadEvents), Error::MustPossessCapability)?
        }
        Some(Kind::DynamicCodeGenerated) => return Ok(()),
        _ => return Err(Error::IllegalArgument),
    }
    let (mut all, world) = (Vec::new(), World::stop(call.thread()));
    vm().policy.into_iter().for_each(|policy| policy.for_each_code(&world, &mut |code| all.push(Code::of(code))));
    drop(world);
    let own = delivery::audience(Kind::CompiledMethodLoad, None).filter(|it| std::ptr::eq(it.0, call.environment));
    own.for_each(|(it, callback)| all.iter().for_each(|code| delivery::call(it, callback, &code.words())));
    Ok(())
}

pub fn dispose(call: &Call) -> Status {
    call.environment.dispose();
    listener::subscribe();
    if Phase::now() != Phase::Live || Thread::try_current().is_none() {
        return Ok(());
    }
    call.in_vm(|thread| {
        std::mem::take(&mut *call.environment.tags.lock());
        if vm().debugging.keeps_frames() {
            control::update_marks(thread, |_| false);
        }
        Ok(())
    })
}

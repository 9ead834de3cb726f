//! Turns the VM's events into JVM TI's.

use super::capability::Can;
use super::control;
use super::delivery::{self, audience, jni, number, object, place, pointer, send_for, value};
use super::environment::Environment;
use super::event::{Kind, Phase};
use super::records::{Key, RECORDS};
use super::service::{self, Code, Errand};
use crate::transformers::{self, Transformer};
use davit_natives::outbound::Word;
use davit_runtime::model::{Event, FieldId, JavaFrame, Listener, MethodId, Resource, Subject, Topic};
use davit_runtime::services::objects::known;
use davit_runtime::{ClassRef, Handle, MethodRef, Thread, Value, vm};
use davit_runtime_stubs::compiled::view::activations;
use parking_lot::Mutex;
use std::cell::Cell;
use std::ffi::CString;
use std::sync::atomic::Ordering::SeqCst;
use strum::VariantArray;

struct Agents;

static AGENTS: Agents = Agents;

/// These keep the records, or come only from code that has been asked for them.
const ALWAYS_HEARD: [Topic; 12] = [
    Topic::ClassRedefined,
    Topic::ClassesUnloaded,
    Topic::ThreadStarted,
    Topic::ThreadEnded,
    Topic::VirtualThreadStarted,
    Topic::VirtualThreadEnded,
    Topic::Mounting,
    Topic::Unmounted,
    Topic::Stepped,
    Topic::BreakpointReached,
    Topic::MethodEntered,
    Topic::MethodLeft,
];

/// Listens for what the environments want by now, and gives those events.
pub fn subscribe() -> u64 {
    static IN_TURN: Mutex<()> = Mutex::new(());
    let _turn = IN_TURN.lock();
    let enabled = Environment::all().fold(0, |bits, environment| bits | RECORDS.lock().enabled(None, environment));
    let kinds = Kind::VARIANTS.iter().filter(|kind| enabled & kind.bit() != 0 && Phase::now() != Phase::Dead);
    vm().events.subscribe(&AGENTS, kinds.flat_map(|kind| kind.topics()).copied().chain(ALWAYS_HEARD));
    if enabled & Kind::ClassFileLoadHook.bit() != 0 {
        transformers::add(&AGENTS);
    }
    enabled
}

impl Listener for Agents {
    fn hear(&self, event: Event) {
        match event {
            Event::ClassRedefined(class) => forget_breakpoints(&[class]),
            Event::ClassesUnloaded(classes) => forget_breakpoints(classes),
            Event::PauseStarted => delivery::send_in_pause(Kind::GarbageCollectionStart),
            Event::PauseEnded { .. } | Event::CycleEnded(..) => {
                if matches!(event, Event::PauseEnded { .. }) {
                    delivery::send_in_pause(Kind::GarbageCollectionFinish);
                }
                if audience(Kind::ObjectFree, None).next().is_some() {
                    service::ask(Errand::LookForFreedObjects);
                }
            }
            Event::CodeInstalled(code) => service::ask(Errand::CodeInstalled(Code::of(code))),
            Event::CodeFreed(code) => {
                service::ask(Errand::CodeFreed(MethodId::of(code.methods[0]), code.addresses.start))
            }
            Event::NativeBound(method, function) => tell_of_binding(Thread::current(), method, function),
            _ if Phase::now() < Phase::EarlyStart => {}
            // SAFETY: the handles that this makes are its own.
            _ => unsafe { Thread::current().scope_unchecked(|| hear_from_thread(Thread::current(), event)) },
        }
    }
}

fn forget_breakpoints(classes: &[ClassRef]) {
    if vm().debugging.changes() == 0 {
        return;
    }
    let is_stale = |address: u32| {
        classes.iter().any(|class| class.methods().as_ptr_range().contains(&(address as usize as *const _)))
    };
    vm().debugging.drop_breakpoints(is_stale);
    Environment::all().for_each(|it| it.requests.lock().breakpoints.retain(|(id, _)| !is_stale(id.0 as u32)));
}

fn tell_of_binding(thread: &Thread, method: MethodRef, function: &Cell<usize>) {
    let subject = thread.current_java_thread().filter(|_| Phase::now() >= Phase::EarlyStart);
    for (environment, callback) in audience(Kind::NativeMethodBind, subject.map(Key::of)) {
        let (old, new) = (number(function.get() as i64), pointer(function.as_ptr()));
        delivery::call(
            environment,
            callback,
            &[jni(thread), Word::Object(subject), delivery::method(method), old, new],
        );
    }
}

fn hear_from_thread(thread: &Thread, event: Event) {
    // A thread that is attaching has no name until its constructor has run.
    let Some(subject) = thread.current_java_thread().filter(|it| it.get(&known::THREAD_NAME).is_some()) else { return };
    let send = |kind, words: &[Word]| send_for(kind, subject, |_| true, words);
    let allocated = |it: Handle| [object(it), object(it.class().mirror()), number(it.raw().size() as i64)];
    match event {
        Event::ClassLoaded(class) => send(Kind::ClassLoad, &[object(class.mirror())]),
        Event::ClassPrepared(class) => send(Kind::ClassPrepare, &[object(class.mirror())]),
        Event::ThreadStarted => {
            control::attend(thread);
            send(Kind::ThreadStart, &[]);
        }
        Event::ThreadEnded => {
            send(Kind::ThreadEnd, &[]);
            RECORDS.lock().forget(Key::of(subject));
        }
        Event::VirtualThreadStarted(started) => send_for(Kind::VirtualThreadStart, started, |_| true, &[]),
        Event::VirtualThreadEnded(ended) => {
            send_for(Kind::VirtualThreadEnd, ended, |_| true, &[]);
            RECORDS.lock().forget(Key::of(ended));
        }
        Event::Mounting(mounted) => control::before_mounting(thread, Key::of(mounted)),
        Event::Unmounted => control::after_unmounting(thread),
        Event::MonitorContended(monitor) => send(Kind::MonitorContendedEnter, &[object(monitor)]),
        Event::ContentionEnded(monitor) => send(Kind::MonitorContendedEntered, &[object(monitor)]),
        Event::WaitStarted(monitor, timeout) => {
            send(Kind::MonitorWait, &[object(monitor), number(timeout.map_or(0, |it| it.as_millis() as i64))]);
        }
        Event::WaitEnded(monitor, has_timed_out) => {
            send(Kind::MonitorWaited, &[object(monitor), number(has_timed_out)])
        }
        Event::AllocationSampled(it) => send(Kind::SampledObjectAlloc, &allocated(it)),
        Event::VmAllocated(it) => send(Kind::VmObjectAlloc, &allocated(it)),
        Event::Exhausted(resource, message) => tell_of_exhaustion(thread, resource, message),
        // The JDK's code that mounts a virtual thread belongs to neither it nor its carrier.
        _ if thread.running_java_thread() != Some(subject) => {}
        _ => hear_from_frame(thread, subject, event),
    }
}

fn hear_from_frame(thread: &Thread, subject: Handle, event: Event) {
    let send = |kind, words: &[&[Word]]| send_for(kind, subject, |_| true, &words.concat());
    match event {
        Event::Stepped(at) => send(Kind::SingleStep, &[&place(at)]),
        Event::MethodEntered(method) => send(Kind::MethodEntry, &[&[delivery::method(method)]]),
        Event::MethodLeft(method, result) => tell_of_end(thread, subject, method, result),
        Event::BreakpointReached(at) => {
            let breakpoint = (MethodId::of(at.method), delivery::location(at) as u16);
            let has_it = |environment: &Environment| environment.requests.lock().breakpoints.contains(&breakpoint);
            send_for(Kind::Breakpoint, subject, has_it, &place(at));
        }
        Event::FieldUsed { at, field, object: owner, written } => {
            let watch = (FieldId::of(field), written.is_some());
            let has_it = |environment: &Environment| environment.requests.lock().watches.contains(&watch);
            let named = [object(field.holder().mirror()), Word::Object(owner), Word::Bits(watch.0.0)];
            let change = written.map(|written| [number(field.value_type.letter()), value(written)]);
            let words = [&place(at)[..], &named, change.as_slice().as_flattened()].concat();
            send_for(if watch.1 { Kind::FieldModification } else { Kind::FieldAccess }, subject, has_it, &words);
        }
        Event::ExceptionThrown(exception) if audience(Kind::Exception, Some(Key::of(subject))).next().is_some() => {
            let frames = Vec::from_iter(activations(thread.own_physical_frames()).map(|frame| frame.at));
            let Some(&at) = frames.first() else { return };
            let catcher = frames.into_iter().find_map(|frame| handler_in(thread, frame, exception));
            thread.throw_object(exception);
            send(Kind::Exception, &[&place(at), &[object(exception)], &catcher.map_or([number(0); 2], place)]);
        }
        Event::ExceptionCaught(at, exception) => send(Kind::ExceptionCatch, &[&place(at), &[object(exception)]]),
        _ => {}
    }
}

/// It clears the pending exception.
fn handler_in(thread: &Thread, JavaFrame { method, bci }: JavaFrame, exception: Handle) -> Option<JavaFrame> {
    let catches = |index: u16| {
        thread.exception.set(None);
        index == 0 || method.source().resolve_class(thread, index).is_ok_and(|class| exception.is_instance_of(class))
    };
    let handler = method.body()?.code.handlers.iter().find(|it| it.covers(bci) && catches(it.catch_type))?;
    Some(JavaFrame { method, bci: handler.handler })
}

fn tell_of_end(thread: &Thread, subject: Handle, method: MethodRef, result: Option<Value>) {
    let (key, words) = (Key::of(subject), [delivery::method(method), number(result.is_none())]);
    send_for(Kind::MethodExit, subject, |_| true, &[&words[..], &[result.map_or(number(0), value)]].concat());
    let has_pops = |it: &&Environment| RECORDS.lock().interest(key, it).is_some_and(|it| !it.pops.is_empty());
    for environment in Environment::all().filter(has_pops) {
        let depth = activations(thread.own_physical_frames()).count();
        if RECORDS.lock().interest_mut(key, environment).pops.remove(&depth) {
            control::attend(thread);
            send_for(Kind::FramePop, subject, |it| std::ptr::eq(it, environment), &words);
        }
    }
}

fn tell_of_exhaustion(thread: &Thread, resource: Resource, message: &str) {
    const THROWS_ERROR: i32 = 1;
    let (flag, capability) = match resource {
        Resource::Heap => (2, Some(Can::HeapExhaustionEvents)),
        Resource::Threads => (4, Some(Can::ThreadExhaustionEvents)),
        Resource::Other => (0, None),
    };
    let message = CString::new(message).unwrap_or_default();
    let words = [jni(thread), number(THROWS_ERROR | flag), number(0), pointer(message.as_ptr())];
    let willing = audience(Kind::ResourceExhausted, None).filter(|(it, _)| capability.is_none_or(|can| it.can(can)));
    willing.for_each(|(environment, callback)| delivery::call(environment, callback, &words));
}

impl Transformer for Agents {
    fn transform(&self, thread: &Thread, subject: &Subject, bytes: &[u8], can_run_again: bool) -> Option<Vec<u8>> {
        let is_early = Phase::now() < Phase::EarlyStart;
        let key = if is_early { None } else { thread.current_java_thread().map(Key::of) };
        let (name, mut changed) = (subject.name.and_then(|name| CString::new(name).ok()), None::<Vec<u8>>);
        for (environment, callback) in audience(Kind::ClassFileLoadHook, key) {
            let is_ready = environment.phase() > Phase::Primordial
                || environment.can(Can::EarlyClassHookEvents) && environment.can(Can::AllClassHookEvents);
            if !is_ready || environment.retransforms.load(SeqCst) != can_run_again {
                continue;
            }
            let (old, length, first) = (changed.as_deref().unwrap_or(bytes), Cell::new(0i32), Cell::new(0usize));
            let words = [
                jni(thread),
                Word::Object(subject.redefined.map(|class| class.mirror())),
                Word::Object(subject.loader.object(thread)),
                pointer(name.as_ref().map_or(std::ptr::null(), |name| name.as_ptr())),
                Word::Object(subject.protection_domain),
                number(old.len() as i64),
                pointer(old),
                pointer(length.as_ptr()),
                pointer(first.as_ptr()),
            ];
            delivery::call(environment, callback, &words);
            if first.get() != 0 {
                // SAFETY: the agent has allocated a file of that length, and has given it up.
                unsafe {
                    changed = Some(std::slice::from_raw_parts(first.get() as _, length.get().max(0) as usize).to_vec());
                    libc::free(first.get() as _);
                }
            }
        }
        changed
    }

    fn native_prefixes(&self, can_run_again: bool) -> Vec<Vec<u8>> {
        let environments = Environment::all().filter(|it| it.retransforms.load(SeqCst) == can_run_again);
        environments.flat_map(|environment| environment.requests.lock().native_prefixes.clone()).collect()
    }
}

/// Has native methods be looked for without the environments' prefixes too.
pub fn use_prefixes() {
    transformers::add(&AGENTS);
}

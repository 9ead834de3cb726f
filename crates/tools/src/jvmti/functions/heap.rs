//! Tags, and walks of the heap. A walk stops the world, and calls the agent in that state.

use crate::jvmti::call::{Call, Items, Out, Parameter, allocated};
use crate::jvmti::delivery::location;
use crate::jvmti::error::{Error, Status, ensure};
use crate::jvmti::tags::Tags;
use davit_abi::ObjRef;
use davit_abi::layout::{ARRAY_BASE, Shape};
use davit_classfile::Type;
use davit_natives::env::JObject;
use davit_runtime::model::{MethodId, State, World};
use davit_runtime::operations::census::RootKind;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Class, ClassRef, FieldRef, Handle, Thread, Value};
use parking_lot::MutexGuard;
use rustc_hash::FxHashSet;
use std::ops::ControlFlow::{self, Break, Continue};

pub fn tagged(
    call: &Call,
    wanted_count: i32,
    wanted: Items<i64>,
    count: Out<i32>,
    objects: Option<Out<*mut JObject>>,
    tags: Option<Out<*mut i64>>,
) -> Status {
    let wanted = FxHashSet::from_iter(wanted.first(wanted_count)?.iter().copied());
    ensure(!wanted.contains(&0), Error::IllegalArgument)?;
    let found = Vec::from_iter(call.environment.tags.lock().all().filter(|(_, tag)| wanted.contains(tag)));
    *count = found.len() as i32;
    tags.map_or(Ok(()), |tags| allocated(found.iter().map(|it| it.1)).map(|all| *tags = all.as_mut_ptr()))?;
    let handles = || Vec::from_iter(found.iter().map(|it| call.thread().handle(it.0)));
    objects.map_or(Ok(()), |objects| call.lend_all(&handles(), count, objects))
}

/// `jvmtiHeapReferenceKind`. The older functions number the first nine alike.
mod kind {
    pub const CLASS: i32 = 1;
    pub const FIELD: i32 = 2;
    pub const ARRAY_ELEMENT: i32 = 3;
    pub const CLASS_LOADER: i32 = 4;
    pub const SIGNERS: i32 = 5;
    pub const PROTECTION_DOMAIN: i32 = 6;
    pub const INTERFACE: i32 = 7;
    pub const STATIC_FIELD: i32 = 8;
    pub const CONSTANT_POOL: i32 = 9;
    pub const SUPERCLASS: i32 = 10;
    pub const JNI_GLOBAL: i32 = 21;
    pub const SYSTEM_CLASS: i32 = 22;
    pub const MONITOR: i32 = 23;
    pub const STACK_LOCAL: i32 = 24;
    pub const JNI_LOCAL: i32 = 25;
    pub const THREAD: i32 = 26;
    pub const OTHER: i32 = 27;
}

/// `jvmtiHeapReferenceInfo`, in words. An index is the first.
type Info = [i64; 8];

struct Edge {
    kind: i32,
    info: Option<Info>,
    from: Option<ObjRef>,
    to: ObjRef,
}

fn indexed(index: usize) -> Option<Info> {
    Some([index as i64, 0, 0, 0, 0, 0, 0, 0])
}

/// The class that an object stands for, if it is a `Class` with fields and supertypes of its own.
fn mirrored(object: Handle) -> Option<ClassRef> {
    (object.raw().class().shape == Shape::Mirror).then(|| object.as_class())
}

/// The fields whose values an object holds, each with its kind of reference and the index that the specification gives it.
fn fields_in(object: Handle) -> Vec<(i32, usize, FieldRef)> {
    let (class, kind) = mirrored(object).map_or((object.class(), kind::FIELD), |class| (class, kind::STATIC_FIELD));
    let first: usize = class.all_interfaces.iter().map(|interface| interface.fields().len()).sum();
    let all = Vec::from_iter(class.lineage()).into_iter().rev().flat_map(Class::fields).zip(first..);
    let is_there = |field: FieldRef| match kind {
        kind::FIELD => !field.is_static(),
        _ => field.is_static() && field.holder() == class && class.state() != State::Loaded,
    };
    all.filter(|(field, _)| is_there(field)).map(|(field, index)| (kind, index, field)).collect()
}

fn edges_from(object: Handle) -> Vec<Edge> {
    let mut edges = Vec::new();
    let mut add = |kind, info, to: Option<Handle>| {
        let from = (kind != kind::OTHER).then(|| object.raw());
        edges.extend(to.map(|to| Edge { kind, info, from, to: to.raw() }));
    };
    let thread = Thread::current();
    if let Some(class) = mirrored(object) {
        let superclass = class.superclass.filter(|superclass| superclass.superclass.is_some());
        add(kind::SUPERCLASS, None, superclass.map(|superclass| superclass.mirror()));
        add(kind::CLASS_LOADER, None, class.loader.object(thread));
        add(kind::PROTECTION_DOMAIN, None, object.get(&known::CLASS_PROTECTION_DOMAIN));
        add(kind::SIGNERS, None, object.get(&known::CLASS_SIGNERS));
        for index in 1..class.pool().len() as u16 {
            let constant = class.resolved_constant(index).and_then(|slot| slot.get(thread));
            add(
                kind::CONSTANT_POOL,
                indexed(index.into()),
                constant.or(class.resolved_class(index).map(Class::mirror)),
            );
        }
        class.interfaces.iter().for_each(|interface| add(kind::INTERFACE, None, Some(interface.mirror())));
    } else {
        add(kind::CLASS, None, Some(object.class().mirror()));
        // What only the VM's own fields lead to, such as a virtual thread's frames, has no other way to be found.
        let injected = object.class().lineage().flat_map(Class::injected_fields);
        let injected = injected.filter(|field| field.value_type == Type::Reference);
        injected.for_each(|field| add(kind::OTHER, None, object.get_field(field).reference()));
    }
    for (kind, index, field) in fields_in(object).into_iter().filter(|it| it.2.value_type == Type::Reference) {
        add(kind, indexed(index), object.get_field(field).reference());
    }
    for index in 0..if object.raw().class().shape == Shape::References { object.length() } else { 0 } {
        let to = thread.scope(|| object.element(index).map(Handle::raw));
        edges.extend(to.map(|to| Edge {
            kind: kind::ARRAY_ELEMENT,
            info: indexed(index),
            from: Some(object.raw()),
            to,
        }));
    }
    edges
}

struct Walk<'a> {
    world: World<'static>,
    tags: MutexGuard<'a, Tags>,
    /// The bits of a heap filter.
    filter: i32,
    class: Option<ClassRef>,
    data: usize,
}

impl Walk<'_> {
    fn new(call: &Call, filter: i32, class: JObject, data: usize) -> Status<Walk<'static>> {
        let class = class.parts().map(|_| ClassRef::read(class)).transpose()?;
        Ok(Walk { world: World::stop(call.thread()), tags: call.environment.tags.lock(), filter, class, data })
    }

    fn class_tag(&mut self, object: ObjRef) -> i64 {
        self.tags.get(Class::of(object).mirror().raw())
    }

    fn admits(&mut self, object: ObjRef) -> bool {
        let own = if self.tags.get(object) != 0 { 0x4 } else { 0x8 };
        let of_class = if self.class_tag(object) != 0 { 0x10 } else { 0x20 };
        self.filter & (own | of_class) == 0 && self.class.is_none_or(|class| class == Class::of(object))
    }

    /// Lends the object's class's tag, its size, and its own tag for the agent to change.
    fn show(&mut self, object: ObjRef, call: impl FnOnce(i64, i64, &mut i64) -> i32) -> i32 {
        let old = self.tags.get(object);
        let mut tag = old;
        let answer = call(self.class_tag(object), object.size() as i64, &mut tag);
        if tag != old {
            self.tags.set(object, tag);
        }
        answer
    }

    fn root_edge(&mut self, (to, root): (ObjRef, RootKind)) -> Edge {
        let mut in_thread = |thread: ObjRef, rest: [i64; 4]| {
            let id = Thread::current().scope(|| Thread::current().handle(thread).get(&known::THREAD_ID));
            Some([self.tags.get(thread), id, rest[0], rest[1], rest[2], rest[3], 0, 0])
        };
        let (kind, info) = match root {
            RootKind::Global => (kind::JNI_GLOBAL, None),
            RootKind::Class => (kind::SYSTEM_CLASS, None),
            RootKind::Monitor => (kind::MONITOR, None),
            RootKind::Thread => (kind::THREAD, None),
            RootKind::Other => (kind::OTHER, None),
            RootKind::Local { thread } => (kind::JNI_LOCAL, in_thread(thread, [0; 4])),
            RootKind::Frame { thread, depth, at, slot } => {
                let rest = [depth as i64, MethodId::of(at.method).0 as i64, location(at), slot.map_or(-1, i64::from)];
                (if location(at) < 0 { kind::JNI_LOCAL } else { kind::STACK_LOCAL }, in_thread(thread, rest))
            }
        };
        Edge { kind, info, from: None, to }
    }

    /// `tell` says whether to go on from an edge's target, and `visit` gets each object that is gone on from, once.
    fn follow(
        &mut self,
        start: Option<ObjRef>,
        mut tell: impl FnMut(&mut Self, &Edge) -> ControlFlow<(), bool>,
        mut visit: impl FnMut(&mut Self, ObjRef) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        let roots = if start.is_some() { Vec::new() } else { self.world.roots() };
        let mut edges = Vec::from_iter(roots.into_iter().map(|root| self.root_edge(root)));
        let (mut pending, mut seen, thread) = (Vec::from_iter(start), FxHashSet::from_iter(start), Thread::current());
        loop {
            for edge in edges {
                if tell(self, &edge)? && seen.insert(edge.to) {
                    pending.push(edge.to);
                }
            }
            let Some(object) = pending.pop() else { return Continue(()) };
            visit(self, object)?;
            edges = thread.scope(|| edges_from(thread.handle(object)));
        }
    }

    /// Only what a program could still reach is in the heap for an agent.
    fn iterate(&mut self, mut visit: impl FnMut(&mut Self, ObjRef) -> ControlFlow<()>) {
        let mut objects = Vec::new();
        self.world.for_each_object(|object| objects.push(object));
        _ = objects
            .into_iter()
            .try_for_each(|object| if self.admits(object) { visit(self, object) } else { Continue(()) });
    }

    fn show_primitives(&mut self, callbacks: &Callbacks, raw: ObjRef) -> ControlFlow<()> {
        let (thread, data, class) = (Thread::current(), self.data, Class::of(raw));
        if let Some(tell) = callbacks.field {
            let read = |(kind, index, field): (i32, usize, FieldRef)| {
                let bits = || Value::bits(thread.handle(raw).get_field(field));
                (field.value_type != Type::Reference).then(|| (kind, indexed(index), bits(), field.value_type.letter()))
            };
            let values = thread.scope(|| Vec::from_iter(fields_in(thread.handle(raw)).into_iter().filter_map(read)));
            for (kind, info, bits, letter) in values {
                go_on(self.show(raw, |class_tag, _, tag| {
                    tell(kind, info.as_ref(), class_tag, tag, bits, letter.into(), data)
                }))?;
            }
        }
        if let Some((tell, element)) = callbacks.array.zip(class.element().filter(|element| element.is_primitive())) {
            let (letter, first) = (element.value_type().letter().into(), raw.address() + ARRAY_BASE);
            go_on(
                self.show(raw, |class_tag, size, tag| tell(class_tag, size, tag, length_of(raw), letter, first, data)),
            )?;
        }
        if let Some(tell) = callbacks.string.filter(|_| class == known::STRING.get()) {
            let made = |string: Handle| string.get(&known::STRING_VALUE).map(|_| strings::to_units(string));
            let units = thread.scope(|| made(thread.handle(raw))).unwrap_or_default();
            go_on(self.show(raw, |class_tag, size, tag| {
                tell(class_tag, size, tag, units.as_ptr(), units.len() as i32, data)
            }))?;
        }
        Continue(())
    }
}

/// -1 unless it is an array.
fn length_of(object: ObjRef) -> i32 {
    // SAFETY: just checked.
    if Class::of(object).is_array() { unsafe { object.length() as i32 } } else { -1 }
}

/// Whether a callback's answer asks for the object's own references.
fn go_on(answer: i32) -> ControlFlow<(), bool> {
    const VISIT_OBJECTS: i32 = 0x100;
    const ABORT: i32 = 0x8000;
    if answer & ABORT != 0 { Break(()) } else { Continue(answer & VISIT_OBJECTS != 0) }
}

type TellOfReference = extern "C" fn(i32, Option<&Info>, i64, i64, i64, *mut i64, *mut i64, i32, usize) -> i32;

/// The start of `jvmtiHeapCallbacks`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Callbacks {
    object: Option<extern "C" fn(i64, i64, &mut i64, i32, usize) -> i32>,
    reference: Option<TellOfReference>,
    field: Option<extern "C" fn(i32, Option<&Info>, i64, &mut i64, u64, i32, usize) -> i32>,
    array: Option<extern "C" fn(i64, i64, &mut i64, i32, i32, usize, usize) -> i32>,
    string: Option<extern "C" fn(i64, i64, &mut i64, *const u16, i32, usize) -> i32>,
}

pub fn iterate(call: &Call, filter: i32, class: JObject, callbacks: Items<Callbacks>, data: usize) -> Status {
    let callbacks = callbacks.first(1)?[0];
    Walk::new(call, filter, class, data)?.iterate(|walk, object| {
        if let Some(tell) = callbacks.object {
            go_on(walk.show(object, |class_tag, size, tag| tell(class_tag, size, tag, length_of(object), data)))?;
        }
        walk.show_primitives(&callbacks, object)
    });
    Ok(())
}

pub fn follow(
    call: &Call,
    filter: i32,
    class: JObject,
    start: Option<Handle>,
    callbacks: Items<Callbacks>,
    data: usize,
) -> Status {
    let callbacks = callbacks.first(1)?[0];
    let tell = |walk: &mut Walk, &Edge { kind, ref info, from, to }: &Edge| {
        let Some(tell) = callbacks.reference.filter(|_| walk.admits(to)) else { return Continue(true) };
        let (from_class, old) = from.map_or((0, 0), |from| (walk.class_tag(from), walk.tags.get(from)));
        let mut from_tag = old;
        let answer = walk.show(to, |class_tag, size, tag| {
            let tag: *mut i64 = tag;
            let referrer = from.map_or(std::ptr::null_mut(), |from| if from == to { tag } else { &raw mut from_tag });
            tell(kind, info.as_ref(), class_tag, from_class, size, tag, referrer, length_of(to), data)
        });
        from.into_iter().filter(|_| from_tag != old).for_each(|from| walk.tags.set(from, from_tag));
        go_on(answer)
    };
    let visit = |walk: &mut Walk, object| {
        if walk.admits(object) { walk.show_primitives(&callbacks, object) } else { Continue(()) }
    };
    let mut walk = Walk::new(call, filter, class, data)?;
    _ = walk.follow(start.map(Handle::raw), tell, visit);
    Ok(())
}

// The functions of JVM TI 1.0.

/// As `go_on`, for a `jvmtiIterationControl`.
fn go_on_as_of_old(answer: i32) -> ControlFlow<(), bool> {
    if answer == 0 { Break(()) } else { Continue(answer == 1) }
}

pub type TellOfObject = extern "C" fn(i64, i64, &mut i64, usize) -> i32;
pub type TellOfRoot = extern "C" fn(i32, i64, i64, &mut i64, usize) -> i32;
pub type TellOfLocal = extern "C" fn(i32, i64, i64, &mut i64, i64, i32, i64, i32, usize) -> i32;
pub type TellOfLink = extern "C" fn(i32, i64, i64, &mut i64, i64, i32, usize) -> i32;

/// One of those functions, or null.
pub struct Callback<F>(Option<F>);

impl<F> Parameter for Callback<F> {
    type Raw = Option<F>;

    fn read(raw: Option<F>) -> Status<Self> {
        Ok(Callback(raw))
    }
}

fn iterate_as_of_old(
    call: &Call,
    class: Option<ClassRef>,
    filter: i32,
    tell: Callback<TellOfObject>,
    data: usize,
) -> Status {
    let filter = *[0x8, 0x4, 0].get((filter as usize).wrapping_sub(1)).ok_or(Error::IllegalArgument)?;
    let tell = tell.0.ok_or(Error::NullPointer)?;
    Walk::new(call, filter, JObject::default(), data)?.iterate(|walk, object| {
        if class.is_none_or(|class| Class::of(object).is_subtype_of(class)) {
            go_on_as_of_old(walk.show(object, |class_tag, size, tag| tell(class_tag, size, tag, data)))?;
        }
        Continue(())
    });
    Ok(())
}

pub fn iterate_over_heap(call: &Call, filter: i32, tell: Callback<TellOfObject>, data: usize) -> Status {
    iterate_as_of_old(call, None, filter, tell, data)
}

pub fn iterate_over_instances(
    call: &Call,
    class: ClassRef,
    filter: i32,
    tell: Callback<TellOfObject>,
    data: usize,
) -> Status {
    iterate_as_of_old(call, Some(class), filter, tell, data)
}

fn follow_as_of_old(
    call: &Call,
    start: Option<Handle>,
    (root, local, link): (Option<TellOfRoot>, Option<TellOfLocal>, Option<TellOfLink>),
    data: usize,
) -> Status {
    /// The roots' kinds were numbered from 1.
    const ROOT_OFFSET: i32 = kind::JNI_GLOBAL - 1;
    let tell = |walk: &mut Walk, &Edge { kind, info, from, to }: &Edge| {
        let from_tag = from.map(|from| walk.tags.get(from));
        let answer = walk.show(to, |class_tag, size, tag| match (from_tag, info) {
            (Some(from_tag), _) => link.map_or(1, |tell| {
                let kind = if kind == kind::SUPERCLASS { kind::CLASS } else { kind };
                tell(kind, class_tag, size, tag, from_tag, info.map_or(-1, |info| info[0] as i32), data)
            }),
            (None, Some([thread, _, depth, method, _, slot, ..])) => local.map_or(1, |tell| {
                tell(kind - ROOT_OFFSET, class_tag, size, tag, thread, depth as i32, method, slot as i32, data)
            }),
            (None, None) => root.map_or(1, |tell| tell(kind - ROOT_OFFSET, class_tag, size, tag, data)),
        });
        go_on_as_of_old(answer).map_continue(|goes_on| goes_on && link.is_some())
    };
    let mut walk = Walk::new(call, 0, JObject::default(), data)?;
    _ = walk.follow(start.map(Handle::raw), tell, |_, _| Continue(()));
    Ok(())
}

pub fn iterate_from_object(call: &Call, start: Handle, link: Callback<TellOfLink>, data: usize) -> Status {
    follow_as_of_old(call, Some(start), (None, None, Some(link.0.ok_or(Error::NullPointer)?)), data)
}

pub fn iterate_from_roots(
    call: &Call,
    root: Callback<TellOfRoot>,
    local: Callback<TellOfLocal>,
    link: Callback<TellOfLink>,
    data: usize,
) -> Status {
    follow_as_of_old(call, None, (root.0, local.0, link.0), data)
}

//! The VM's classes, objects and roots, for tools. An `ObjRef` is good for as long as the world stays stopped.

use super::roots::{RootSet, Tables};
use crate::frames::PhysicalFrame;
use crate::model::{Class, ClassRef, Handle, JavaFrame, Loader, Thread, World, all_classes, list_global_roots, vm};
use crate::services::objects::known;
use davit_abi::ObjRef;

/// Why an object is a root. A thread is given by its `java.lang.Thread`, and a depth counts from its newest frame.
#[derive(Clone, Copy)]
pub enum RootKind {
    /// JNI's, or the VM's own.
    Global,
    /// The mirror of a class that is never unloaded.
    Class,
    Monitor,
    Thread,
    /// The slot is known only for an interpreted frame's local.
    Frame {
        thread: ObjRef,
        depth: usize,
        at: JavaFrame,
        slot: Option<u16>,
    },
    /// JNI's, or the VM's own.
    Local {
        thread: ObjRef,
    },
    Other,
}

impl World<'_> {
    /// Visits each object that a program could still get at, if only through a weak reference.
    pub fn for_each_object(&self, visit: impl FnMut(ObjRef)) {
        // SAFETY: the world is stopped.
        unsafe { vm().heap.for_each_reachable(&RootSet::of(self, true), &Tables, true, visit) };
    }

    /// The strongly reachable instances of a class.
    pub fn instances_of(&self, class: &Class) -> Vec<Handle> {
        let mut found = Vec::new();
        let visit = |object| found.extend(Class::of(object).is_subtype_of(class).then_some(object));
        // SAFETY: the world is stopped.
        unsafe { vm().heap.for_each_reachable(&RootSet::of(self, true), &Tables, false, visit) };
        found.into_iter().map(|object| Thread::current().handle(object)).collect()
    }

    pub fn roots(&self) -> Vec<(ObjRef, RootKind)> {
        let mut roots = Vec::new();
        for thread in self.threads() {
            // These would pass for global roots.
            thread.standing_roots.take();
            add_thread(thread, &mut roots);
        }
        let mut slots = Vec::new();
        list_global_roots(true, &mut slots);
        roots.extend(slots.into_iter().filter_map(object_in).map(|object| (object, RootKind::Global)));
        // SAFETY: the world is stopped.
        let permanent = unsafe { all_classes() }.into_iter().filter(|class| class.permanent && class.is_real());
        roots.extend(permanent.map(|class| (class.mirror().raw(), RootKind::Class)));
        roots
    }
}

fn object_in(slot: *mut usize) -> Option<ObjRef> {
    // SAFETY: a root holds a reference or 0, and perhaps a tag.
    unsafe { ObjRef::from_address(*slot & !7) }
}

fn add_thread(thread: &Thread, roots: &mut Vec<(ObjRef, RootKind)>) {
    let others = [&thread.exception, &thread.current, &thread.blocker, &thread.asynchronous_exception];
    let others = others.into_iter().filter_map(|root| root.get()).filter(|&it| Some(it) != thread.object.get());
    roots.extend(others.chain(thread.held_arrays.borrow().iter().copied()).map(|object| (object, RootKind::Other)));
    roots.extend(thread.locked_objects().chain(thread.foreign_locked_objects()).map(|it| (it, RootKind::Monitor)));
    let handles = (thread.handles.get() as usize..thread.handle_top.get() as usize).step_by(size_of::<usize>());
    let local = thread.object.get().map_or(RootKind::Other, |thread| RootKind::Local { thread });
    roots.extend(handles.filter_map(|slot| object_in(slot as _)).map(|object| (object, local)));
    let Some(object) = thread.object.get() else { return };
    roots.push((object, RootKind::Thread));
    let (mut depth, mut slots) = (0, Vec::new());
    for frame in thread.physical_frames() {
        let Some(at) = frame.java_frames().next() else { continue };
        frame.list_roots(&mut slots);
        for root in slots.drain(..) {
            let slot = match frame {
                PhysicalFrame::Interpreted(frame) if (root as usize) < frame.address() => {
                    Some(((root as usize - frame.local(0) as usize) / 8) as u16)
                }
                _ => None,
            };
            roots.extend(object_in(root).map(|found| (found, RootKind::Frame { thread: object, depth, at, slot })));
        }
        frame.for_each_kept_class(|class| roots.push((class.mirror().raw(), RootKind::Other)));
        depth += frame.java_frames().count();
    }
}

/// Every class that a program can see, but for the primitive types. The thread's scope keeps them loaded.
pub fn loaded_classes(thread: &Thread) -> Vec<ClassRef> {
    // SAFETY: they are held before the next safepoint.
    let all = unsafe { all_classes() }.into_iter();
    all.filter(|class| class.is_real() && !class.is_primitive()).map(|class| class.held_by(thread)).collect()
}

/// Likewise, those that the loader can find by name without loading any.
pub fn initiated_classes(thread: &Thread, loader: &Loader) -> Vec<ClassRef> {
    let with_arrays = |class: ClassRef| std::iter::successors(Some(class), |class| class.array_class_if_made());
    let of_primitives = b"ZBCSIJFD".iter().filter_map(|&letter| Loader::boot().find_loaded(&[b'[', letter]));
    loader.classes().into_iter().chain(of_primitives).flat_map(with_arrays).map(|class| class.held_by(thread)).collect()
}

/// Each `java.lang.Module`, named or not.
pub fn modules(thread: &Thread) -> Vec<Handle> {
    let (loaders, mut found) = (vm().tables.loaders.lock(), Vec::from_iter(vm().tables.java_base.object(thread)));
    for loader in loaders.iter().map(Box::as_ref).chain([Loader::boot()]) {
        found.extend(loader.modules.lock().iter().filter_map(|module| module.object(thread)));
        let unnamed = loader.object(thread).and_then(|object| object.get(&known::LOADER_UNNAMED_MODULE));
        found.extend(unnamed.or_else(|| loader.unnamed_module.object(thread)));
    }
    found
}

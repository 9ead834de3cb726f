//! The records of an hprof file. An object's id is its address, and a class's is its mirror's.

use super::output::Output;
use davit_abi::ObjRef;
use davit_abi::layout::{ARRAY_BASE, Shape};
use davit_abi::reference::slot_size;
use davit_classfile::Type;
use davit_natives::builtin::system::current_time_millis;
use davit_runtime::model::{JavaFrame, State, World};
use davit_runtime::operations::census::{RootKind, loaded_classes};
use davit_runtime::services::objects::known;
use davit_runtime::{Class, ClassRef, FieldRef, Handle, Thread};
use rustc_hash::FxHashMap;

mod tag {
    pub const NAME: u8 = 0x01;
    pub const CLASS: u8 = 0x02;
    pub const FRAME: u8 = 0x04;
    pub const TRACE: u8 = 0x05;
    pub const END: u8 = 0x2c;
    pub const GLOBAL_ROOT: u8 = 0x01;
    pub const LOCAL_ROOT: u8 = 0x02;
    pub const FRAME_ROOT: u8 = 0x03;
    pub const CLASS_ROOT: u8 = 0x05;
    pub const MONITOR_ROOT: u8 = 0x07;
    pub const THREAD_ROOT: u8 = 0x08;
    pub const OTHER_ROOT: u8 = 0xff;
    pub const CLASS_DUMP: u8 = 0x20;
    pub const INSTANCE: u8 = 0x21;
    pub const OBJECT_ARRAY: u8 = 0x22;
    pub const PRIMITIVE_ARRAY: u8 = 0x23;
}

const ID: usize = 8;
/// The number of an empty stack trace. A thread's has the thread's number plus this.
const NO_TRACE: u32 = 1;
/// A record's length is an unsigned int, so a larger array is cut short.
const LARGEST_ARRAY: usize = u32::MAX as usize - 64;

/// The format's code for a type, and the size of a value.
fn encoding(ty: Type) -> (u8, usize) {
    use Type::*;
    let position = [Boolean, Char, Float, Double, Byte, Short, Int, Long].iter().position(|&it| it == ty);
    position.map_or((2, ID), |position| (4 + position as u8, ty.size()))
}

fn id_of(object: Option<Handle>) -> usize {
    object.map_or(0, |object| object.raw().address())
}

/// Its own, and those of the VM's that lead to other objects.
fn instance_fields(class: ClassRef) -> impl Iterator<Item = FieldRef> {
    let injected = class.injected_fields().iter().filter(|field| field.value_type == Type::Reference);
    class.fields().iter().chain(injected).filter(|field| !field.is_static())
}

/// What a class's mirror holds. Its references as an instance of `Class` pass for statics, with their names in brackets.
fn static_fields(class: ClassRef) -> Vec<(Vec<u8>, FieldRef)> {
    let own = class.fields().iter().filter(|field| field.is_static() && class.state() != State::Loaded);
    let is_set = |field: &FieldRef| {
        field.value_type == Type::Reference
            && Thread::current().scope(|| class.mirror().get_field(field).reference().is_some())
    };
    let of_mirror = instance_fields(known::CLASS.get()).filter(is_set).map(|it| ([b"<", it.name, b">"].concat(), it));
    own.map(|field| (field.name.to_vec(), field)).chain(of_mirror).collect()
}

struct Layout {
    class_id: usize,
    size: usize,
    fields: Vec<(usize, Type)>,
}

struct Writer {
    out: Output,
    names: FxHashMap<Vec<u8>, usize>,
    /// By the class's address.
    layouts: FxHashMap<u32, Layout>,
}

/// Objects stay where they are throughout.
pub fn write(world: &World, out: Output) {
    // The handles that hold the classes would pass for roots.
    let (roots, classes) = (world.roots(), loaded_classes(Thread::current()));
    let mut writer = Writer { out, names: FxHashMap::default(), layouts: FxHashMap::default() };
    writer.out.put(b"JAVA PROFILE 1.0.2\0").int(ID as u32).id(current_time_millis() as usize);
    writer.out.record(tag::TRACE, 12).int(NO_TRACE).int(0).int(0);
    let numbers = FxHashMap::from_iter(classes.iter().map(|class| class.address()).zip(1..));
    classes.iter().for_each(|class| writer.declare(class, numbers[&class.address()]));
    let threads = world.threads().iter().filter_map(|&thread| Some((thread.java_thread()?.raw(), thread)));
    let (mut thread_numbers, mut frames) = (FxHashMap::default(), 0);
    for ((object, thread), number) in threads.zip(1..) {
        thread_numbers.insert(object, number);
        let trace = Vec::from_iter(thread.physical_frames().flat_map(|frame| frame.java_frames()));
        for (&frame, id) in trace.iter().zip(frames + 1..) {
            writer.frame(frame, id, numbers.get(&frame.method.holder().address()).copied().unwrap_or(1));
        }
        writer.out.record(tag::TRACE, 12 + ID * trace.len()).int(NO_TRACE + number).int(number).int(trace.len() as u32);
        (frames + 1..).take(trace.len()).for_each(|id| _ = writer.out.id(id));
        frames += trace.len();
    }
    classes.iter().for_each(|class| Thread::current().scope(|| writer.class(class)));
    roots.into_iter().for_each(|(object, kind)| writer.root(object, kind, &thread_numbers));
    world.for_each_object(|object| writer.object(object));
    writer.out.record(tag::END, 0).send();
}

impl Writer {
    /// The names that the heap's entries have must come before all of those.
    fn name(&mut self, text: &[u8]) -> usize {
        self.names.get(text).copied().unwrap_or_else(|| {
            let id = self.names.len() + 1;
            self.names.insert(text.into(), id);
            self.out.record(tag::NAME, ID + text.len()).id(id).put(text);
            id
        })
    }

    fn declare(&mut self, class: ClassRef, number: u32) {
        let (name, class_id) = (self.name(&class.name), id_of(Some(class.mirror())));
        self.out.record(tag::CLASS, 8 + 2 * ID).int(number).id(class_id).int(NO_TRACE).id(name);
        instance_fields(class).for_each(|field| _ = self.name(field.name));
        static_fields(class).iter().for_each(|(name, _)| _ = self.name(name));
        let fields =
            Vec::from_iter(class.lineage().flat_map(instance_fields).map(|it| (it.offset as usize, it.value_type)));
        let size = fields.iter().map(|field| encoding(field.1).1).sum();
        self.layouts.insert(class.address(), Layout { class_id, size, fields });
    }

    fn frame(&mut self, JavaFrame { method, bci }: JavaFrame, id: usize, class_number: u32) {
        const NATIVE: i32 = -3;
        let source = method.holder().file.source_file.unwrap_or(b"Unknown Source");
        let [name, descriptor, source] = [method.name, method.descriptor, source].map(|text| self.name(text));
        let line = if method.body().is_some() { method.line_number(bci) } else { NATIVE };
        self.out
            .record(tag::FRAME, 4 * ID + 8)
            .id(id)
            .id(name)
            .id(descriptor)
            .id(source)
            .int(class_number)
            .int(line as u32);
    }

    fn class(&mut self, class: ClassRef) {
        let (thread, mirror, statics) = (Thread::current(), class.mirror(), static_fields(class));
        let constant = |index| Some((index, class.resolved_constant(index)?.get(thread)?));
        let constants = Vec::from_iter((1..class.pool().len() as u16).filter_map(constant));
        let fields = Vec::from_iter(instance_fields(class));
        let values: usize = statics.iter().map(|it| encoding(it.1.value_type).1).sum();
        let size = 15 + 7 * ID + constants.len() * (3 + ID) + (statics.len() + fields.len()) * (ID + 1) + values;
        let Writer { out, names, layouts } = self;
        out.entry(tag::CLASS_DUMP, size).id(id_of(Some(mirror))).int(NO_TRACE);
        let (superclass, signers) = (class.superclass.map(Class::mirror), mirror.get(&known::CLASS_SIGNERS));
        for related in [superclass, class.loader.object(thread), signers, class.protection_domain(), None, None] {
            out.id(id_of(related));
        }
        out.int(layouts[&class.address()].size as u32).put(&(constants.len() as u16).to_be_bytes());
        constants.iter().for_each(|&(index, it)| _ = out.put(&index.to_be_bytes()).put(&[2]).id(id_of(Some(it))));
        out.put(&(statics.len() as u16).to_be_bytes());
        for (name, field) in &statics {
            out.id(names[name]).put(&[encoding(field.value_type).0]);
            // SAFETY: the mirror has that field.
            unsafe { value(out, mirror.raw(), field.offset as usize, field.value_type) };
        }
        out.put(&(fields.len() as u16).to_be_bytes());
        fields.iter().for_each(|field| _ = out.id(names[field.name]).put(&[encoding(field.value_type).0]));
    }

    fn root(&mut self, object: ObjRef, kind: RootKind, threads: &FxHashMap<ObjRef, u32>) {
        let (tag, rest): (u8, &[u32]) = match kind {
            RootKind::Global => (tag::GLOBAL_ROOT, &[0, 0]),
            RootKind::Class => (tag::CLASS_ROOT, &[]),
            RootKind::Monitor => (tag::MONITOR_ROOT, &[]),
            RootKind::Other => (tag::OTHER_ROOT, &[]),
            RootKind::Thread => (tag::THREAD_ROOT, &[threads[&object], NO_TRACE + threads[&object]]),
            RootKind::Frame { thread, depth, .. } => (tag::FRAME_ROOT, &[threads[&thread], depth as u32]),
            RootKind::Local { thread } => (tag::LOCAL_ROOT, &[threads[&thread], u32::MAX]),
        };
        self.out.entry(tag, 1 + ID + 4 * rest.len()).id(object.address());
        rest.iter().for_each(|&number| _ = self.out.int(number));
    }

    #[inline]
    fn object(&mut self, object: ObjRef) {
        let (Writer { out, layouts, .. }, class) = (self, Class::of(object));
        let Some(layout) = layouts.get(&class.address()).filter(|_| !out.has_failed) else { return };
        if let Some(element) = class.element() {
            return array(out, object, element.value_type(), layout.class_id);
        }
        // The primitive types and a redefined class's revisions have mirrors too.
        let mirrored = || Thread::current().scope(|| Thread::current().handle(object).as_class().address());
        if object.class().shape != Shape::Mirror || !layouts.contains_key(&mirrored()) {
            out.entry(tag::INSTANCE, 9 + 2 * ID + layout.size).id(object.address()).int(NO_TRACE);
            out.id(layout.class_id).int(layout.size as u32);
            // SAFETY: they are its class's fields.
            layout.fields.iter().for_each(|&(offset, ty)| unsafe { value(out, object, offset, ty) });
        }
    }
}

/// # Safety
/// The object has a value of that type there.
#[inline(always)]
unsafe fn value(out: &mut Output, object: ObjRef, offset: usize, ty: Type) {
    // SAFETY: the caller's promise.
    unsafe {
        match (ty, ty.size()) {
            (Type::Reference, _) => out.id(object.read_ref(offset).map_or(0, ObjRef::address)),
            (_, 1) => out.put(&[object.read::<u8>(offset)]),
            (_, 2) => out.put(&object.read::<u16>(offset).to_be_bytes()),
            (_, 4) => out.int(object.read::<u32>(offset)),
            _ => out.put(&object.read::<u64>(offset).to_be_bytes()),
        };
    }
}

fn array(out: &mut Output, array: ObjRef, element: Type, class_id: usize) {
    let (code, size) = encoding(element);
    // SAFETY: it is an array.
    let length = (unsafe { array.length() }).min(LARGEST_ARRAY / size);
    if element == Type::Reference {
        out.entry(tag::OBJECT_ARRAY, 9 + 2 * ID + length * ID)
            .id(array.address())
            .int(NO_TRACE)
            .int(length as u32)
            .id(class_id);
        // SAFETY: those are its elements.
        return (0..length).for_each(|index| unsafe { value(out, array, ARRAY_BASE + index * slot_size(), element) });
    }
    out.entry(tag::PRIMITIVE_ARRAY, 10 + ID + length * size)
        .id(array.address())
        .int(NO_TRACE)
        .int(length as u32)
        .put(&[code]);
    // SAFETY: those are its elements, and no Java code runs.
    let bytes = unsafe { std::slice::from_raw_parts((array.address() + ARRAY_BASE) as *const u8, length * size) };
    match size {
        1 => _ = out.put(bytes),
        2 => out.elements::<2>(bytes),
        4 => out.elements::<4>(bytes),
        _ => out.elements::<8>(bytes),
    }
}

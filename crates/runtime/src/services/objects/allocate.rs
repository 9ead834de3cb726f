//! Making objects: from the thread's buffer, from the heap, or after a collection.

use super::copy::SLICE;
use super::known;
use super::lookup::KnownMethod;
use crate::model::{ClassRef, Handle, Primitive, Result, Thread, Thrown, Topic, Value, primitive, vm};
use davit_abi::layout::{ARRAY_LENGTH, Shape, array_size};
use davit_abi::{Header, ObjRef, barrier};
use davit_classfile::Type;
use std::sync::atomic::Ordering::Relaxed;

/// A larger object that does not fit leaves the buffer as it is.
const LARGEST_BUFFERED: usize = 2048;
/// HotSpot's limit, which the JDK's collections grow up to.
const LONGEST_ARRAY: usize = i32::MAX as usize - 2;

static REGISTER_FINALIZER: KnownMethod = KnownMethod::new(&known::FINALIZER, "register", "(Ljava/lang/Object;)V");

fn stamp(address: usize, class: u32) -> ObjRef {
    // SAFETY: callers pass fresh memory, which becomes an object here.
    let object = unsafe { ObjRef::at(address) };
    object.mark_word().store(Header::new(class).0, Relaxed);
    object
}

impl Thread {
    /// The fast path, which never collects. An array still needs its length.
    #[inline(always)]
    pub fn try_allocate(&self, class: u32, size: usize) -> Option<ObjRef> {
        let top = self.buffer_top.get();
        (top + size <= self.buffer_end.get()).then(|| {
            self.buffer_top.set(top + size);
            stamp(top, class)
        })
    }

    #[inline]
    fn allocate(&self, class: ClassRef, size: usize) -> Result<ObjRef> {
        self.debug_assert_running();
        debug_assert!(!self.borrows_heap.get(), "an array is borrowed across an allocation");
        if self.uses_reserve.get() {
            // A spare error is pending meanwhile.
            return self.try_allocate_pinned(class.address(), size, false).ok_or(Thrown(()));
        }
        let object = self.try_allocate(class.address(), size).map_or_else(|| self.allocate_slowly(class, size), Ok)?;
        if vm().events.wants(Topic::VmAllocated) {
            self.note_vm_allocation(object);
        }
        Ok(object)
    }

    #[cold]
    fn allocate_slowly(&self, class: ClassRef, size: usize) -> Result<ObjRef> {
        self.reveal_buffer();
        let object = self.try_allocate(class.address(), size).map_or_else(|| self.allocate_afresh(class, size), Ok)?;
        if vm().events.wants(Topic::AllocationSampled) {
            self.sample_allocation(object);
        }
        Ok(object)
    }

    fn allocate_afresh(&self, class: ClassRef, size: usize) -> Result<ObjRef> {
        let heap = &vm().heap;
        // Under stress there are no buffers, so that every allocation comes here.
        let buffered = size <= LARGEST_BUFFERED && vm().config.stress_interval.is_none();
        self.stress_collector();
        if heap.is_behind() {
            self.assist_cycle(size);
        }
        let attempt = |is_last_try: bool| {
            let object = match buffered.then(|| heap.allocate_buffer(size)).flatten() {
                Some(buffer) => {
                    self.retire_buffer();
                    self.buffer_top.set(buffer.start + size);
                    self.buffer_end.set(buffer.end);
                    self.allocated.set(self.allocated.get() + buffer.len() as u64);
                    return Some(stamp(buffer.start, class.address()));
                }
                None if size <= LARGEST_BUFFERED && heap.is_exhausted() => None,
                None => heap.allocate(class.address(), class.block.shape, size, is_last_try),
            }?;
            self.allocated.set(self.allocated.get() + size as u64);
            Some(object)
        };
        let found = attempt(false).or_else(|| (size <= heap.max_size()).then(|| self.make_room(size, attempt))?);
        found.ok_or_else(|| self.out_of_memory("Java heap space"))
    }

    pub(crate) fn retire_buffer(&self) {
        self.allocated.set(self.allocated_bytes());
        self.buffer_top.set(0);
        self.buffer_end.set(0);
        self.withheld.set(0);
    }

    pub fn allocated_bytes(&self) -> u64 {
        let unused = (self.buffer_end.get() + self.withheld.get()).wrapping_sub(self.buffer_top.get());
        self.allocated.get().wrapping_sub(unused as u64)
    }

    pub(crate) fn try_allocate_pinned(&self, class: u32, size: usize, permanent: bool) -> Option<ObjRef> {
        vm().heap.allocate_pinned(class, size, permanent)
    }

    /// A zeroed instance of a class that is concrete, and initialised or being so.
    #[inline]
    pub fn new_instance(&self, class: ClassRef) -> Result<Handle> {
        assert!(class.block.shape < Shape::Mirror, "{class} has no plain instances");
        self.allocate(class, class.block.instance_size as usize).map(|object| self.handle(object))
    }

    /// Initialises a class, and runs one of its constructors on a new instance.
    pub fn construct(&self, class: ClassRef, descriptor: &str, arguments: &[Value]) -> Result<Handle> {
        let constructor = class.declared_method(b"<init>", descriptor.as_bytes());
        let constructor = constructor.unwrap_or_else(|| panic!("{class} has no constructor {descriptor}"));
        class.initialise(self)?;
        let object = self.new_instance(class)?;
        self.call(constructor, &[&[object.into()], arguments].concat())?;
        Ok(object)
    }

    /// `class` is the array's own class.
    #[inline]
    pub fn new_array(&self, class: ClassRef, length: usize) -> Result<Handle> {
        assert!(class.is_array());
        if length > LONGEST_ARRAY {
            return Err(self.out_of_memory("Requested array size exceeds VM limit"));
        }
        let array = self.allocate(class, array_size(length, class.block.element_shift))?;
        // SAFETY: it is an array with room for that many elements.
        unsafe { array.write(ARRAY_LENGTH, length as u32) };
        Ok(self.handle(array))
    }

    /// An array of `element`s with these contents, which the caller has checked against it.
    pub fn new_array_of(&self, element: ClassRef, contents: &[Option<Handle>]) -> Result<Handle> {
        let array = self.new_array(element.array_class(self)?, contents.len())?;
        contents.iter().enumerate().for_each(|(index, &value)| array.set_element(index, value));
        Ok(array)
    }

    /// `contents` must not lie in the heap.
    pub fn new_primitive_array<T: Primitive>(&self, element: Type, contents: &[T]) -> Result<Handle> {
        let array = self.new_array(primitive(element).array_class(self)?, contents.len())?;
        array.with_elements(|elements| elements.copy_from_slice(contents));
        Ok(array)
    }

    /// A shallow copy with a fresh header. The caller checks that the class is `Cloneable`.
    pub fn copy_object(&self, original: Handle) -> Result<Handle> {
        let (class, size) = (original.class(), original.raw().size());
        if class.is_array() && original.length() > SLICE as usize {
            let copy = self.new_array(class, original.length())?;
            return self.copy_array(original, 0, copy, 0, original.length() as i32).map(|()| copy);
        }
        let copy = self.allocate(class, size)?;
        // SAFETY: both objects have this size and one layout.
        unsafe { barrier::clone(original.raw(), copy, size) };
        let copy = self.handle(copy);
        if class.block.finalizable {
            self.register_finalizer(copy)?;
        }
        Ok(copy)
    }

    pub fn register_finalizer(&self, object: Handle) -> Result<()> {
        self.call(REGISTER_FINALIZER.get(), &[object.into()]).map(drop)
    }
}

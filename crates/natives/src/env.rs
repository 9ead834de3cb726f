//! What C code passes to JNI functions, and the change of thread state around each.

use crate::support::required;
use davit_abi::ObjRef;
use davit_runtime::model::Weak;
use davit_runtime::{ClassRef, Handle, Result, Thread};
use jni_sys::{JNI_ERR, JNI_OK};
use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

/// JNI's table. Its functions use this module, which therefore cannot name it.
static FUNCTIONS: AtomicPtr<()> = AtomicPtr::new(std::ptr::null_mut());

pub fn set_functions(table: *const ()) {
    FUNCTIONS.store(table.cast_mut(), Relaxed);
}

pub fn functions() -> *const () {
    FUNCTIONS.load(Relaxed)
}

/// A `JNIEnv*`, which points into its thread.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Env(*const *const ());

impl Env {
    #[inline]
    pub fn of(thread: &Thread) -> Env {
        thread.jni.set(FUNCTIONS.load(Relaxed));
        Env(thread.jni.as_ptr())
    }

    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    #[inline]
    pub fn thread(self) -> &'static Thread {
        // SAFETY: `of` made the pointer, and threads are never freed.
        unsafe { &*self.0.byte_sub(std::mem::offset_of!(Thread, jni)).cast() }
    }

    /// Runs `work` in the running state, which a thread in a critical downcall is in already. Its handles remain.
    #[inline]
    pub fn enter<R>(self, work: impl FnOnce(&'static Thread) -> R) -> R {
        let thread = self.thread();
        if thread.is_running() { work(thread) } else { thread.running(|| work(thread)) }
    }

    /// The result is zero when `work` throws.
    #[inline]
    pub fn value<T: Default + Send>(self, work: impl FnOnce(&'static Thread) -> Result<T> + Send) -> T {
        self.enter(|thread| thread.scope(|| work(thread)).unwrap_or_default())
    }

    pub fn status(self, work: impl FnOnce(&'static Thread) -> Result<()> + Send) -> i32 {
        if self.value(|thread| work(thread).map(|()| true)) { JNI_OK } else { JNI_ERR }
    }

    /// The result is a new local reference, or null when `work` throws.
    #[inline]
    pub fn object<R: Into<Option<Handle>>>(self, work: impl FnOnce(&'static Thread) -> Result<R> + Send) -> JObject {
        let make = |thread| {
            let object = work(thread).ok()?.into()?;
            if thread.has_unreported() {
                thread.report_as_programs();
            }
            Some(object.raw())
        };
        self.enter(|thread| JObject::local(thread, thread.scope(|| make(thread))))
    }
}

/// A `jobject`: null, or the address of a root with a tag that says of which kind.
#[derive(Clone, Copy, Default)]
#[repr(transparent)]
pub struct JObject(usize);

/// Numbered as `GetObjectRefType` reports them, less one.
#[derive(Clone, Copy, PartialEq)]
pub enum Strength {
    Local,
    Global,
    Weak,
}

impl JObject {
    const TAG: usize = 3;

    #[inline]
    pub fn local(thread: &Thread, object: Option<ObjRef>) -> JObject {
        JObject(object.map_or(0, |object| thread.new_local(object).slot() as usize))
    }

    /// # Safety
    /// `root` is a root of that kind.
    pub unsafe fn new(root: *mut usize, strength: Strength) -> JObject {
        JObject(root as usize | strength as usize)
    }

    /// # Safety
    /// C code has given these bits as a `jobject`.
    #[inline]
    pub unsafe fn from_bits(bits: u64) -> JObject {
        JObject(bits as usize)
    }

    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    /// `None` for null.
    #[inline]
    pub fn parts(self) -> Option<(*mut usize, Strength)> {
        let strength = match self.0 & JObject::TAG {
            0 => Strength::Local,
            1 => Strength::Global,
            _ => Strength::Weak,
        };
        (self.0 != 0).then_some(((self.0 & !JObject::TAG) as *mut usize, strength))
    }

    /// The thread must be running.
    #[inline]
    pub fn get(self, thread: &Thread) -> Option<Handle> {
        let (root, strength) = self.parts()?;
        // SAFETY: a `jobject` is a root until C code deletes it.
        let object = unsafe { Handle::from_slot(root.cast()) }?;
        if strength != Strength::Weak {
            return Some(object);
        }
        // The collector may clear it at any moment.
        // SAFETY: as above.
        std::mem::ManuallyDrop::new(unsafe { Weak::from_raw(root) }).get(thread)
    }

    #[inline]
    pub fn required(self, thread: &Thread) -> Result<Handle> {
        required(thread, self.get(thread))
    }

    #[inline]
    pub fn class(self, thread: &Thread) -> Result<ClassRef> {
        self.required(thread).map(Handle::as_class)
    }
}

/// A C string or null, which lasts for the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

// SAFETY: it stands for an `Option<&CStr>`.
unsafe impl Send for Text {}
// SAFETY: likewise.
unsafe impl Sync for Text {}

impl Text {
    pub fn get(&self) -> Option<&CStr> {
        // SAFETY: only C code makes these.
        (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// Null reads as empty.
    pub fn bytes(&self) -> &[u8] {
        self.get().map_or(b"", CStr::to_bytes)
    }
}

/// C memory for as many elements as the call's other arguments say.
#[repr(transparent)]
pub struct Buffer<T>(*mut T);

// SAFETY: it stands for a `&mut [T]`.
unsafe impl<T: Send> Send for Buffer<T> {}
// SAFETY: likewise.
unsafe impl<T: Sync> Sync for Buffer<T> {}

impl<T> Buffer<T> {
    pub fn first(&self, count: usize) -> &[T] {
        // SAFETY: only C code makes these. An empty one may be null.
        if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(self.0, count) } }
    }

    pub fn fill_from(&mut self, contents: &[T]) {
        if !self.0.is_null() {
            // SAFETY: as in `first`.
            unsafe { self.0.copy_from(contents.as_ptr(), contents.len()) }
        }
    }
}

/// A copy that C code has until it hands it back.
#[repr(transparent)]
pub struct Lent<T>(*mut T);

// SAFETY: it stands for a `Box<[T]>`.
unsafe impl<T: Send> Send for Lent<T> {}
// SAFETY: likewise.
unsafe impl<T: Sync> Sync for Lent<T> {}

impl<T> Default for Lent<T> {
    fn default() -> Self {
        Lent(std::ptr::null_mut())
    }
}

impl<T: Copy + Default> Lent<T> {
    /// A zero follows the contents. The pointer is null when there is no memory.
    pub fn copy_of(contents: &[T], is_copy: Option<&mut u8>) -> Lent<T> {
        is_copy.into_iter().for_each(|flag| *flag = 1);
        // SAFETY: the block has room for one more than the contents.
        unsafe {
            let copy = libc::malloc(size_of_val(contents) + size_of::<T>()).cast::<T>();
            if !copy.is_null() {
                copy.copy_from_nonoverlapping(contents.as_ptr(), contents.len());
                copy.add(contents.len()).write(T::default());
            }
            Lent(copy)
        }
    }

    pub fn contents(&self) -> Buffer<T> {
        Buffer(self.0)
    }

    pub fn free(self) {
        // SAFETY: `copy_of` allocated it.
        unsafe { libc::free(self.0.cast()) }
    }
}

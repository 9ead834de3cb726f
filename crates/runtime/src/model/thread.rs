//! A thread's state and its handles.

use super::{
    ClassRef, Contention, ForeignLocks, Global, Handle, Intervention, Loader, Locals, Mount, SAFE, Suspension, vm,
};
use crate::base::parker::Parker;
use davit_abi::{ObjRef, ThreadBlock};
use davit_heap::memory::Table;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

/// A thread's memory is reused for later threads and never freed, so a stale pointer to it is harmless.
#[repr(C)]
pub struct Thread {
    pub block: ThreadBlock,
    /// What a `JNIEnv*` points to: the address of the function table.
    pub jni: Cell<*const ()>,
    /// See `safepoint`.
    pub(crate) state: AtomicU32,
    /// Below this native stack pointer, Java code overflows.
    pub(crate) native_limit: Cell<usize>,
    pub(crate) handles: Cell<*mut usize>,
    pub(crate) handle_top: Cell<*mut usize>,
    pub(crate) handle_end: Cell<*mut usize>,
    /// Holds the handles and the interpreter's stack.
    pub(crate) memory: Cell<Option<Table<usize>>>,
    pub(crate) locks: RefCell<Vec<usize>>,
    pub(crate) foreign_locks: ForeignLocks,
    pub(crate) locals: Locals,
    /// The arrays whose addresses C code has, in JNI's critical regions. They do not move.
    pub(crate) held_arrays: RefCell<Vec<ObjRef>>,
    /// The barrier's log is full, and the next poll is to start a pause.
    pub(crate) owes_pause: Cell<bool>,
    /// While it does not run, what its roots refer to, so that pauses need not look at them.
    pub(crate) standing_roots: RefCell<Option<Vec<Global>>>,
    /// Kept only by debug builds: it has a slice of an array.
    pub(crate) borrows_heap: Cell<bool>,
    /// C code started it.
    pub(crate) is_foreign: Cell<bool>,
    /// The locals that a loop's new code loads as it starts.
    pub loop_locals: Cell<Vec<u64>>,
    /// The classes whose supertypes are being loaded.
    pub(crate) defining: RefCell<Vec<(*const Loader, &'static [u8])>>,
    /// It is loading a class where no Java can run, so agents do not see the file, and hear of the class later.
    pub(crate) loads_quietly: Cell<bool>,
    /// What it has yet to post, as soon as Java can run.
    pub(crate) unreported: RefCell<Vec<Unreported>>,
    pub(crate) attention: AtomicU8,
    pub(crate) intervention: Cell<Option<Intervention>>,
    /// How many calls from Rust to Java are under way.
    pub(crate) upcalls: Cell<u32>,
    /// The innermost continuation that is running, or null.
    pub(crate) mount: Cell<*const Mount>,
    pub(crate) suspension: Cell<Option<Suspension>>,
    /// Empty, and kept so that suspending a continuation need not allocate it.
    pub(crate) spare_slots: Cell<Vec<*mut usize>>,
    pub(crate) uses_reserve: Cell<bool>,
    pub(crate) allocated: Cell<u64>,
    /// The bytes of its buffer that lie beyond `buffer_end`, so that the slow path sees the next sampled allocation.
    pub(crate) withheld: Cell<usize>,
    /// What `allocated_bytes` will be by then, or 0.
    pub(crate) next_sample: Cell<u64>,
    pub(crate) hash_state: Cell<u64>,
    pub(crate) stress_countdown: Cell<u32>,
    pub(crate) daemon: Cell<bool>,
    pub(crate) os_thread: Cell<libc::pthread_t>,
    pub(crate) kernel_id: Cell<libc::pid_t>,
    /// For `LockSupport`.
    pub parker: Parker,
    /// For monitors and sleeping.
    pub(crate) event: Parker,
    /// A monitor has taken this thread out of its queues.
    pub(crate) woken: AtomicBool,
    /// The object whose monitor it is entering or waiting on. A root.
    pub(crate) blocker: Cell<Option<ObjRef>>,
    /// An exception that `Thread.stop` wants thrown. A root.
    pub(crate) asynchronous_exception: Cell<Option<ObjRef>>,
    /// Compiled code has skipped an access that faulted, and the next poll must throw.
    pub(crate) memory_fault: AtomicBool,
    /// The next poll in compiled code is to tell the tier policy where it is.
    pub(crate) is_sample_due: AtomicBool,
    pub contention: Contention,
    pub times_blocked: AtomicU64,
    pub times_waited: AtomicU64,
    /// Counted only for `--stats`.
    pub interpreted_calls: AtomicU64,
    /// Where to go on when a memory access by `Unsafe` faults; 0 outside one.
    pub fault_recovery: AtomicUsize,
}

pub(crate) enum Unreported {
    /// The class is the boot loader's.
    Loaded(ClassRef),
    Sampled(Global),
    Allocated(Global),
}

// SAFETY: the cells are used by their own thread, or by one that has stopped it.
unsafe impl Sync for Thread {}

thread_local! {
    pub(crate) static CURRENT: Cell<Option<&'static Thread>> = const { Cell::new(None) };
}

impl std::ops::Deref for Thread {
    type Target = ThreadBlock;

    #[inline(always)]
    fn deref(&self) -> &ThreadBlock {
        &self.block
    }
}

impl PartialEq for Thread {
    fn eq(&self, other: &Thread) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Thread {
    pub(crate) fn new(index: usize) -> Thread {
        let null = || Cell::new(std::ptr::null_mut());
        Thread {
            block: ThreadBlock {
                buffer_top: 0.into(),
                buffer_end: 0.into(),
                stack_limit: 0.into(),
                poll_request: 0.into(),
                bias: (index as u32 | (davit_abi::Header::BIASED >> 32) as u32).into(),
                lock_top: null(),
                lock_end: null(),
                exception: None.into(),
                stored_slot: 0.into(),
                remember: vm().engine.remember,
                settle: vm().engine.settle,
                object: None.into(),
                current: None.into(),
                result: 0.into(),
                exit_frame: 0.into(),
                frame: 0.into(),
                frame_limit: 0.into(),
                native_entry: vm().engine.native_entry,
                stubs: vm().engine.stubs,
                logged: 0.into(),
                log: [const { Cell::new(MaybeUninit::uninit()) }; _],
            },
            jni: Cell::new(std::ptr::null()),
            state: SAFE.into(),
            native_limit: 0.into(),
            handles: null(),
            handle_top: null(),
            handle_end: null(),
            memory: None.into(),
            locks: RefCell::default(),
            foreign_locks: ForeignLocks::default(),
            locals: Locals::default(),
            held_arrays: RefCell::default(),
            owes_pause: false.into(),
            standing_roots: RefCell::default(),
            borrows_heap: false.into(),
            is_foreign: false.into(),
            loop_locals: Cell::default(),
            defining: RefCell::default(),
            loads_quietly: false.into(),
            unreported: RefCell::default(),
            attention: 0.into(),
            intervention: None.into(),
            upcalls: 0.into(),
            mount: Cell::new(std::ptr::null()),
            suspension: None.into(),
            spare_slots: Cell::default(),
            uses_reserve: false.into(),
            allocated: 0.into(),
            withheld: 0.into(),
            next_sample: 0.into(),
            hash_state: 0.into(),
            stress_countdown: 0.into(),
            daemon: true.into(),
            os_thread: 0.into(),
            kernel_id: Cell::new(0),
            parker: Parker::default(),
            event: Parker::default(),
            woken: false.into(),
            blocker: None.into(),
            asynchronous_exception: None.into(),
            is_sample_due: false.into(),
            memory_fault: false.into(),
            contention: Default::default(),
            times_blocked: 0.into(),
            times_waited: 0.into(),
            interpreted_calls: 0.into(),
            fault_recovery: 0.into(),
        }
    }

    #[inline]
    pub fn current() -> &'static Thread {
        Thread::try_current().expect("this thread is attached")
    }

    #[inline]
    pub fn try_current() -> Option<&'static Thread> {
        CURRENT.get()
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        std::ptr::from_ref(self) as usize
    }

    pub fn kernel_id(&self) -> libc::pid_t {
        self.kernel_id.get()
    }

    pub fn os_thread(&self) -> libc::pthread_t {
        self.os_thread.get()
    }

    /// What `Thread.currentThread()` gives on this thread, in a handle of the current thread's.
    pub fn current_java_thread(&self) -> Option<Handle> {
        self.current.get().map(|object| Thread::current().handle(object))
    }

    /// The platform thread's `java.lang.Thread`, in a handle of the current thread's.
    pub fn java_thread(&self) -> Option<Handle> {
        self.object.get().map(|object| Thread::current().handle(object))
    }

    /// The object whose monitor this thread is entering or waiting on.
    pub fn blocker(&self) -> Option<Handle> {
        self.blocker.get().map(|object| Thread::current().handle(object))
    }

    #[inline]
    pub fn handle(&self, object: ObjRef) -> Handle {
        let root = self.handle_top.get();
        assert!(root < self.handle_end.get(), "the VM holds too many handles in one scope");
        // SAFETY: the word is in this thread's handle area, all of which is a root.
        unsafe {
            self.handle_top.set(root.add(1));
            root.write(object.address());
            Handle::at(root.cast())
        }
    }

    /// Runs `work`, and then drops the handles that it made. The bounds keep those from escaping: see `Handle`.
    #[inline]
    pub fn scope<R: Send>(&self, work: impl FnOnce() -> R + Send) -> R {
        // SAFETY: a handle is not `Send`, so neither the result nor anything that `work` can change holds one.
        unsafe { self.scope_unchecked(work) }
    }

    /// As `scope`, for work with raw pointers or handles of its own.
    ///
    /// # Safety
    /// No handle that `work` makes is used after it.
    #[inline]
    pub unsafe fn scope_unchecked<R>(&self, work: impl FnOnce() -> R) -> R {
        let top = self.handle_top.get();
        let result = work();
        self.handle_top.set(top);
        result
    }

    /// While the result lives, becoming safe or allocating is a failed assertion.
    #[cfg(debug_assertions)]
    pub(crate) fn borrow_heap(&self) -> impl Drop {
        struct Borrow<'t>(&'t Cell<bool>);
        impl Drop for Borrow<'_> {
            fn drop(&mut self) {
                self.0.set(false);
            }
        }
        assert!(!self.borrows_heap.replace(true), "one array is borrowed within the borrow of another");
        Borrow(&self.borrows_heap)
    }

    /// Whether `root` is one of this thread's handles.
    pub fn owns_handle(&self, root: *mut usize) -> bool {
        (self.handles.get()..self.handle_top.get()).contains(&root)
    }
}

/// An interpreter frame is placed before it is checked, and may have 65,535 locals and as many operands.
pub(crate) const FRAME_RESERVE: usize = (1 << 20) + (128 << 10);

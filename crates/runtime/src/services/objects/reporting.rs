//! Tells listeners of allocations and exceptions, and of whatever has had to wait until Java could run.

use crate::model::{Event, Global, Handle, Thread, Topic, Unreported, vm};
use davit_abi::ObjRef;
use std::sync::atomic::Ordering::Relaxed;

impl Thread {
    /// For the slow path, before it allocates.
    pub(super) fn reveal_buffer(&self) {
        self.buffer_end.set(self.buffer_end.get() + self.withheld.take());
    }

    /// For the slow path, once it has allocated. It ends the buffer at the next sample.
    #[cold]
    pub(super) fn sample_allocation(&self, object: ObjRef) {
        let (allocated, mean) = (self.allocated_bytes(), vm().tables.sampling_interval.load(Relaxed));
        let is_due = allocated > self.next_sample.get();
        if is_due && (self.next_sample.get() != 0 || mean == 0) {
            self.unreported.borrow_mut().push(Unreported::Sampled(Global::of(object)));
        }
        if is_due {
            // Each byte is as likely as any other, so no loop can keep in step with the samples.
            self.next_sample.set(allocated + (-(1.0 - fastrand::f64()).ln() * mean as f64) as u64);
        }
        let room = self.buffer_end.get() - self.buffer_top.get();
        self.withheld.set(room.saturating_sub((self.next_sample.get() - allocated) as usize));
        self.buffer_end.set(self.buffer_end.get() - self.withheld.get());
    }

    /// Has the next allocation go by the present sampling interval. The thread is the current one, or stopped.
    pub fn restart_sampling(&self) {
        self.retire_buffer();
        self.next_sample.set(0);
    }

    #[cold]
    pub(super) fn note_vm_allocation(&self, object: ObjRef) {
        self.unreported.borrow_mut().push(Unreported::Allocated(Global::of(object)));
    }

    /// Runs what allocates for an instruction, and reports any sample. Stores into the object may still go without a barrier.
    #[inline]
    pub fn allocating_for_bytecode<E>(&self, work: impl FnOnce() -> Result<Handle, E>) -> Result<Handle, E> {
        self.report_pending();
        let object = work();
        if self.has_unreported() {
            self.report_as_programs();
            if let Some(object) = object.as_ref().ok().filter(|object| !object.class().is_array()) {
                // SAFETY: only an array's slot counts.
                unsafe { davit_abi::barrier::remember(object.raw(), object.raw().address()) };
            }
        }
        object
    }

    /// Reports what is pending after an allocation that the program has asked for, which is none of the VM's own.
    #[cold]
    pub fn report_as_programs(&self) {
        self.unreported.borrow_mut().retain(|it| !matches!(it, Unreported::Allocated(_)));
        self.report_pending();
    }

    #[inline(always)]
    pub fn has_unreported(&self) -> bool {
        // SAFETY: nothing borrows the list for longer than it takes to change it.
        unsafe { !(*self.unreported.as_ptr()).is_empty() }
    }

    /// It may run Java.
    #[inline]
    pub fn report_pending(&self) {
        if self.has_unreported() {
            self.report_all();
        }
    }

    #[cold]
    fn report_all(&self) {
        for unreported in self.unreported.take() {
            self.scope(|| {
                let event = match &unreported {
                    Unreported::Loaded(class) => Some(Event::ClassLoaded(class)),
                    Unreported::Sampled(object) => object.get(self).map(Event::AllocationSampled),
                    Unreported::Allocated(object) => object.get(self).map(Event::VmAllocated),
                };
                event.into_iter().for_each(|event| vm().events.post(event));
            });
        }
        // What the listeners have allocated is not reported, or there would be no end.
        self.unreported.borrow_mut().retain(|it| matches!(it, Unreported::Loaded(_)));
    }

    /// For the pending exception, which has just reached the newest frame from where it was made, or from C code.
    #[inline]
    pub fn report_exception(&self) {
        if vm().events.wants(Topic::ExceptionThrown) {
            self.scope(|| self.exception.get().map(|it| vm().events.post(Event::ExceptionThrown(self.handle(it)))));
        }
    }
}

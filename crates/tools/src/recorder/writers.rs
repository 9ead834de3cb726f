//! The buffers in which the JDK's `EventWriter`s put the program's events, one to a thread.

use super::store::{self, EPOCH, STORE};
use crate::java::{call, class_named, set_field};
use davit_runtime::services::objects::known;
use davit_runtime::services::threads::virtual_thread::is_virtual;
use davit_runtime::{Global, Handle, Result, Thread, vm};
use parking_lot::Mutex;
use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

const BUFFER_SIZE: usize = 16 << 10;
/// The JDK drops a larger event.
const LARGEST_EVENT: usize = 1 << 28;

struct Buffer {
    /// Java code writes beyond `end` meanwhile, so this is reached only through its address.
    bytes: Vec<u8>,
    /// The address up to which the store has the events.
    taken: usize,
}

struct Writer {
    object: Global,
    buffer: Mutex<Buffer>,
    /// The address after the last whole event. JDK 17 stores it itself.
    end: AtomicUsize,
    /// Only JDK 17 writes an excluded thread's events.
    discards: AtomicBool,
}

static ALL: Mutex<Vec<Arc<Writer>>> = Mutex::new(Vec::new());

thread_local! {
    static OWN: RefCell<Option<Arc<Writer>>> = const { RefCell::new(None) };
    /// The id of the Java thread that the writer has been set up for, and in which epoch.
    static SERVES: Cell<(i64, u64)> = const { Cell::new((0, 0)) };
}

impl Writer {
    fn hand_over(&self, buffer: &mut Buffer) {
        let end = self.end.load(Acquire);
        let start = std::mem::replace(&mut buffer.taken, end);
        let mut store = STORE.lock();
        if store.is_recording && !self.discards.load(Relaxed) {
            // SAFETY: they are whole events, in the buffer.
            store.events.extend(unsafe { std::slice::from_raw_parts(start as *const u8, end - start) });
        }
    }

    /// Empties the buffer, but for the bytes of the event that has been begun.
    fn start_over(&self, object: Handle, begun: usize, capacity: usize) {
        let buffer = &mut *self.buffer.lock();
        self.hand_over(buffer);
        let larger = (buffer.bytes.capacity() != capacity).then(|| Vec::with_capacity(capacity));
        let old = larger.map(|larger| std::mem::replace(&mut buffer.bytes, larger));
        let start = buffer.bytes.as_mut_ptr();
        // SAFETY: the event lies after the whole ones, in a buffer that is still there, and fits.
        unsafe { std::ptr::copy(buffer.taken as *const u8, start, begun) };
        drop(old);
        buffer.taken = start as usize;
        self.end.store(buffer.taken, Release);
        for (field, offset) in [("startPosition", 0), ("currentPosition", begun), ("maxPosition", capacity)] {
            set_field(object, field, (buffer.taken + offset) as i64);
        }
    }
}

/// The thread's `EventWriter`, if it has one, for an event that is about to begin.
pub fn current(thread: &Thread) -> Option<Handle> {
    OWN.with_borrow(|writer| {
        let (writer, own) = writer.as_ref().zip(thread.current_java_thread())?;
        let (object, id) = (writer.object.get(thread)?, own.get(&known::THREAD_ID));
        if SERVES.replace((id, EPOCH.load(Relaxed))) != SERVES.get() {
            let mut store = STORE.lock();
            let is_excluded = store.excluded_threads.contains(&id);
            store.encoder().thread(own);
            drop(store);
            set_field(object, "threadID", id);
            set_field(object, "excluded", is_excluded);
            set_field(object, "pinVirtualThread", is_virtual(own));
            if writer.discards.load(Relaxed) != (is_excluded && vm().config.release < 19) {
                writer.hand_over(&mut writer.buffer.lock());
                writer.discards.fetch_not(Relaxed);
            }
        }
        Some(object)
    })
}

pub fn create(thread: &Thread) -> Result<Option<Handle>> {
    let name =
        if vm().config.release < 19 { "jdk/jfr/internal/EventWriter" } else { "jdk/jfr/internal/event/EventWriter" };
    let object = thread.new_instance(class_named(thread, name)?)?;
    let buffer = Buffer { bytes: Vec::new(), taken: std::ptr::dangling::<u8>() as usize };
    let writer = Arc::new(Writer {
        object: Global::new(object),
        end: buffer.taken.into(),
        buffer: buffer.into(),
        discards: false.into(),
    });
    writer.start_over(object, 0, BUFFER_SIZE);
    set_field(object, "startPositionAddress", writer.end.as_ptr() as i64);
    set_field(object, "valid", true);
    ALL.lock().push(writer.clone());
    OWN.set(Some(writer));
    SERVES.set((0, 0));
    Ok(current(thread))
}

/// The event that ends there is whole.
pub fn commit(end: i64) -> i64 {
    OWN.with_borrow(|writer| writer.iter().for_each(|writer| writer.end.store(end as usize, Release)));
    end
}

/// The writer has `begun` so many bytes of an event, and needs more.
pub fn refill(thread: &Thread, object: Handle, begun: i32, needed: i32) -> Result<()> {
    let (begun, size) = (begun as usize, begun as usize + needed as u32 as usize);
    if size > LARGEST_EVENT {
        set_field(object, "valid", false);
        return Ok(());
    }
    let capacity = size.next_power_of_two().max(BUFFER_SIZE);
    OWN.with_borrow(|writer| writer.iter().for_each(|writer| writer.start_over(object, begun, capacity)));
    // A thread that writes faster than the recorder's own would fill the memory.
    let is_behind = STORE.lock().events.len() > 4 << 20;
    if is_behind { tidy(thread) } else { Ok(()) }
}

/// Makes room in the store, and wakes the JDK's thread if that has filled the chunk.
pub fn tidy(thread: &Thread) -> Result<()> {
    forget_strings_if(thread, store::make_room(thread))?;
    if !store::is_chunk_full(thread) {
        return Ok(());
    }
    let class = class_named(thread, "jdk/jfr/internal/JVM")?;
    // Early updates of JDK 17 have the second name.
    let field = class.field_named(b"CHUNK_ROTATION_MONITOR").or(class.field_named(b"FILE_DELTA_CHANGE"));
    let monitor = field.and_then(|field| class.mirror().get_field(field).reference());
    monitor.map_or(Ok(()), |monitor| thread.synchronized(monitor, || thread.notify(monitor, true)))
}

/// Moves every thread's whole events to the store.
pub fn collect() {
    ALL.lock().retain(|writer| {
        let has_thread = Arc::strong_count(writer) > 1;
        writer.hand_over(&mut writer.buffer.lock());
        has_thread
    });
}

/// The JDK gives each string to the VM once, and must do so again in a new generation.
pub fn forget_strings_if(thread: &Thread, is_new_generation: bool) -> Result<()> {
    if !is_new_generation {
        return Ok(());
    }
    let pool = class_named(thread, "jdk/jfr/internal/StringPool")?;
    let asks_about_pinning = pool.declared_method(b"reset", b"(Z)V").is_some();
    let pins = asks_about_pinning.then(|| thread.current_java_thread().is_some_and(is_virtual).into());
    call(thread, pool, "reset", pins.as_slice()).map(drop)
}

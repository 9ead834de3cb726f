//! What has been recorded and not yet written, and the chunk that it goes to.
//!
//! A thread may get a constant's key in one chunk, and end its event in the next. So each chunk also has the constants of the
//! generation before its own, and a generation lasts for a second at least.

use super::chunk::{Additions, Chunk, Moment, TICKS_PER_SECOND, put_event};
use super::constants::{Datum, Encoder, Fields, Frame, Generation, Pools, Tier};
use super::schema::{FIRST_JAVA_TYPE, Schema, put_number};
use davit_natives::builtin::system::nano_time;
use davit_runtime::Thread;
use davit_runtime::base::console;
use davit_runtime::frames::PhysicalFrame;
use davit_runtime::model::Special;
use davit_runtime::services::objects::known;
use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use smart_default::SmartDefault;
use std::collections::BTreeMap;
use std::io;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

/// Of one of the VM's events.
#[derive(Clone, Copy, Default)]
pub struct Setting {
    pub is_enabled: bool,
    pub has_trace: bool,
    /// In ticks, as the others are.
    pub threshold: i64,
    /// Between samples, or the least between throttled events.
    pub period: i64,
}

/// Its lock is held only by threads that are running, which reach no safepoint meanwhile.
#[derive(SmartDefault)]
pub struct Store {
    pub is_recording: bool,
    #[default(_code = "vec![Setting::default(); FIRST_JAVA_TYPE as usize]")]
    pub settings: Vec<Setting>,
    #[default(64)]
    pub stack_depth: usize,
    /// How much is kept while there is no chunk.
    #[default(10 << 20)]
    pub memory_size: usize,
    #[default(12 << 20)]
    pub chunk_size: u64,
    pub chunk_start: Moment,
    pub excluded_threads: FxHashSet<i64>,
    schema: Arc<Schema>,
    schema_number: u64,
    pub events: Vec<u8>,
    /// The generation before's, if no chunk has taken them.
    older_events: Vec<u8>,
    generation: Generation,
    generation_start: i64,
    older_pools: Pools,
    /// How many entries and bytes of each of the generation's pools the chunk has. `None` until it has the older ones.
    written: Option<BTreeMap<u64, (usize, usize)>>,
    last_key: u64,
}

pub static STORE: LazyLock<Mutex<Store>> = LazyLock::new(Mutex::default);
/// It rises with each generation, and with each change to the excluded threads.
pub static EPOCH: AtomicU64 = AtomicU64::new(1);
/// With the number of the schema that it has. Its lock is taken by threads that are safe.
static CHUNK: Mutex<Option<(Chunk, u64)>> = Mutex::new(None);

/// Newest first, without the VM's own.
pub fn frames_of<'t>(physical: impl Iterator<Item = PhysicalFrame<'t>>) -> impl Iterator<Item = Frame> {
    let described = physical.flat_map(|physical| {
        let (mut frames, is_compiled) =
            (physical.java_frames().peekable(), matches!(physical, PhysicalFrame::Compiled(_)));
        std::iter::from_fn(move || {
            let (frame, own) = (frames.next()?, if is_compiled { Tier::Compiled } else { Tier::Interpreted });
            Some(Frame(frame, if frames.peek().is_some() { Tier::Inlined } else { own }))
        })
    });
    described.filter(|frame| frame.0.method.special == Special::No)
}

impl Store {
    pub fn set_schema(&mut self, schema: Schema) {
        (self.schema, self.schema_number) = (schema.into(), self.schema_number + 1);
    }

    pub fn name_of(&self, event: u64) -> Option<String> {
        self.schema.types.get(&event).map(|it| it.name.clone())
    }

    /// If it is being recorded.
    pub fn setting(&self, event: &str) -> Option<Setting> {
        Some(self.settings[*self.schema.ids.get(event)? as usize])
            .filter(|setting| setting.is_enabled && self.is_recording)
    }

    pub fn encoder(&mut self) -> Encoder<'_> {
        Encoder { schema: &self.schema, generation: &mut self.generation, last_key: &mut self.last_key }
    }

    /// Of the current thread, if it is wanted. It has the thread's stack unless `given` has another.
    pub fn record(&mut self, event: &str, duration: i64, given: Fields) {
        let (thread, depth) = (Thread::current(), self.stack_depth);
        let Some(setting) = self.setting(event).filter(|setting| duration >= setting.threshold) else { return };
        let own = thread.current_java_thread().filter(|it| it.get(&known::THREAD_NAME).is_some());
        let (id, is_traced) =
            (self.schema.ids[event], setting.has_trace && given.iter().all(|it| it.0 != "stackTrace"));
        if is_traced && own.is_some_and(|own| self.excluded_threads.contains(&own.get(&known::THREAD_ID))) {
            return;
        }
        let mut events = std::mem::take(&mut self.events);
        let mut encoder = self.encoder();
        let trace = if is_traced { encoder.trace(frames_of(thread.own_physical_frames()), depth) } else { 0 };
        let common = [
            ("startTime", Datum::Number(nano_time() - duration)),
            ("duration", Datum::Number(duration)),
            ("eventThread", own.map_or(Datum::Absent, Datum::Thread)),
            ("stackTrace", Datum::Number(trace as i64)),
        ];
        put_event(&mut events, |out| {
            put_number(out, id);
            encoder.fields(out, id, &[given, &common].concat());
        });
        self.events = events;
    }

    /// Says whether there is a new one, in which the JDK must name its strings again.
    fn next_generation(&mut self) -> bool {
        let is_due = nano_time() - self.generation_start >= TICKS_PER_SECOND;
        if is_due {
            (self.older_pools, self.generation_start) = (std::mem::take(&mut self.generation).pools, nano_time());
            EPOCH.fetch_add(1, Relaxed);
        }
        is_due
    }

    fn take_events(&mut self) -> [Vec<u8>; 2] {
        [&mut self.older_events, &mut self.events].map(std::mem::take)
    }

    fn take_constants(&mut self) -> Pools {
        let mut pools = if self.written.is_none() { self.older_pools.clone() } else { Pools::new() };
        for (&type_id, (count, bytes)) in &self.generation.pools {
            let known = self.written.get_or_insert_default().insert(type_id, (*count, bytes.len())).unwrap_or_default();
            if *count > known.0 {
                let pool = pools.entry(type_id).or_default();
                pool.0 += count - known.0;
                pool.1.extend(&bytes[known.1..]);
            }
        }
        self.written.get_or_insert_default();
        pools
    }
}

/// Records one of the VM's events, of a thread that is running.
pub fn record(event: &str, duration: i64, given: Fields) {
    // SAFETY: the handles that this makes are its own.
    unsafe { Thread::current().scope_unchecked(|| STORE.lock().record(event, duration, given)) };
}

/// A chunk that cannot be written is given up. The program goes on, and the next one is tried in its turn.
fn with_chunk<R>(thread: &Thread, work: impl FnOnce(&mut Option<(Chunk, u64)>) -> io::Result<R>) -> Option<R> {
    let mut chunk = thread.blocking(|| CHUNK.lock());
    let outcome = work(&mut chunk);
    outcome
        .map_err(|error| (console::warn(format_args!("cannot write a flight recording: {error}")), chunk.take()))
        .ok()
}

fn flush_chunk(thread: &Thread, (chunk, known_schema): &mut (Chunk, u64), now: Moment, is_end: bool) -> io::Result<()> {
    let mut store = STORE.lock();
    let (events, pools, schema, number) =
        (store.take_events(), store.take_constants(), store.schema.clone(), store.schema_number);
    drop(store);
    let is_new = std::mem::replace(known_schema, number) != number || !chunk.has_metadata();
    let metadata = is_new.then_some((number, &schema.descriptor[..]));
    let additions = Additions { pools, metadata, header_type: schema.ids.get("jdk.types.ChunkHeader").copied() };
    thread.blocking(|| {
        events.iter().try_for_each(|it| chunk.append(it)).and_then(|()| chunk.flush(now, additions, is_end))
    })
}

/// Has readers see all that has been stored.
pub fn flush(thread: &Thread) {
    with_chunk(thread, |chunk| chunk.iter_mut().try_for_each(|chunk| flush_chunk(thread, chunk, Moment::now(), false)));
}

/// Ends the chunk, if there is one, and starts another if it has a path. Says whether there is a new generation.
pub fn rotate(thread: &Thread, path: Option<&str>) -> bool {
    let mut is_new = false;
    with_chunk(thread, |open| {
        let (now, ended) = (Moment::now(), open.take());
        let outcome = ended.map(|mut chunk| flush_chunk(thread, &mut chunk, now, true));
        let mut store = STORE.lock();
        is_new = outcome.is_some() && store.next_generation();
        (store.written, store.chunk_start) = (None, now);
        drop(store);
        *open = thread.blocking(|| path.map(|path| Chunk::create(path, now)).transpose())?.map(|chunk| (chunk, 0));
        outcome.unwrap_or(Ok(()))
    });
    is_new
}

/// Moves events to the chunk once there are enough, or without one drops the oldest. Says whether there is a new generation.
pub fn make_room(thread: &Thread) -> bool {
    const WORTH_WRITING: usize = 256 << 10;
    let has_work = STORE.lock().events.len() >= WORTH_WRITING;
    let work = |open: &mut Option<(Chunk, u64)>| {
        let mut store = STORE.lock();
        let Some((chunk, _)) = open else {
            let is_full = store.events.len() > store.memory_size / 2;
            if is_full {
                store.older_events = std::mem::take(&mut store.events);
            }
            return Ok(is_full && store.next_generation());
        };
        let events = store.take_events();
        drop(store);
        thread.blocking(|| events.iter().try_for_each(|events| chunk.append(events))).map(|()| false)
    };
    has_work && with_chunk(thread, work) == Some(true)
}

pub fn is_chunk_full(thread: &Thread) -> bool {
    with_chunk(thread, |open| Ok(open.as_ref().is_some_and(|(chunk, _)| chunk.size > STORE.lock().chunk_size)))
        == Some(true)
}

pub fn mark_chunk_last(thread: &Thread) {
    with_chunk(thread, |open| Ok(open.as_mut().map(|(chunk, _)| chunk.is_last = true)));
}

/// For a recording that starts when there was none.
pub fn discard_events() {
    STORE.lock().take_events();
}

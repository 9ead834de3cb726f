//! The beans for memory, its pools and its collectors. They take the names of HotSpot's serial collector, which
//! monitoring tools know, and which is built alike.

use super::This;
use crate::log::{self, Subject};
use davit_heap::{Report, Usage};
use davit_natives::support::{array_from, new_array};
use davit_natives::typed::{Native, native};
use davit_runtime::base::stats;
use davit_runtime::services::classes::accounting::metaspace_used;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Global, Handle, KnownClass, Result, Thread, Value, vm};
use std::sync::OnceLock;
use std::time::Duration;

static MEMORY_USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");
static POOL_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static POOL_CLASS: KnownClass = KnownClass::new("sun/management/MemoryPoolImpl");
static MANAGER_CLASS: KnownClass = KnownClass::new("sun/management/MemoryManagerImpl");
static COLLECTOR_CLASS: KnownClass = KnownClass::new("sun/management/GarbageCollectorImpl");
static EXTENDED_COLLECTOR_CLASS: KnownClass = KnownClass::new("com/sun/management/internal/GarbageCollectorExtImpl");
static GC_INFO: KnownClass = KnownClass::new("com/sun/management/GcInfo");

/// Pools and managers are both numbered so: the young spaces, the old space, and class metadata.
pub const YOUNG: usize = 0;
pub const OLD: usize = 1;
pub const METADATA: usize = 2;
pub const ALL: [usize; 3] = [YOUNG, OLD, METADATA];
pub const MANAGER_NAMES: [&str; 3] = ["Copy", "MarkSweepCompact", "Metaspace Manager"];
const UNDEFINED: i64 = -1;

/// A bean for each of `ALL`, made once.
pub struct Beans {
    interface: &'static KnownClass,
    create: fn(&Thread, usize) -> Result<Handle>,
    made: [OnceLock<Global>; 3],
}

pub static POOLS: Beans = Beans { interface: &POOL_BEAN, create: create_pool, made: [const { OnceLock::new() }; 3] };
pub static MANAGERS: Beans =
    Beans { interface: &MANAGER_BEAN, create: create_manager, made: [const { OnceLock::new() }; 3] };

impl Beans {
    fn array(&self, thread: &Thread, numbers: &[usize]) -> Result<Handle> {
        array_from(thread, self.interface.get(), numbers, |&number| {
            if self.made[number].get().is_none() {
                _ = self.made[number].set(Global::new((self.create)(thread, number)?));
            }
            Ok(self.get(thread, number))
        })
    }

    /// If it has been made.
    pub fn get(&self, thread: &Thread, number: usize) -> Option<Handle> {
        self.made[number].get()?.get(thread)
    }

    pub fn number(&self, bean: Handle) -> usize {
        let is_it = |made: &OnceLock<Global>| made.get().and_then(|it| it.get(Thread::current())) == Some(bean);
        self.made.iter().position(is_it).expect("only the VM makes these beans")
    }
}

/// Eden fills all the time, so it has no threshold for its usage. Metadata has none for collections.
fn create_pool(thread: &Thread, pool: usize) -> Result<Handle> {
    let name = strings::from_rust(thread, ["Eden Space", "Tenured Gen", "Metaspace"][pool])?;
    let [of_usage, of_collections] = [YOUNG, METADATA].map(|without| if pool == without { UNDEFINED } else { 0 });
    let arguments = [name.into(), (pool != METADATA).into(), of_usage.into(), of_collections.into()];
    thread.construct(POOL_CLASS.get(), "(Ljava/lang/String;ZJJ)V", &arguments)
}

fn create_manager(thread: &Thread, manager: usize) -> Result<Handle> {
    let name = strings::from_rust(thread, MANAGER_NAMES[manager])?;
    let class = match manager {
        METADATA => MANAGER_CLASS.get(),
        _ => EXTENDED_COLLECTOR_CLASS.probe().unwrap_or_else(|| COLLECTOR_CLASS.get()),
    };
    thread.construct(class, "(Ljava/lang/String;)V", &[name.into()])
}

fn new_usage(thread: &Thread, used: usize, committed: usize, max: Option<usize>) -> Result<Handle> {
    let sizes = [UNDEFINED, used as i64, committed.max(used) as i64, max.map_or(UNDEFINED, |max| max as i64)];
    thread.construct(MEMORY_USAGE.get(), "(JJJJ)V", &sizes.map(Value::Long))
}

/// A pool's part of what is in use.
pub fn used_in(pool: usize, heap: Usage) -> usize {
    match pool {
        YOUNG => heap.young_used.min(heap.used),
        OLD => heap.used - used_in(YOUNG, heap),
        _ => metaspace_used().min(vm().config.max_metaspace.unwrap_or(usize::MAX)),
    }
}

/// With at least `floor` bytes in use. Free room counts towards the old space.
pub fn pool_usage(thread: &Thread, pool: usize, heap: Usage, floor: usize) -> Result<Handle> {
    let (used, young) = (used_in(pool, heap).max(floor), used_in(YOUNG, heap));
    match pool {
        YOUNG => new_usage(thread, used, young, None),
        OLD => new_usage(thread, used, heap.capacity - young, Some(vm().heap.max_size())),
        _ => new_usage(thread, used, 0, vm().config.max_metaspace),
    }
}

pub static MEMORY: &[Native] = &[
    native("getMemoryPools0", |thread: &Thread| POOLS.array(thread, &ALL)),
    native("getMemoryManagers0", |thread: &Thread| MANAGERS.array(thread, &ALL)),
    native("getMemoryUsage0", |thread: &Thread, _: This, of_heap: bool| match (of_heap, vm().heap.usage()) {
        (true, heap) => new_usage(thread, heap.used, heap.capacity, Some(vm().heap.max_size())),
        (false, heap) => pool_usage(thread, METADATA, heap, 0),
    }),
    native("setVerboseGC", |_: This, is_on: bool| log::switch(Subject::Collections, is_on)),
];

pub static POOL: &[Native] = &[
    native("getUsage0", |thread: &Thread, this: This| pool_usage(thread, POOLS.number(this), vm().heap.usage(), 0)),
    native("getPeakUsage0", |thread: &Thread, this: This| {
        let pool = POOLS.number(this);
        let peak = vm().tables.history.lock().peak_usage.get(pool).copied().unwrap_or(0);
        pool_usage(thread, pool, vm().heap.usage(), peak)
    }),
    native("resetPeakUsage0", |this: This| {
        vm().tables.history.lock().peak_usage.get_mut(POOLS.number(this)).into_iter().for_each(|peak| *peak = 0)
    }),
    native("getCollectionUsage0", |thread: &Thread, this: This| {
        let pool = POOLS.number(this);
        let Some(last) = vm().tables.history.lock().usage_after.get(pool).copied() else { return Ok(None) };
        let after = last.unwrap_or_default();
        pool_usage(thread, pool, after, 0).map(Some)
    }),
    native("getMemoryManagers0", |thread: &Thread, this: This| match POOLS.number(this) {
        YOUNG => MANAGERS.array(thread, &[YOUNG, OLD]),
        pool => MANAGERS.array(thread, &[pool]),
    }),
];

pub static COLLECTOR: &[Native] = &[
    native("getMemoryPools0", |thread: &Thread, this: This| match MANAGERS.number(this) {
        OLD => POOLS.array(thread, &[YOUNG, OLD]),
        manager => POOLS.array(thread, &[manager]),
    }),
    native("getCollectionCount", collection_count),
    native("getCollectionTime", |this: This| {
        [&stats::MINOR_MICROSECONDS, &stats::FULL_MICROSECONDS][MANAGERS.number(this)].get() as i64 / 1000
    }),
    native("getNumGcExtAttributes", |_: This, _collector: Handle| 0),
    native("fillGcAttributeInfo", |_: This, _collector: Handle, _: i32, _: Handle, _: Handle, _: Handle| ()),
    native("getLastGcInfo0", last_collection),
];

fn collection_count(collector: Handle) -> i64 {
    [&stats::MINOR_COLLECTIONS, &stats::FULL_COLLECTIONS][MANAGERS.number(collector)].get() as i64
}

#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn last_collection(
    thread: &Thread,
    builder: This,
    collector: Handle,
    _extra_count: i32,
    _extra_values: Option<Handle>,
    _extra_types: Option<Handle>,
    before: Handle,
    after: Handle,
) -> Result<Option<Handle>> {
    let last = vm().tables.history.lock().collections[MANAGERS.number(collector)];
    let describe =
        |(report, end)| describe(thread, builder, collection_count(collector), &report, end, [before, after]);
    last.map(describe).transpose()
}

pub fn new_usages(thread: &Thread) -> Result<Handle> {
    new_array(thread, MEMORY_USAGE.get(), ALL.len() as i32)
}

/// A `GcInfo`, which gets the two arrays.
pub fn describe(
    thread: &Thread,
    builder: Handle,
    id: i64,
    report: &Report,
    end: Duration,
    [before, after]: [Handle; 2],
) -> Result<Handle> {
    const CONSTRUCTOR: &str = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                               [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    for pool in ALL {
        before.set_element(pool, Some(pool_usage(thread, pool, report.before, 0)?));
        after.set_element(pool, Some(pool_usage(thread, pool, report.after, 0)?));
    }
    let [start, end] = [end.saturating_sub(report.pause), end].map(|time| Value::Long(time.as_millis() as i64));
    let extras = thread.new_array_of(known::OBJECT.get(), &[])?.into();
    thread.construct(
        GC_INFO.get(),
        CONSTRUCTOR,
        &[builder.into(), id.into(), start, end, before.into(), after.into(), extras],
    )
}

//! The beans for memory, its pools and its collectors. They take the names of HotSpot's serial collector, which
//! monitoring tools know, and which is built alike.

use super::{This, flags};
use davit_heap::Usage;
use davit_natives::support::array_from;
use davit_natives::typed::{Native, native};
use davit_runtime::base::stats;
use davit_runtime::services::classes::accounting::metaspace_used;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Global, Handle, KnownClass, Result, Thread, Value, vm};
use std::sync::OnceLock;

static MEMORY_USAGE: KnownClass = KnownClass::new("java/lang/management/MemoryUsage");
static POOL_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryPoolMXBean");
static MANAGER_BEAN: KnownClass = KnownClass::new("java/lang/management/MemoryManagerMXBean");
static POOL_CLASS: KnownClass = KnownClass::new("sun/management/MemoryPoolImpl");
static MANAGER_CLASS: KnownClass = KnownClass::new("sun/management/MemoryManagerImpl");
static COLLECTOR_CLASS: KnownClass = KnownClass::new("sun/management/GarbageCollectorImpl");
static EXTENDED_COLLECTOR_CLASS: KnownClass = KnownClass::new("com/sun/management/internal/GarbageCollectorExtImpl");
static GC_INFO: KnownClass = KnownClass::new("com/sun/management/GcInfo");

/// Pools and managers are both numbered so: the young spaces, the old space, and class metadata.
const YOUNG: usize = 0;
const OLD: usize = 1;
const METADATA: usize = 2;
const ALL: [usize; 3] = [YOUNG, OLD, METADATA];
const UNDEFINED: i64 = -1;

/// A bean for each of `ALL`, made once.
struct Beans {
    interface: &'static KnownClass,
    create: fn(&Thread, usize) -> Result<Handle>,
    made: [OnceLock<Global>; 3],
}

static POOLS: Beans = Beans { interface: &POOL_BEAN, create: create_pool, made: [const { OnceLock::new() }; 3] };
static MANAGERS: Beans =
    Beans { interface: &MANAGER_BEAN, create: create_manager, made: [const { OnceLock::new() }; 3] };

impl Beans {
    fn array(&self, thread: &Thread, numbers: &[usize]) -> Result<Handle> {
        array_from(thread, self.interface.get(), numbers, |&number| {
            if self.made[number].get().is_none() {
                _ = self.made[number].set(Global::new((self.create)(thread, number)?));
            }
            Ok(self.made[number].get().and_then(|bean| bean.get(thread)))
        })
    }

    fn number(&self, bean: Handle) -> usize {
        let is_it = |made: &OnceLock<Global>| made.get().and_then(|it| it.get(Thread::current())) == Some(bean);
        self.made.iter().position(is_it).expect("only the VM makes these beans")
    }
}

/// It supports no thresholds.
fn create_pool(thread: &Thread, pool: usize) -> Result<Handle> {
    let name = strings::from_rust(thread, ["Eden Space", "Tenured Gen", "Metaspace"][pool])?;
    let arguments = [name.into(), (pool != METADATA).into(), UNDEFINED.into(), UNDEFINED.into()];
    thread.construct(POOL_CLASS.get(), "(Ljava/lang/String;ZJJ)V", &arguments)
}

fn create_manager(thread: &Thread, manager: usize) -> Result<Handle> {
    let name = strings::from_rust(thread, ["Copy", "MarkSweepCompact", "Metaspace Manager"][manager])?;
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

/// A pool's part of the heap's usage, with at least `floor` bytes in use. Free room counts towards the old space.
fn pool_usage(thread: &Thread, pool: usize, heap: Usage, floor: usize) -> Result<Handle> {
    let young = heap.young_used.min(heap.used);
    match pool {
        YOUNG => new_usage(thread, young.max(floor), young, None),
        OLD => new_usage(thread, (heap.used - young).max(floor), heap.capacity - young, Some(vm().heap.max_size())),
        _ => {
            let max = vm().config.max_metaspace;
            new_usage(thread, metaspace_used().min(max.unwrap_or(usize::MAX)), 0, max)
        }
    }
}

pub static MEMORY: &[Native] = &[
    native("getMemoryPools0", |thread: &Thread| POOLS.array(thread, &ALL)),
    native("getMemoryManagers0", |thread: &Thread| MANAGERS.array(thread, &ALL)),
    native("getMemoryUsage0", |thread: &Thread, _: This, of_heap: bool| match (of_heap, vm().heap.usage()) {
        (true, heap) => new_usage(thread, heap.used, heap.capacity, Some(vm().heap.max_size())),
        (false, heap) => pool_usage(thread, METADATA, heap, 0),
    }),
    native("setVerboseGC", |thread: &Thread, _: This, on: bool| {
        flags::keep_setting(thread, vm().config.log_collections, on)
    }),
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
        let Some(last) = vm().tables.history.lock().collections.get(pool).copied() else { return Ok(None) };
        let after = last.map_or(Usage { used: 0, capacity: 0, young_used: 0 }, |(report, _)| report.after);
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
    // Libraries add listeners without asking, and must not fail for it. None is ever notified.
    native("setNotificationEnabled", |_: This, _collector: Handle, _: bool| ()),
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
    const CONSTRUCTOR: &str = "(Lcom/sun/management/internal/GcInfoBuilder;JJJ[Ljava/lang/management/MemoryUsage;\
                               [Ljava/lang/management/MemoryUsage;[Ljava/lang/Object;)V";
    let Some((report, end)) = vm().tables.history.lock().collections[MANAGERS.number(collector)] else {
        return Ok(None);
    };
    for pool in ALL {
        before.set_element(pool, Some(pool_usage(thread, pool, report.before, 0)?));
        after.set_element(pool, Some(pool_usage(thread, pool, report.after, 0)?));
    }
    let [start, end] = [end.saturating_sub(report.pause), end].map(|time| Value::Long(time.as_millis() as i64));
    let extras = thread.new_array_of(known::OBJECT.get(), &[])?.into();
    let arguments =
        [builder.into(), collection_count(collector).into(), start, end, before.into(), after.into(), extras];
    thread.construct(GC_INFO.get(), CONSTRUCTOR, &arguments).map(Some)
}

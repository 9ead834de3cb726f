//! Tells listeners of collections, and of pools that have passed their thresholds, from a thread of its own.

use super::This;
use super::memory::{self, ALL, MANAGER_NAMES, MANAGERS, OLD, POOLS, YOUNG, pool_usage, used_in};
use crate::java::{call_on, text};
use davit_heap::{Report, Usage};
use davit_natives::attachment::attach_service_thread;
use davit_natives::builtin::system::current_time_millis;
use davit_natives::support::required;
use davit_natives::typed::{Native, native};
use davit_runtime::base::os::spawn_native;
use davit_runtime::base::stats;
use davit_runtime::model::{Event, Listener, Topic};
use davit_runtime::{Global, Handle, Result, Thread, vm};
use parking_lot::{Condvar, Mutex};
use std::collections::VecDeque;
use std::sync::Once;
use std::time::Duration;

const NAME: &str = "Notification Thread";
/// A large array goes straight to the old space, and classes load, without any collection.
const LOOK_AGAIN: Duration = Duration::from_millis(100);
/// A listener that is stuck must not make the queue grow for ever.
const MOST_WAITING: usize = 4096;

enum News {
    Pause { report: Report, id: i64, cause: String, end: Duration },
    Cycle(Usage),
    Threshold,
}

struct Watch {
    /// 0 for none.
    threshold: usize,
    sensor: Option<Global>,
    is_exceeded: bool,
}

struct Notifier {
    news: Mutex<VecDeque<News>>,
    arrived: Condvar,
    /// By pool: for its usage at any time, and after a collection.
    watches: Mutex<[[Watch; 2]; 3]>,
    has_listeners: Mutex<[bool; 2]>,
}

static NOTIFIER: Notifier = Notifier {
    news: Mutex::new(VecDeque::new()),
    arrived: Condvar::new(),
    watches: Mutex::new([const { [const { Watch { threshold: 0, sensor: None, is_exceeded: false } }; 2] }; 3]),
    has_listeners: Mutex::new([false; 2]),
};

const AT_ANY_TIME: usize = 0;
const AFTER_COLLECTION: usize = 1;

pub static POOL: &[Native] = &[
    native("setUsageThreshold0", set_threshold::<AT_ANY_TIME>),
    native("setCollectionThreshold0", set_threshold::<AFTER_COLLECTION>),
    native("setPoolUsageSensor", set_sensor::<AT_ANY_TIME>),
    native("setPoolCollectionSensor", set_sensor::<AFTER_COLLECTION>),
];

pub static COLLECTOR: &[Native] = &[native("setNotificationEnabled", |_: This, collector: Handle, is_on: bool| {
    NOTIFIER.has_listeners.lock()[MANAGERS.number(collector)] = is_on;
    start();
})];

fn set_sensor<const WHEN: usize>(pool: This, sensor: Handle) {
    NOTIFIER.watches.lock()[POOLS.number(pool)][WHEN].sensor = Some(Global::new(sensor));
}

fn set_threshold<const WHEN: usize>(pool: This, _old: i64, new: i64) {
    NOTIFIER.watches.lock()[POOLS.number(pool)][WHEN].threshold = new as usize;
    start();
    NOTIFIER.add(News::Threshold);
}

fn start() {
    static START: Once = Once::new();
    START.call_once(|| {
        vm().events.subscribe(&NOTIFIER, [Topic::PauseEnded, Topic::CycleEnded]);
        _ = spawn_native(NAME, vm().config.stack_size, || {
            attach_service_thread(NAME).map(|thread| NOTIFIER.serve(thread))
        });
    });
}

impl Listener for Notifier {
    fn hear(&self, event: Event) {
        match event {
            Event::PauseEnded { report, cause, .. } => {
                let id = if report.full { &stats::FULL_COLLECTIONS } else { &stats::MINOR_COLLECTIONS }.get() as i64;
                self.add(News::Pause { report: *report, id, cause: cause.into(), end: vm().started.elapsed() });
            }
            Event::CycleEnded(cycle, _) => self.add(News::Cycle(cycle.after)),
            _ => {}
        }
    }
}

impl Notifier {
    fn add(&self, news: News) {
        let mut waiting = self.news.lock();
        if waiting.len() == MOST_WAITING {
            waiting.pop_front();
        }
        waiting.push_back(news);
        self.arrived.notify_one();
    }

    fn serve(&self, thread: &Thread) {
        loop {
            let polls = self.watches.lock().iter().any(|pool| pool[AT_ANY_TIME].threshold != 0);
            let news = thread.blocking(|| {
                let mut waiting = self.news.lock();
                self.arrived.wait_while_for(
                    &mut waiting,
                    |it| it.is_empty(),
                    if polls { LOOK_AGAIN } else { Duration::MAX },
                );
                waiting.pop_front()
            });
            // A listener's failure is its own.
            thread.scope(|| {
                _ = self.tell(thread, news.unwrap_or(News::Threshold)).map_err(|it| thread.take_exception(it))
            });
        }
    }

    fn tell(&self, thread: &Thread, news: News) -> Result<()> {
        ALL.into_iter().try_for_each(|pool| self.check(thread, pool, AT_ANY_TIME, vm().heap.usage()))?;
        let News::Pause { report, id, cause, end } = news else {
            return if let News::Cycle(after) = news {
                self.check(thread, OLD, AFTER_COLLECTION, after)
            } else {
                Ok(())
            };
        };
        let manager = if report.full { OLD } else { YOUNG };
        (YOUNG..=manager).try_for_each(|pool| self.check(thread, pool, AFTER_COLLECTION, report.after))?;
        let Some(bean) = MANAGERS.get(thread, manager).filter(|_| self.has_listeners.lock()[manager]) else {
            return Ok(());
        };
        let builder = required(thread, call_on(thread, bean, "getGcInfoBuilder", &[])?.reference())?;
        let info = memory::describe(
            thread,
            builder,
            id,
            &report,
            end,
            [memory::new_usages(thread)?, memory::new_usages(thread)?],
        )?;
        let (name, action) = (MANAGER_NAMES[manager], ["end of minor GC", "end of major GC"][manager]);
        let arguments = [
            current_time_millis().into(),
            text(thread, name)?,
            text(thread, action)?,
            text(thread, &cause)?,
            info.into(),
        ];
        call_on(thread, bean, "createGCNotification", &arguments).map(drop)
    }

    /// Usage is told of when it passes the threshold, and a collection each time that it leaves so much.
    fn check(&self, thread: &Thread, pool: usize, when: usize, heap: Usage) -> Result<()> {
        let (sensor, was_exceeded, is_exceeded) = {
            let watch = &mut self.watches.lock()[pool][when];
            let is_exceeded = (1..=used_in(pool, heap)).contains(&watch.threshold);
            let sensor = watch.sensor.as_ref().and_then(|sensor| sensor.get(thread));
            (sensor, std::mem::replace(&mut watch.is_exceeded, is_exceeded), is_exceeded)
        };
        match sensor {
            Some(sensor) if is_exceeded && (!was_exceeded || when == AFTER_COLLECTION) => {
                call_on(thread, sensor, "trigger", &[1.into(), pool_usage(thread, pool, heap, 0)?.into()]).map(drop)
            }
            Some(sensor) if was_exceeded && !is_exceeded => call_on(thread, sensor, "clear", &[]).map(drop),
            _ => Ok(()),
        }
    }
}

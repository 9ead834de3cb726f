//! The logs' lines, in the forms that tools expect of HotSpot.

use super::Subject;
use davit_classfile::mutf8;
use davit_heap::Usage;
use davit_runtime::model::{Event, Topic};
use davit_runtime::vm;
use std::fmt::Arguments;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

pub fn topics(subject: Subject) -> &'static [Topic] {
    match subject {
        Subject::Collections => &[Topic::PauseEnded, Topic::CycleEnded],
        Subject::Spaces => &[Topic::PauseEnded],
        Subject::Safepoints => &[Topic::WorldResumed],
        Subject::ClassLoading => &[Topic::ClassFound],
        Subject::ClassUnloading => &[Topic::ClassesUnloaded],
        Subject::RecorderStart => &[],
    }
}

fn change(before: Usage, after: Usage, time: Duration) -> String {
    let [before, after, capacity] = [before.used, after.used, after.capacity].map(|bytes| bytes >> 20);
    format!("{before}M->{after}M({capacity}M) {:.3}ms", time.as_secs_f64() * 1e3)
}

pub fn describe(subject: Subject, event: Event, write: &mut dyn FnMut(Arguments)) {
    match event {
        Event::PauseEnded { report, number, .. } if subject == Subject::Spaces => {
            let sizes = |it: Usage| [it.young_used >> 10, it.used.saturating_sub(it.young_used) >> 10];
            for ((name, before), after) in
                ["Young", "Old"].into_iter().zip(sizes(report.before)).zip(sizes(report.after))
            {
                write(format_args!("GC({number}) {name}: {before}K->{after}K"));
            }
        }
        Event::PauseEnded { report, number, cause } => {
            let kind = if report.full { "Full" } else { "Young" };
            let start = if report.has_started_cycle { " (Concurrent Start)" } else { "" };
            let change = change(report.before, report.after, report.pause);
            write(format_args!("GC({number}) Pause {kind}{start} ({cause}) {change}"));
        }
        Event::CycleEnded(cycle, number) => {
            write(format_args!("GC({number}) Concurrent Cycle {}", change(cycle.before, cycle.after, cycle.duration)));
        }
        Event::WorldResumed { purpose, reaching, total } => {
            static LAST_END: AtomicU64 = AtomicU64::new(0);
            let [now, reaching, total] = [vm().started.elapsed(), reaching, total].map(|it| it.as_nanos() as u64);
            let (gap, at) = (now.saturating_sub(total + LAST_END.swap(now, Relaxed)), total - reaching);
            write(format_args!(
                "Safepoint \"{purpose}\", Time since last: {gap} ns, Reaching safepoint: {reaching} ns, \
                 At safepoint: {at} ns, Total: {total} ns"
            ));
        }
        Event::ClassFound(class, source) => {
            let module = class.module.name.as_deref().map(|name| format!("jrt:/{}", mutf8::to_string(name)));
            write(format_args!("{class} source: {}", source.or(module.as_deref()).unwrap_or_default()));
        }
        Event::ClassesUnloaded(classes) => {
            let declared = classes.iter().filter(|class| !class.is_array() && class.original.is_none());
            declared.for_each(|class| write(format_args!("unloading class {class} {:#018x}", class.address())));
        }
        _ => {}
    }
}

//! Opens what earlier runs have left, and writes what this one adds.

use davit_archive::Archive;
use davit_jit::Jit;
use davit_runtime::base::os::spawn_native;
use davit_runtime::base::stats::Counter;
use davit_runtime::operations::prebuild;
use davit_runtime::{Thread, vm};
use parking_lot::Mutex;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{OnceLock, mpsc};
use std::time::{Duration, Instant};
use twox_hash::XxHash3_64;

const WRITER: &str = "cache writer";

static JIT: OnceLock<&Jit> = OnceLock::new();
pub static FILES_WRITTEN: Counter = Counter::new();
/// The `work_done` at which this run last considered writing a class image. A thread holds this while it does.
static WORK_WRITTEN: Mutex<u64> = Mutex::new(0);

/// `program` tells programs apart; if it tells too few apart, they share a file. No class has been loaded yet.
pub fn open(jit: &'static Jit, program: &[u8]) {
    JIT.get_or_init(|| jit);
    let keys = environment(jit.settings()).map(|environment| [program_key(environment, program), environment]);
    let Some(opened) = keys.and_then(|keys| Archive::open(keys, davit_jit::join_profiles)) else { return };
    let store = prebuild::open(vm().archive.get_or_init(|| opened));
    if let Some(store) = store.filter(|_| vm().config.heap.threads > 1) {
        store.start_reader();
    }
}

pub fn describe(counters: Vec<(String, u64)>) -> String {
    let Some(folder) = vm().archive.get().and(davit_archive::Folder::locate()) else {
        return "This run has no cache.\n".into();
    };
    let own = counters.into_iter().filter(|(label, _)| label.starts_with("cache"));
    format!("folder: {}\n", folder.path.display())
        + &String::from_iter(own.map(|(label, count)| format!("{label}: {count}\n")))
}

/// Most servers end by being killed, so a run that lasts saves as it goes.
pub fn start_saving() {
    const FIRST_SAVE: Duration = Duration::from_secs(3);
    const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);
    /// Saving takes at most one part in this many of a core.
    const REST_FACTOR: u32 = 100;
    let Some(archive) = vm().archive.get() else { return };
    _ = spawn_native(WRITER, 0, move || {
        let (mut pause, mut work) = (FIRST_SAVE, 0);
        loop {
            std::thread::sleep(pause);
            let (started, earlier_work) = (Instant::now(), std::mem::replace(&mut work, prebuild::work_done()));
            FILES_WRITTEN.add(archive.save());
            pause = SHORTEST_INTERVAL.max(started.elapsed() * REST_FACTOR);
            // An image of a program that is still starting would soon be replaced.
            if work - earlier_work <= work / 8 {
                write_image(archive).into_iter().for_each(|finished| _ = finished.recv());
            }
        }
    });
}

/// The process is about to end. The thread is not running Java.
pub fn close() {
    /// The writer stops at safepoints, which native code that calls `exit` may keep from ending.
    const LONGEST_WAIT: Duration = Duration::from_secs(10);
    /// A run that studies gives the compiler a quarter of its own time again, within these limits.
    const STUDY: Range<Duration> = Duration::from_millis(10)..Duration::from_millis(250);
    let Some(archive) = vm().archive.get() else { return };
    // A program that runs only once, and briefly, should not pay for an image.
    let is_repaid = archive.is_warm() || FILES_WRITTEN.get() > 0;
    let end_of_study = Instant::now() + (vm().started.elapsed() / 4).clamp(STUDY.start, STUDY.end);
    is_repaid.then(|| write_image(archive)).flatten().into_iter().for_each(|it| _ = it.recv_timeout(LONGEST_WAIT));
    JIT.get().into_iter().for_each(|jit| jit.finish_study(end_of_study));
    FILES_WRITTEN.add(archive.close());
}

/// Starts to write a class image, if one is due. The channel closes when that has ended.
fn write_image(archive: &'static Archive) -> Option<mpsc::Receiver<()>> {
    WORK_WRITTEN.try_lock().is_none_or(|written| prebuild::is_due(*written)).then_some(())?;
    let (sender, finished) = mpsc::channel();
    let write = move || {
        let (written, _sender) = (&mut *WORK_WRITTEN.lock(), sender);
        if prebuild::is_due(*written)
            && let Ok(thread) = Thread::attach()
        {
            *written = prebuild::work_done();
            FILES_WRITTEN.add(prebuild::write(thread, archive, &davit_interpreter::TRANSLATOR).into());
            thread.detach();
        }
    };
    spawn_native(WRITER, 1 << 20, write).ok().map(|_| finished)
}

/// Everything that code depends on and that its record does not cover. `None` if some of it cannot be told.
///
/// A copy of the JDK gives the same key, and so may one that has been patched: each entry answers for the classes that
/// it rests on.
fn environment(settings: &davit_jit::Settings) -> Option<u128> {
    let config = &vm().config;
    let release = std::fs::read(config.java_home.join("release")).ok()?;
    let mut hasher = XxHash3_64::new();
    (buildid::build_id()?, release, vm().image.bytes().len()).hash(&mut hasher);
    crate::arch::processor_features().hash(&mut hasher);
    (config.compact_strings, config.biased_locking, config.links_call_sites, &config.module_patches).hash(&mut hasher);
    vm().debugging.keeps_frames().hash(&mut hasher);
    settings.hash_what_shapes_code(&mut hasher);
    Some(hasher.finish().into())
}

fn program_key(environment: u128, program: &[u8]) -> u128 {
    let mut hasher = XxHash3_64::new();
    (environment, program).hash(&mut hasher);
    hasher.finish().into()
}

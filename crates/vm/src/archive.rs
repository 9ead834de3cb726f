//! Opens what earlier runs have left, and writes what this one adds.

use crate::run_ahead::{self, Itinerary};
use davit_archive::Archive;
use davit_runtime::base::os::spawn_native;
use davit_runtime::base::stats::Counter;
use davit_runtime::vm;
use std::hash::Hash;
use std::time::{Duration, Instant};
use xxhash_rust::xxh3::Xxh3Default;

pub static FILES_WRITTEN: Counter = Counter::new();
static ITINERARY: std::sync::OnceLock<&Itinerary> = std::sync::OnceLock::new();

/// `program` tells programs apart; if it tells too few apart, they share a file. No class has been loaded yet.
pub fn open(settings: &davit_jit::Settings, program: &[u8], itinerary: Option<&'static Itinerary>) {
    itinerary.into_iter().for_each(|itinerary| _ = ITINERARY.set(itinerary));
    let keys = environment(settings).map(|environment| [program_key(environment, program), environment]);
    let Some(opened) = keys.and_then(|keys| Archive::open(keys, davit_jit::join_profiles)) else { return };
    let archive = vm().archive.get_or_init(|| opened);
    if let Some(itinerary) = itinerary.filter(|_| !archive.has_itinerary()) {
        itinerary.start_recording();
    }
}

/// The first classes must have been loaded.
pub fn run_ahead(itinerary: &'static Itinerary) {
    if let Some(archive) = vm().archive.get().filter(|archive| archive.has_itinerary()) {
        run_ahead::follow(itinerary, || archive.itinerary().unwrap_or_default());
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
    if vm().archive.get().is_some() {
        _ = spawn_native("cache writer", 0, || {
            let mut pause = FIRST_SAVE;
            loop {
                std::thread::sleep(pause);
                let started = Instant::now();
                write_with(Archive::save);
                pause = SHORTEST_INTERVAL.max(started.elapsed() * REST_FACTOR);
            }
        });
    }
}

/// The process is about to end.
pub fn close() {
    write_with(Archive::close);
}

fn write_with(write: fn(&Archive) -> u64) {
    let Some(archive) = vm().archive.get() else { return };
    if let Some((steps, worth)) = ITINERARY.get().and_then(|itinerary| itinerary.extended()) {
        archive.keep_itinerary(steps, worth);
    }
    FILES_WRITTEN.add(write(archive));
}

/// Everything that code depends on and that its record does not cover. `None` if some of it cannot be told.
///
/// A copy of the JDK gives the same key, and so may one that has been patched: each entry answers for the classes that
/// it rests on.
fn environment(settings: &davit_jit::Settings) -> Option<u128> {
    let config = &vm().config;
    let release = std::fs::read(config.java_home.join("release")).ok()?;
    let mut hasher = Xxh3Default::new();
    (buildid::build_id()?, release, vm().image.bytes().len()).hash(&mut hasher);
    crate::arch::processor_features().hash(&mut hasher);
    (config.compact_strings, config.biased_locking, config.links_call_sites, &config.module_patches).hash(&mut hasher);
    vm().debugging.keeps_frames().hash(&mut hasher);
    settings.hash_what_shapes_code(&mut hasher);
    Some(hasher.digest128())
}

fn program_key(environment: u128, program: &[u8]) -> u128 {
    let mut hasher = Xxh3Default::new();
    (environment, program).hash(&mut hasher);
    hasher.digest128()
}

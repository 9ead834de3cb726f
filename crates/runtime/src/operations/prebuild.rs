//! Opens the class image, and writes another when this run has built much that it lacks.

use super::twins::{Translator, Twins};
use crate::base::prebuilt::{self, Draft, Index, Inflation, Record, Store};
use crate::base::stats;
use crate::model::{ClassKind, ClassRef, Thread, all_classes, vm};
use crate::services::classes::adoption::{self, Setting};
use crate::services::classes::verification;
use davit_archive::{Archive, Seal};
use rustc_hash::FxHashSet;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, SystemTime};

/// Building a class takes about as long as translating this many methods.
const CLASS_WEIGHT: u64 = 4;
/// About how many times larger an image is than its class files.
const EXPANSION: usize = 4;
/// An image is replaced when it lacks this much, and one part in `TOLERANCE` of what it has given.
const LEAST_LACK: u64 = 200;
const TOLERANCE: u64 = 16;
/// So many images may follow each other at once. Each further one waits twice as long as the one before, since a program
/// whose runs all differ is never satisfied.
const PROMPT_GENERATIONS: u32 = 2;
const FIRST_WAIT: Duration = Duration::from_secs(60);
const LONGEST_WAIT: Duration = Duration::from_secs(24 * 3600);

/// No class has been loaded yet.
pub fn open(archive: &Archive) -> Option<&'static Store> {
    let store = Store::open(archive.volume(vm().config.class_shape())?, vm().image.stamp(), adoption::rebind)?;
    Some(vm().prebuilt.get_or_init(|| store))
}

/// How much this run has built for itself.
pub fn work_done() -> u64 {
    let built = stats::CLASSES_LOADED.get().saturating_sub(stats::CLASSES_ADOPTED.get());
    CLASS_WEIGHT * built + stats::METHODS_TRANSLATED.get()
}

fn is_worth_writing(lack: u64, given: u64) -> bool {
    lack >= LEAST_LACK + given / TOLERANCE || vm().prebuilt.get().is_some_and(|store| store.is_damaged.load(Relaxed))
}

fn work_saved() -> u64 {
    CLASS_WEIGHT * stats::CLASSES_ADOPTED.get() + stats::TRANSLATIONS_ADOPTED.get()
}

/// Whether `write` may have anything to do. `written` is the `work_done` that this run has written already.
pub fn is_due(written: u64) -> bool {
    is_worth_writing(work_done() - written, work_saved() + written) && next_generation().is_some()
}

/// `None` while it is too soon.
fn next_generation() -> Option<u32> {
    let Some(Store { index, is_damaged, .. }) = vm().prebuilt.get() else { return Some(0) };
    let age = index.written.elapsed().unwrap_or(LONGEST_WAIT);
    match index.generation.checked_sub(PROMPT_GENERATIONS) {
        _ if age >= LONGEST_WAIT || is_damaged.load(Relaxed) => Some(0),
        Some(doublings) if age < FIRST_WAIT.saturating_mul(2u32.saturating_pow(doublings)) => None,
        _ => Some(index.generation + 1),
    }
}

/// Gives whether it has written one. The thread is the VM's own, and has run no Java.
pub fn write(thread: &Thread, archive: &Archive, translator: &Translator) -> bool {
    let write = || {
        let generation = next_generation().filter(|_| thread.blocking(|| archive.has_room_for(1)))?;
        let classes = chosen(thread, archive);
        let lack = classes.iter().copied().map(work_done_for).sum();
        let size = EXPANSION * classes.iter().map(|class| class.bytes.len()).sum::<usize>();
        (is_worth_writing(lack, work_saved()) && thread.blocking(|| archive.has_room_for(size))).then_some(())?;
        vm().prebuilt.get().into_iter().for_each(|store| store.is_damaged.store(false, Relaxed));
        let (mut draft, mut twins, mut built) = (Draft::start()?, Twins::default(), Vec::new());
        let mut inflations = Vec::new();
        for &class in &classes {
            pass_safepoint(thread);
            let (start, verification) = (draft.position(), verification::earlier_record(class));
            forget_earlier_work();
            if draft.has_room()
                && let Some(twin) = twins.build(thread, class, verification.as_deref(), translator)
            {
                let inflation = |deflated| Inflation::new(deflated, class.content(), class.name_hash(), &twin.bytes);
                inflations.extend(class.bytes.deflated.map(inflation));
                built.push((class, twin.address() as usize, start..draft.position()));
            }
        }
        for (class, ..) in &built {
            pass_safepoint(thread);
            twins.link(class, translator);
        }
        let mut records = Vec::new();
        for (class, twin, addresses) in built {
            pass_safepoint(thread);
            let offsets = draft.offsets_of(addresses.clone());
            let bytes = &mut draft.bytes()?[offsets];
            let seal = (!class.bytes.is_from_image).then(|| Seal::new(class.content()));
            records.push(Record {
                key: class.name_hash(),
                setting: setting_of(class).hash(Some(&class.bytes)),
                kinship: setting_of(class).kinship(class.superclass)?,
                seal: seal.map(|seal| [seal.name, seal.close_in_place(bytes)].map(u64::to_le_bytes)),
                start: addresses.start as u32,
                length: addresses.len() as u32,
                class: (twin - addresses.start) as u32,
            });
        }
        thread.blocking(|| keep(archive, draft, records, inflations, generation))
    };
    thread.scope(write).is_some()
}

fn keep(
    archive: &Archive,
    mut draft: Draft,
    mut records: Vec<Record>,
    mut inflations: Vec<Inflation>,
    generation: u32,
) -> Option<()> {
    // What a twin that failed has left between the records is in plain form.
    let mut end = draft.offsets_of(records.first()?.addresses()).start;
    draft.bytes()?[..end].fill(0);
    for offsets in Vec::from_iter(records.iter().map(|record| draft.offsets_of(record.addresses()))) {
        draft.bytes()?[std::mem::replace(&mut end, offsets.end)..offsets.start].fill(0);
    }
    records.sort_unstable_by_key(|record| record.key);
    inflations.sort_unstable_by_key(|inflation| inflation.name);
    let (stamp, written) = (vm().image.stamp(), SystemTime::now());
    let index = Index { zone: draft.zone, length: end, stamp, written, generation, records, inflations };
    let encoded = postcard::to_stdvec(&index).ok()?;
    if vm().prebuilt.get().is_some() && generation <= 1 {
        archive.count_afresh();
    }
    archive.keep_volume(vm().config.class_shape(), Index::parts(&encoded, &draft.bytes()?[..end])).ok()
}

fn pass_safepoint(thread: &Thread) {
    thread.blocking(|| ());
}

/// What is on the stack gets into the padding of structures, and one class's record must say nothing of another.
#[inline(never)]
fn forget_earlier_work() {
    std::hint::black_box(&mut [0u8; 32 << 10]);
}

fn setting_of(class: ClassRef) -> Setting<'static> {
    let (loader, module) = (class.loader, class.module);
    Setting { name: class.given_name(), loader, module, hidden: class.hidden, privileged: class.privileged }
}

/// The classes that are to have twins, each after its supertypes. They stay loaded for the thread's scope.
fn chosen(thread: &Thread, archive: &Archive) -> Vec<ClassRef> {
    let (mut keys, mut taken) = (FxHashSet::default(), FxHashSet::default());
    // SAFETY: each is held before the next safepoint.
    let mut classes = unsafe { all_classes() };
    classes.retain(|&class| {
        let bytes = &class.bytes;
        // A program may generate other classes in every run.
        let comes_again = || {
            class.permanent && !class.hidden
                || prebuilt::contains(class.address() as usize)
                || archive.is_well_formed(bytes.content())
        };
        class.kind == ClassKind::Declared
            && !(bytes.is_adapted || bytes.untransformed.is_some() || class.is_redefined() || class.original.is_some())
            && class.is_real()
            && class.superclass.iter().chain(&class.interfaces).all(|supertype| taken.contains(supertype))
            && setting_of(class).kinship(class.superclass).is_some()
            && comes_again()
            && keys.insert(class.name_hash())
            && taken.insert(class.held_by(thread))
    });
    classes
}

fn work_done_for(class: ClassRef) -> u64 {
    let translations = class.methods().iter().filter_map(|method| method.body_if_prepared()?.translation.get());
    let is_own = |address: *const ()| !prebuilt::contains(address as usize);
    CLASS_WEIGHT * u64::from(is_own(std::ptr::from_ref(class).cast()))
        + translations.filter(|translation| is_own(std::ptr::from_ref(&***translation).cast())).count() as u64
}

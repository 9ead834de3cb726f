//! Compiled code, profiles, verifications, inflated classes and the itinerary, kept between runs.
//!
//! Each program has a file, and one more holds code that involves only the JDK, for programs that have none of their
//! own for a method. Files and methods are found by name, which proves nothing: code is used only once its record has
//! been replayed and holds. Any failure to read or write means only that there is less in the cache.

mod file;
mod folder;
mod follower;
pub(crate) mod identity;
pub(crate) mod itinerary;
pub(crate) mod privacy;
mod profiles;

use crate::policy::jit;
use crate::report::{CACHE_REFUSED, CACHE_STORED};
use crate::session::{Bindings, Session};
use davit_abi::compiled::{CompiledMethod, Request, Tier};
use davit_abi::query::{Fact, Validity, replay};
use davit_interpreter::SiteProfile;
use davit_runtime::classes::redefine;
use davit_runtime::resolve::CONCATENATION_CLASS;
use davit_runtime::{ClassRef, MethodRef, Thread};
use file::{Entries, Kind, Row};
pub use folder::{CAPACITY, Folder};
use itinerary::Itinerary;
use parking_lot::Mutex;
use profiles::Stored;
use rustc_hash::{FxHashMap, FxHashSet};
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io;
use std::time::Duration;

/// Early versions of a method can be used early, and later ones are better.
const VERSIONS_KEPT: usize = 5;
const PROGRAM_CAPACITY: u64 = CAPACITY / 4;
/// Every program that adds to the JDK's file writes all of it.
const JDK_CAPACITY: u64 = 8 << 20;
/// A file is written again when making its new entries took this long, and as long again for each of its megabytes.
const WORTH_WRITING: Duration = Duration::from_millis(2);
/// Beyond either limit, the notes that a run has not used are dropped. Generated classes may differ in every run.
const NOTES_KEPT: usize = 40_000;
const NOTE_BYTES_KEPT: u64 = PROGRAM_CAPACITY / 4;
/// The keys of notes. The others are hashes: of a class file for its verification, and of what it was inflated from.
const ITINERARY: u128 = 0;
pub(crate) const BOOT_LAYER: u128 = 1;
pub(crate) const WORTH_OF_THE_BOOT_LAYER: Duration = Duration::from_millis(5);

pub(crate) struct Cache {
    folder: Folder,
    /// The program's, and the JDK's.
    keys: [u128; 2],
    files: [Option<Entries>; 2],
    news: Mutex<News>,
    pub itinerary: Itinerary,
}

#[derive(Default)]
struct News {
    spool: Option<Entries>,
    /// For each of the spool's rows: how long it took to make, and whether it is code with only the JDK in it.
    costs: Vec<(Duration, bool)>,
    profiles: FxHashMap<u64, Vec<u8>>,
    notes: FxHashMap<u64, Vec<u8>>,
    cost_of_notes: Duration,
    used_notes: FxHashSet<u64>,
    /// Of the notes that this run has used or spooled.
    note_bytes: u64,
    /// Entries whose records do not hold.
    refused: FxHashSet<u64>,
    /// Entries that a method has had. It asks again only when that code has turned out to be poor.
    installed: FxHashSet<(u32, u64)>,
    /// The process is ending, or writing has failed.
    is_closed: bool,
}

impl News {
    fn spool(&mut self, folder: &Folder, append: impl FnOnce(&mut Entries) -> io::Result<()>, cost: (Duration, bool)) {
        if self.spool.is_none() && !self.is_closed {
            self.spool = Entries::spool(folder).ok();
            self.is_closed = self.spool.is_none();
        }
        if self
            .spool
            .as_mut()
            .filter(|spool| spool.size() < PROGRAM_CAPACITY)
            .is_some_and(|spool| append(spool).is_ok())
        {
            self.costs.push(cost);
        }
    }
}

fn rank(row: &Row) -> Reverse<(Option<Tier>, u32)> {
    Reverse((row.request().map(|request| request.tier), row.facts))
}

fn is_of_jdk(class: ClassRef) -> bool {
    class.loader.is_boot() && class.file.name != CONCATENATION_CLASS
}

impl Cache {
    /// `program` tells programs apart; if it tells too few apart, they share a file.
    pub fn open(program: &[u8]) -> Option<Cache> {
        let (folder, environment) = (Folder::locate().filter(Folder::is_usable)?, identity::environment()?);
        let keys = [identity::program(environment, program), environment];
        let files = keys.map(|key| Entries::open(&folder, key));
        let cache = Cache { files, keys, folder, news: Mutex::default(), itinerary: Itinerary::default() };
        if jit().settings.may_run_ahead && !cache.has_note(ITINERARY) {
            cache.itinerary.start_recording();
        }
        Some(cache)
    }

    pub fn run_ahead(&'static self) {
        if jit().settings.may_run_ahead && self.has_note(ITINERARY) {
            self.itinerary.follow(|| self.note(ITINERARY).unwrap_or_default());
        }
    }

    fn note_row(&self, key: u128) -> Option<(&Entries, &Row)> {
        let file = self.files[0].as_ref()?;
        Some((file, file.of(key as u64).iter().find(|row| row.kind == Kind::Note)?))
    }

    /// Whether the program has run before.
    pub fn is_warm(&self) -> bool {
        self.files[0].is_some()
    }

    pub fn has_note(&self, key: u128) -> bool {
        self.note_row(key).is_some()
    }

    pub fn note(&self, key: u128) -> Option<Vec<u8>> {
        let (file, row) = self.note_row(key)?;
        let mut bytes = file.read(row).filter(|bytes| bytes.ends_with(&key.to_le_bytes()))?;
        bytes.truncate(bytes.len() - size_of::<u128>());
        let mut news = self.news.lock();
        if news.used_notes.insert(row.key) {
            news.note_bytes += row.length();
        }
        Some(bytes)
    }

    pub fn add_note(&self, key: u128, bytes: &[u8], cost: Duration) {
        let mut news = self.news.lock();
        if news.notes.len() < NOTES_KEPT {
            news.notes.insert(key as u64, [bytes, &key.to_le_bytes()].concat());
            news.cost_of_notes += cost;
        }
    }

    /// Adds a note that is too large to wait in memory.
    pub fn add_large_note(&self, key: u128, bytes: &[u8], cost: Duration) {
        let (mut news, bytes) = (self.news.lock(), [bytes, &key.to_le_bytes()].concat());
        if news.note_bytes < NOTE_BYTES_KEPT && news.used_notes.insert(key as u64) {
            news.note_bytes += bytes.len() as u64;
            news.spool(&self.folder, |spool| spool.append(key as u64, Kind::Note, 0, &bytes), (cost, false));
        }
    }

    fn code_of(&self, method: MethodRef) -> impl Iterator<Item = (&Entries, &Row)> {
        let key = identity::method(method);
        let has_code = |file: &&Entries| file.of(key).iter().any(|row| row.request().is_some());
        let rows = self
            .files
            .iter()
            .flatten()
            .find(has_code)
            .into_iter()
            .flat_map(move |file| file.of(key).iter().map(move |row| (file, row)));
        rows.filter(|(_, row)| row.request().is_some())
    }

    pub fn has_code(&self, method: MethodRef) -> bool {
        self.files.iter().any(Option::is_some) && self.code_of(method).next().is_some()
    }

    /// The best code that would do for `request` and is valid now. The thread is not running.
    pub fn find(&self, thread: &Thread, method: MethodRef, request: Request) -> Option<(CompiledMethod, Bindings)> {
        let will_do = |made: Request| {
            made.tier >= request.tier
                && made.osr_bci == request.osr_bci
                && (request.speculates || !made.speculates)
                && made.is_redefinable >= redefine::is_possible()
        };
        let is_open = |row: &Row| {
            let news = self.news.lock();
            !news.refused.contains(&row.identity()) && !news.installed.contains(&(method.address(), row.identity()))
        };
        let mut candidates: Vec<_> =
            self.code_of(method).filter(|(_, row)| row.request().is_some_and(will_do) && is_open(row)).collect();
        candidates.sort_by_key(|(_, row)| rank(row));
        candidates.into_iter().find_map(|(file, row)| {
            let bytes = file.read(row).unwrap_or_default();
            let mut session = Session::replaying(thread, method);
            let decoded = postcard::take_from_bytes::<Vec<Fact>>(&bytes).ok();
            match decoded.map_or((Validity::Fails, &[][..]), |(record, rest)| (replay(&record, &mut session), rest)) {
                (Validity::Holds, rest) => {
                    self.news.lock().installed.insert((method.address(), row.identity()));
                    Some((postcard::from_bytes(rest).ok()?, session.finish()))
                }
                (Validity::Fails, _) if !session.is_provisional() => {
                    self.news.lock().refused.insert(row.identity());
                    CACHE_REFUSED.add(1);
                    None
                }
                _ => None,
            }
        })
    }

    /// Keeps code that took `cost` to compile. This takes its record.
    pub fn add(&self, compiled: &mut CompiledMethod, bindings: &Bindings, cost: Duration) {
        let record = std::mem::take(&mut compiled.record);
        let Ok(bytes) = postcard::to_stdvec(&(&record, &*compiled)) else { return };
        let mut classes = bindings.methods.iter().map(|method| method.holder()).chain(bindings.classes.iter().copied());
        let (key, is_jdk) = (identity::method(bindings.methods[0]), classes.all(is_of_jdk));
        let append = |spool: &mut Entries| spool.append(key, Kind::Code(compiled.request), record.len(), &bytes);
        let mut news = self.news.lock();
        // Writing must come to an end, so a repeat or yet another version is no reason for it.
        let (checksum, earlier) = (file::checksum(&bytes), self.files[0].iter().flat_map(|file| file.of(key)));
        let versions = earlier.filter(|row| row.request().is_some() && !news.refused.contains(&row.identity()));
        let is_new = versions.clone().count() < VERSIONS_KEPT && versions.clone().all(|row| row.identity() != checksum);
        news.spool(&self.folder, append, (if is_new { cost } else { Duration::ZERO }, is_jdk));
    }

    /// Adds what earlier runs saw to a method's profile, and keeps the sum. The thread is running.
    pub fn complete_profile(
        &self,
        method: MethodRef,
        profile: &mut BTreeMap<u16, SiteProfile>,
        failures: &mut Vec<u16>,
    ) {
        let key = identity::method(method);
        let read = |file: &Entries| file.read(file.of(key).iter().find(|row| row.kind == Kind::Profile)?);
        let earlier =
            self.files.iter().flatten().find_map(read).and_then(|bytes| postcard::from_bytes::<Stored>(&bytes).ok());
        if let Some(mut earlier) = earlier.filter(|earlier| earlier.suits(method)) {
            earlier.failures.retain(|bci| !failures.contains(bci));
            failures.append(&mut earlier.failures);
            earlier.merge_into(method, profile);
        }
        if let (false, Ok(bytes)) =
            (profile.is_empty(), postcard::to_stdvec(&Stored::new(method, profile, failures.clone())))
        {
            self.news.lock().profiles.insert(key, bytes);
        }
    }

    /// Writes the files that have gained enough. Nothing is added afterwards.
    pub fn close(&self) {
        if let Some((steps, cost)) = self.itinerary.extended() {
            self.news.lock().notes.insert(ITINERARY as u64, [&steps[..], &ITINERARY.to_le_bytes()].concat());
            self.news.lock().cost_of_notes += cost;
        }
        let mut news = std::mem::replace(&mut *self.news.lock(), News { is_closed: true, ..News::default() });
        let cost = news.cost_of_notes + news.costs.iter().map(|cost| cost.0).sum();
        if !news.is_closed && self.is_worth_writing(0, cost) {
            news.spool
                .take()
                .or_else(|| Entries::spool(&self.folder).ok())
                .and_then(|spool| self.write(spool, &news).ok());
            self.folder.prune(CAPACITY);
        }
    }

    fn is_worth_writing(&self, which: usize, cost: Duration) -> bool {
        cost >= WORTH_WRITING * (1 + self.files[which].as_ref().map_or(0, |file| file.size() >> 20) as u32)
    }

    fn write(&self, mut spool: Entries, news: &News) -> io::Result<()> {
        for (entries, kind) in [(&news.profiles, Kind::Profile), (&news.notes, Kind::Note)] {
            entries.iter().try_for_each(|(&key, bytes)| spool.append(key, kind, 0, bytes))?;
        }
        self.merge(0, spool.rows.iter().map(|row| (&spool, *row)).collect(), news)?;

        let jdk = self.files[1].as_ref();
        let is_new_to_jdk = |row: &Row| jdk.is_none_or(|file| file.of(row.key).is_empty());
        let code = spool.rows.iter().zip(&news.costs).filter(|&(row, &(_, is_jdk))| is_jdk && is_new_to_jdk(row));
        let methods: FxHashSet<_> = code.clone().map(|(row, _)| row.key).collect();
        let profiles = spool.rows.iter().filter(|row| row.kind == Kind::Profile && methods.contains(&row.key));
        let has_room = jdk.is_none_or(|file| file.size() < JDK_CAPACITY / 8 * 7);
        if has_room && self.is_worth_writing(1, code.clone().map(|(_, cost)| cost.0).sum()) {
            self.merge(1, code.map(|(row, _)| row).chain(profiles).map(|row| (&spool, *row)).collect(), news)?;
        }
        Ok(())
    }

    /// Replaces a file by one with these entries, and those of its own that are still of use.
    fn merge<'a>(&'a self, which: usize, mut entries: Vec<(&'a Entries, Row)>, news: &News) -> io::Result<()> {
        let old = self.files[which].iter().flat_map(|file| file.rows.iter().map(move |row| (file, *row)));
        let notes = old.clone().filter(|(_, row)| row.kind == Kind::Note).map(|(_, row)| row.length());
        let is_crowded = notes.clone().count() > NOTES_KEPT || notes.sum::<u64>() > NOTE_BYTES_KEPT;
        entries.extend(old.filter(|(_, row)| match row.kind {
            Kind::Note => !is_crowded || news.used_notes.contains(&row.key),
            _ => !news.refused.contains(&row.identity()),
        }));
        let capacity = [PROGRAM_CAPACITY, JDK_CAPACITY][which];
        file::write(&self.folder, self.keys[which], &best_versions(entries), capacity).map(|()| CACHE_STORED.add(1))
    }
}

/// Limits each method's versions, where new entries come before old ones. The worst version stays, because it is valid
/// the earliest.
fn best_versions(mut entries: Vec<(&Entries, Row)>) -> Vec<(&Entries, Row)> {
    let group = |row: &Row| (row.key, row.request().map(|request| request.osr_bci));
    let mut seen = FxHashSet::default();
    entries.retain(|(_, row)| seen.insert((row.key, row.request().map(|_| row.identity()))));
    entries.sort_by_key(|(_, row)| (group(row), rank(row)));
    let groups = entries.chunk_by(|one, other| group(&one.1) == group(&other.1));
    groups
        .flat_map(|versions| versions[..(versions.len() - 1).min(VERSIONS_KEPT - 1)].iter().chain(versions.last()))
        .copied()
        .collect()
}

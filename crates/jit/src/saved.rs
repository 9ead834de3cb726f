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
mod news;
mod notes;
pub(crate) mod privacy;
mod profiles;
mod seal;

use crate::policy::jit;
use crate::report::CACHE_REFUSED;
use crate::session::{Bindings, Session};
use davit_abi::compiled::{Compilation, Request, Tier};
use davit_abi::query::{Fact, Validity, replay};
use davit_interpreter::SiteProfile;
use davit_runtime::resolve::CONCATENATION_CLASS;
use davit_runtime::{ClassRef, MethodRef, Thread};
use file::{Entries, Kind, Row};
pub use folder::{CAPACITY, Folder};
use itinerary::Itinerary;
use news::{News, VERSIONS_KEPT};
use notes::ITINERARY;
pub(crate) use notes::{BOOT_LAYER, WORTH_OF_THE_BOOT_LAYER, inflation_seal};
use parking_lot::Mutex;
use profiles::Stored;
pub(crate) use seal::Seal;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

pub(crate) struct Cache {
    folder: Folder,
    /// The program's, and the JDK's.
    keys: [u128; 2],
    files: [Option<Entries>; 2],
    news: Mutex<News>,
    pub itinerary: Itinerary,
}

fn rank(row: &Row) -> Reverse<(Option<Tier>, u32)> {
    Reverse((row.request().map(|request| request.tier), row.facts))
}

fn is_of_jdk(class: ClassRef) -> bool {
    class.loader.is_boot() && class.file.name != CONCATENATION_CLASS
}

/// Code has the constants of every method that it inlines, so it takes all their classes to open it. The JDK's own are
/// no secret.
fn seal_for(record: &[Fact], bindings: &Bindings) -> Option<Seal> {
    let source = |fact: &Fact| match fact {
        Fact::Method(method, _) => Some(bindings.methods[method.0 as usize].source()),
        _ => None,
    };
    let secrets =
        record.iter().filter_map(source).filter(|class| !class.bytes.is_from_image).map(|class| class.content());
    let secrets: Vec<u8> = secrets.flat_map(u128::to_le_bytes).collect();
    (!secrets.is_empty()).then(|| Seal::new(xxhash_rust::xxh3::xxh3_128(&secrets)))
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

    /// Whether the program has run before.
    pub fn is_warm(&self) -> bool {
        self.files[0].is_some()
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
    pub fn find(&self, thread: &Thread, method: MethodRef, request: Request) -> Option<(Compilation, Bindings)> {
        let will_do = |made: Request| {
            made.tier >= request.tier && made.osr_bci == request.osr_bci && (request.speculates || !made.speculates)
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
            match (decoded.as_ref().map_or(Validity::Fails, |(record, _)| replay(record, &mut session)), decoded) {
                (Validity::Holds, Some((record, rest))) => {
                    self.news.lock().installed.insert((method.address(), row.identity()));
                    let bindings = session.finish();
                    let code = match seal_for(&record, &bindings) {
                        Some(seal) => postcard::from_bytes(&seal.open(rest.to_vec())?),
                        None => postcard::from_bytes(rest),
                    };
                    Some((code.ok()?, bindings))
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
    pub fn add(&self, compiled: &mut Compilation, bindings: &Bindings, cost: Duration) {
        let record = std::mem::take(&mut compiled.record);
        let (Ok(mut bytes), Ok(code)) = (postcard::to_stdvec(&record), postcard::to_stdvec(&*compiled)) else { return };
        bytes.extend(match seal_for(&record, bindings) {
            Some(seal) => seal.close(code),
            None => code,
        });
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
}

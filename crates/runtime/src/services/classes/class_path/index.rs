//! Which jar or folder has a class, among those at the start of the class path.

use crate::base::jar::{Entry, Jar};
use crate::base::prebuilt::Deflated;
use crate::base::stats;
use crate::model::{ClassBytes, Global, Handle, Thread, vm};
use parking_lot::RwLock;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
use std::io::ErrorKind::{NotADirectory, NotFound};
use std::path::PathBuf;
use twox_hash::XxHash3_64;

pub(super) struct Source {
    pub position: u32,
    /// What the JDK's list has there.
    pub element: Global,
    /// The URL that its classes have as their location, and that as text.
    pub location: Global,
    pub label: String,
    pub kind: Kind,
}

pub(super) enum Kind {
    Empty,
    Folder(PathBuf),
    Jar { jar: Jar, is_signed: bool },
}

#[derive(Default)]
struct Contents {
    sources: Vec<&'static Source>,
    folders: Vec<&'static Source>,
    /// By the hash of a class's name: the first jar that has it, and its entry, unless the JDK must choose or check that.
    /// Of two names with one hash, the later gets a file of the wrong name, which fails to be defined.
    classes: FxHashMap<u64, (u32, Option<Entry>)>,
    given_up: FxHashSet<u64>,
    entries: usize,
    /// The next source is beyond this index, and so are all after it.
    is_closed: bool,
}

#[derive(Default)]
pub(super) struct Index(RwLock<Contents>);

impl Index {
    /// The position of the next source, if any can be added, and how many entries the earlier ones have.
    pub fn next(&self) -> Option<(u32, usize)> {
        let contents = self.0.read();
        (!contents.is_closed).then(|| (contents.sources.len() as u32, contents.entries))
    }

    pub fn close(&self) {
        self.0.write().is_closed = true;
    }

    /// It must still be the `next`, and a jar must have this many entries.
    pub fn add(&self, source: Source, entries: usize) -> Option<()> {
        let mut classes = Vec::with_capacity(entries);
        if let Kind::Jar { jar, is_signed } = &source.kind {
            let note = |path: &[u8], entry| {
                let class =
                    class_at(path).map(|(name, is_plain)| (key(name), (is_plain && !is_signed).then_some(entry)));
                classes.extend(class);
            };
            (jar.for_each_entry(note)? == entries).then_some(())?;
        }
        let (source, contents) = (&*Box::leak(Box::new(source)), &mut *self.0.write());
        (source.position as usize == contents.sources.len()).then_some(())?;
        contents.classes.reserve(classes.len());
        for (key, entry) in classes {
            let repeat =
                |earlier: &mut (u32, Option<Entry>)| earlier.1 = earlier.1.filter(|_| earlier.0 != source.position);
            contents.classes.entry(key).and_modify(repeat).or_insert((source.position, entry));
        }
        contents.sources.push(source);
        contents.folders.extend(matches!(source.kind, Kind::Folder(_)).then_some(source));
        contents.entries += entries;
        Some(())
    }

    pub fn position_of(&self, thread: &Thread, location: Handle) -> Option<u32> {
        let is_there = |source: &&&Source| thread.scope(|| source.location.get(thread) == Some(location));
        self.0.read().sources.iter().find(is_there).map(|source| source.position)
    }

    pub fn all_up_to(&self, last: &Source, holds: impl Fn(&Source) -> bool) -> bool {
        self.0.read().sources[..=last.position as usize].iter().all(|source| holds(source))
    }

    pub fn give_up(&self, name: &[u8]) {
        self.0.write().given_up.insert(key(name));
    }

    /// The file that the JDK would find, if its source is wanted.
    pub fn read(&self, name: &[u8], is_wanted: impl Fn(&Source) -> bool) -> Option<(&'static Source, ClassBytes)> {
        let (name, key, contents) = (as_plain_path(name)?, key(name), self.0.read());
        if contents.given_up.contains(&key) {
            return None;
        }
        let in_jar = contents.classes.get(&key).map(|&(position, entry)| (contents.sources[position as usize], entry));
        let is_earlier = |folder: &&Source| in_jar.is_none_or(|(jar, _)| folder.position < jar.position);
        let folders: SmallVec<[_; 4]> = contents.folders.iter().copied().take_while(is_earlier).collect();
        drop(contents);
        for source in folders {
            let Kind::Folder(folder) = &source.kind else { continue };
            let path = folder.join(format!("{name}.class"));
            match path.metadata() {
                Err(error) if matches!(error.kind(), NotFound | NotADirectory) => {}
                Ok(file) if file.is_file() && file.len() <= LARGEST_FILE && is_wanted(source) => {
                    return Some((source, std::fs::read(path).ok()?.into()));
                }
                _ => return None,
            }
        }
        let (source @ Source { kind: Kind::Jar { jar, .. }, .. }, Some(entry)) = in_jar? else { return None };
        (entry.size() <= LARGEST_FILE && is_wanted(source)).then_some(())?;
        Some((source, read_entry(jar, &entry)?))
    }
}

/// A larger file is left to the JDK, which finds out whether the heap has room for it.
const LARGEST_FILE: u64 = 1 << 20;

fn key(name: &[u8]) -> u64 {
    XxHash3_64::oneshot(name)
}

/// The name, if it means the same in every URL and encoding.
fn as_plain_path(name: &[u8]) -> Option<&str> {
    let is_plain =
        |part: &[u8]| !part.is_empty() && part.iter().all(|it| it.is_ascii_alphanumeric() || b"$_-".contains(it));
    std::str::from_utf8(name).ok().filter(|_| name.split(|&byte| byte == b'/').all(is_plain))
}

/// The class that the JDK may take this entry for, and whether that is certain. It also matches folders, and entries for
/// particular releases.
fn class_at(path: &[u8]) -> Option<(&[u8], bool)> {
    let versioned =
        path.strip_prefix(b"META-INF/versions/").and_then(|rest| rest.splitn(2, |&byte| byte == b'/').nth(1));
    let file = versioned.unwrap_or(path);
    let name = file.strip_suffix(b"/").unwrap_or(file).strip_suffix(b".class")?;
    Some((name, versioned.is_none() && !file.ends_with(b"/")))
}

fn read_entry(jar: &Jar, entry: &Entry) -> Option<ClassBytes> {
    let stored = jar.read_stored(entry)?;
    let store = vm().prebuilt.get().filter(|_| entry.is_deflated);
    let bytes = match store.and_then(|store| store.inflate(Deflated::hash_of(&stored))) {
        Some((file, content, deflated)) => {
            stats::CLASS_FILES_REUSED.add(1);
            ClassBytes::inflated(file.into(), Some(content), Some(deflated))
        }
        None => entry.unpack(stored).map(|(file, deflated)| ClassBytes::inflated(file, None, deflated))?,
    };
    entry.describes(&bytes).then_some(bytes)
}

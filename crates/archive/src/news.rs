//! What a run adds to the cache, and writing it at exit.

use super::file::{self, Entries, Kind, Row};
use super::notes::{ITINERARY, NOTE_BYTES_KEPT, NOTES_KEPT};
use super::{CAPACITY, Cache, Folder, rank};
use crate::report::CACHE_STORED;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io;
use std::time::Duration;

/// Early versions of a method can be used early, and later ones are better.
pub const VERSIONS_KEPT: usize = 5;
pub const PROGRAM_CAPACITY: u64 = CAPACITY / 4;
/// Every program that adds to the JDK's file writes all of it.
const JDK_CAPACITY: u64 = 8 << 20;
/// A file is written again when making its new entries took this long, and as long again for each of its megabytes.
const WORTH_WRITING: Duration = Duration::from_millis(2);

#[derive(Default)]
pub struct News {
    spool: Option<Entries>,
    /// For each of the spool's rows: how long it took to make, and whether it is code with only the JDK in it.
    costs: Vec<(Duration, bool)>,
    pub profiles: FxHashMap<u64, Vec<u8>>,
    pub notes: FxHashMap<u64, Vec<u8>>,
    pub cost_of_notes: Duration,
    pub used_notes: FxHashSet<u64>,
    /// Of the notes that this run has used or spooled.
    pub note_bytes: u64,
    /// Entries whose records do not hold.
    pub refused: FxHashSet<u64>,
    /// Entries that a method has had. It asks again only when that code has turned out to be poor.
    pub installed: FxHashSet<(u32, u64)>,
    /// The process is ending, or writing has failed.
    is_closed: bool,
}

impl News {
    pub fn spool(
        &mut self,
        folder: &Folder,
        append: impl FnOnce(&mut Entries) -> io::Result<()>,
        cost: (Duration, bool),
    ) {
        if self.spool.is_none() && !self.is_closed {
            self.spool = Entries::spool(folder).ok();
            self.is_closed = self.spool.is_none();
        }
        let spool = self.spool.as_mut().filter(|spool| spool.size() < PROGRAM_CAPACITY);
        if spool.is_some_and(|spool| append(spool).is_ok()) {
            self.costs.push(cost);
        }
    }
}

impl Cache {
    /// Writes the files that have gained enough. Nothing is added afterwards.
    pub fn close(&self) {
        if let Some((steps, cost)) = self.itinerary.extended() {
            self.news.lock().notes.insert(ITINERARY, steps);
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

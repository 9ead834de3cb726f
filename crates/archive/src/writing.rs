//! Writes what a run has added, at exit.

use crate::archive::Archive;
use crate::file::{self, Entries, Kind, Row};
use crate::folder::CAPACITY;
use crate::limits::{JDK_CAPACITY, NOTE_BYTES_KEPT, NOTES_KEPT, PROGRAM_CAPACITY, VERSIONS_KEPT};
use crate::news::News;
use rustc_hash::FxHashSet;
use std::io;
use std::time::Duration;

/// A file is written again when making its new entries took this long, and as long again for each of its megabytes.
const WORTH_WRITING: Duration = Duration::from_millis(2);

impl Archive {
    /// Writes the files that have gained enough, and gives how many. Nothing is added afterwards.
    pub fn close(&self) -> u64 {
        let mut news = std::mem::replace(&mut *self.news.lock(), News { is_closed: true, ..News::default() });
        let cost = news.cost_of_notes + news.costs.iter().map(|cost| cost.0).sum();
        if news.is_closed || !self.is_worth_writing(0, cost) {
            return 0;
        }
        let spool = news.spool.take().map_or_else(|| Entries::spool(&self.folder), Ok);
        let written = spool.and_then(|spool| self.write(spool, &news));
        self.folder.prune(CAPACITY);
        written.unwrap_or(0)
    }

    fn is_worth_writing(&self, which: usize, cost: Duration) -> bool {
        cost >= WORTH_WRITING * (1 + self.files[which].as_ref().map_or(0, |file| file.size() >> 20) as u32)
    }

    fn write(&self, mut spool: Entries, news: &News) -> io::Result<u64> {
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
        let adds_to_jdk = has_room
            && self.is_worth_writing(1, code.clone().map(|(_, cost)| cost.0).sum())
            && self
                .merge(1, code.map(|(row, _)| row).chain(profiles).map(|row| (&spool, *row)).collect(), news)
                .is_ok();
        Ok(1 + u64::from(adds_to_jdk))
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
        file::write(&self.folder, self.keys[which], &best_versions(entries), capacity)
    }
}

/// Limits each method's versions, where new entries come before old ones. The worst version stays, because it is valid
/// the earliest.
fn best_versions(mut entries: Vec<(&Entries, Row)>) -> Vec<(&Entries, Row)> {
    let group = |row: &Row| (row.key, row.request().map(|request| request.osr_bci));
    let mut seen = FxHashSet::default();
    entries.retain(|(_, row)| seen.insert((row.key, row.request().map(|_| row.identity()))));
    entries.sort_by_key(|(_, row)| (group(row), row.rank()));
    let groups = entries.chunk_by(|one, other| group(&one.1) == group(&other.1));
    groups
        .flat_map(|versions| versions[..(versions.len() - 1).min(VERSIONS_KEPT - 1)].iter().chain(versions.last()))
        .copied()
        .collect()
}

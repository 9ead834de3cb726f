//! Writes what a run has added: now and then while it lasts, and at its end.
//!
//! A writer holds the folder's lock, and adds to the file as it is then. So what other processes have learnt stays.

use crate::archive::Archive;
use crate::file::{Draft, Entries, Kind, Row};
use crate::folder::CAPACITY;
use crate::limits::{JDK_CAPACITY, NOTE_BYTES_KEPT, NOTES_KEPT, PROGRAM_CAPACITY, VERSIONS_KEPT};
use crate::news::Unsaved;
use rustc_hash::FxHashSet;
use std::io;
use std::time::Duration;

/// A file is written again when making its new entries took this long, and as long again for each of its megabytes.
const WORTH_WRITING: Duration = Duration::from_millis(2);

fn is_worth_writing(size: u64, cost: Duration) -> bool {
    cost >= WORTH_WRITING * (1 + (size >> 20) as u32)
}

/// Which of a file's entries are to go.
struct Obsolete {
    refused: FxHashSet<u64>,
    used_notes: FxHashSet<u64>,
}

impl Archive {
    /// Writes the files that have gained enough, and gives how many.
    pub fn save(&self) -> u64 {
        let size = &mut *self.written_size.lock();
        let (unsaved, obsolete) = {
            let news = &mut *self.news.lock();
            if news.is_closed || !is_worth_writing(*size, news.unsaved.cost()) {
                return 0;
            }
            news.used_notes.extend(news.unsaved.notes.keys());
            let obsolete = Obsolete { refused: news.refused.clone(), used_notes: news.used_notes.clone() };
            (std::mem::take(&mut news.unsaved), obsolete)
        };
        let lock = self.folder.lock();
        let written = self.write(unsaved, &obsolete, size);
        self.folder.prune(CAPACITY, lock.as_ref());
        written.unwrap_or(0)
    }

    /// Saves for the last time.
    pub fn close(&self) -> u64 {
        let written = self.save();
        // A later save would be cut short by the exit.
        let _no_writer = self.written_size.lock();
        self.news.lock().is_closed = true;
        written
    }

    fn write(&self, unsaved: Unsaved, obsolete: &Obsolete, size: &mut u64) -> io::Result<u64> {
        let Unsaved { spool, costs, profiles, notes, .. } = unsaved;
        let (mut spool, own) = (spool.map_or_else(|| Entries::spool(&self.folder), Ok)?, self.latest(0));
        for (key, bytes) in profiles {
            // This run's has the one that it started from in it already.
            let known = self.files[0].as_ref().and_then(|file| file.profile_row(key)).map(Row::identity);
            let is_news = |row: &&Row| Some(row.identity()) != known;
            let theirs = own.as_ref().and_then(|file| file.read(file.profile_row(key).filter(is_news)?));
            let joined = theirs.and_then(|theirs| (self.join_profiles)(&bytes, &theirs));
            spool.append(key, Kind::Profile, 0, &joined.unwrap_or(bytes))?;
        }
        notes.iter().try_for_each(|(&key, bytes)| spool.append(key, Kind::Note, 0, bytes))?;
        *size = self.merge(0, spool.rows.iter().map(|row| (&spool, *row)).collect(), own.as_ref(), obsolete)?;

        let shared = spool.rows.iter().zip(&costs).filter(|(_, (_, is_jdk))| *is_jdk);
        let jdk = shared.clone().next().and_then(|_| self.latest(1));
        let code = shared.filter(|(row, _)| jdk.as_ref().is_none_or(|file| file.of(row.key).is_empty()));
        let methods: FxHashSet<_> = code.clone().map(|(row, _)| row.key).collect();
        let profiles = spool.rows.iter().filter(|row| row.kind == Kind::Profile && methods.contains(&row.key));
        let (jdk_size, cost) = (jdk.as_ref().map_or(0, Entries::size), code.clone().map(|(_, cost)| cost.0).sum());
        let entries = code.map(|(row, _)| row).chain(profiles).map(|row| (&spool, *row));
        let adds_to_jdk = jdk_size < JDK_CAPACITY / 8 * 7
            && is_worth_writing(jdk_size, cost)
            && self.merge(1, entries.collect(), jdk.as_ref(), obsolete).is_ok();
        Ok(1 + u64::from(adds_to_jdk))
    }

    fn latest(&self, which: usize) -> Option<Entries> {
        Entries::open(&self.folder, self.keys[which])
    }

    /// Replaces a file by one with these entries, and those of its own that are still of use. Gives the new size.
    fn merge<'a>(
        &self,
        which: usize,
        mut entries: Vec<(&'a Entries, Row)>,
        file: Option<&'a Entries>,
        obsolete: &Obsolete,
    ) -> io::Result<u64> {
        let old = file.into_iter().flat_map(|file| file.rows.iter().map(move |row| (file, *row)));
        let notes = old.clone().filter(|(_, row)| row.kind == Kind::Note).map(|(_, row)| row.length());
        let is_crowded = notes.clone().count() > NOTES_KEPT || notes.sum::<u64>() > NOTE_BYTES_KEPT;
        entries.extend(old.filter(|(_, row)| match row.kind {
            Kind::Note => !is_crowded || obsolete.used_notes.contains(&row.key),
            _ => !obsolete.refused.contains(&row.identity()),
        }));
        let capacity = [PROGRAM_CAPACITY, JDK_CAPACITY][which];
        let mut draft = Draft::new(&self.folder)?;
        for (row, bytes) in best_versions(entries).iter().filter_map(|(source, row)| Some((row, source.read(row)?))) {
            if draft.size + row.length() <= capacity {
                draft.append(*row, &bytes)?;
            }
        }
        draft.finish(&self.folder, self.keys[which])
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

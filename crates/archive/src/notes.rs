//! Entries that are neither code nor profiles. Those about a class are sealed.

use super::Cache;
use super::file::{Entries, Kind, Row};
use super::news::PROGRAM_CAPACITY;
use super::seal::Seal;
use std::time::Duration;

/// Beyond either limit, the notes that a run has not used are dropped. Generated classes may differ in every run.
pub const NOTES_KEPT: usize = 40_000;
pub const NOTE_BYTES_KEPT: u64 = PROGRAM_CAPACITY / 4;
/// The keys of the notes that are not sealed.
pub const ITINERARY: u64 = 0;
pub const BOOT_LAYER: u64 = 1;
pub const WORTH_OF_THE_BOOT_LAYER: Duration = Duration::from_millis(5);

/// Not by the hash itself, which seals a verification, since a program may try to inflate bytes that are a class file.
pub fn inflation_seal(deflated: u128) -> Seal {
    Seal::new(!deflated)
}

impl Cache {
    fn note_row(&self, key: u64) -> Option<(&Entries, &Row)> {
        let file = self.files[0].as_ref()?;
        Some((file, file.of(key).iter().find(|row| row.kind == Kind::Note)?))
    }

    pub fn has_note(&self, key: u64) -> bool {
        self.note_row(key).is_some()
    }

    pub fn note(&self, key: u64) -> Option<Vec<u8>> {
        self.use_note(key, Entries::read)
    }

    /// Opening a seal finds damage too, so the checksum is spared.
    pub fn sealed_note(&self, seal: Seal) -> Option<Vec<u8>> {
        self.use_note(seal.name, |file, row| seal.open(file.read_unchecked(row)?))
    }

    fn use_note(&self, key: u64, read: impl FnOnce(&Entries, &Row) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        let (file, row) = self.note_row(key)?;
        let bytes = read(file, row)?;
        let mut news = self.news.lock();
        if news.used_notes.insert(row.key) {
            news.note_bytes += row.length();
        }
        Some(bytes)
    }

    pub fn add_note(&self, key: u64, bytes: Vec<u8>, cost: Duration) {
        let mut news = self.news.lock();
        if news.notes.len() < NOTES_KEPT {
            news.notes.insert(key, bytes);
            news.cost_of_notes += cost;
        }
    }

    /// Adds a note that is too large to wait in memory.
    pub fn add_large_note(&self, seal: Seal, bytes: &[u8], cost: Duration) {
        let mut news = self.news.lock();
        if news.note_bytes < NOTE_BYTES_KEPT && news.used_notes.insert(seal.name) {
            news.note_bytes += bytes.len() as u64;
            let append = |spool: &mut Entries| spool.append(seal.name, Kind::Note, 0, &seal.close(bytes.to_vec()));
            news.spool(&self.folder, append, (cost, false));
        }
    }
}

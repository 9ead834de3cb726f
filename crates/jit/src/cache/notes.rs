//! Entries that are neither code nor profiles. Each ends in its whole key, of which a row has only half.

use super::Cache;
use super::file::{Entries, Kind, Row};
use super::news::PROGRAM_CAPACITY;
use std::time::Duration;

/// Beyond either limit, the notes that a run has not used are dropped. Generated classes may differ in every run.
pub const NOTES_KEPT: usize = 40_000;
pub const NOTE_BYTES_KEPT: u64 = PROGRAM_CAPACITY / 4;
/// The keys of notes. A verification's is the hash of its class file.
pub const ITINERARY: u128 = 0;
pub const BOOT_LAYER: u128 = 1;
pub const WORTH_OF_THE_BOOT_LAYER: Duration = Duration::from_millis(5);

/// Not the hash itself, since a program may try to inflate bytes that are a class file.
pub fn inflation_key(deflated: u128) -> u128 {
    !deflated
}

impl Cache {
    fn note_row(&self, key: u128) -> Option<(&Entries, &Row)> {
        let file = self.files[0].as_ref()?;
        Some((file, file.of(key as u64).iter().find(|row| row.kind == Kind::Note)?))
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
}

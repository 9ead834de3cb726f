//! Entries that are neither code nor profiles. Those about a class are sealed.

use crate::archive::Archive;
use crate::file::{Entries, Kind, Row};
use crate::limits::NOTES_KEPT;
use crate::seal::Seal;
use std::time::Duration;

/// The key of the note that is not sealed.
const BOOT_LAYER: u64 = 1;
const WORTH_OF_THE_BOOT_LAYER: Duration = Duration::from_millis(5);

/// `content` is the hash of a class file. What is kept of that can be read only with the hash.
impl Archive {
    /// Whether the file has passed the format checks.
    pub fn is_well_formed(&self, content: u128) -> bool {
        self.has_note(Seal::new(content).name)
    }

    /// What its verification rested on. This is empty if the file was only parsed.
    pub fn verification(&self, content: u128) -> Option<Vec<u8>> {
        self.sealed_note(Seal::new(content))
    }

    pub fn keep_verification(&self, content: u128, record: &[u8], cost: Duration) {
        let seal = Seal::new(content);
        self.add_note(seal.name, seal.close(record.to_vec()), cost);
    }

    pub fn boot_layer(&self) -> Option<Vec<u8>> {
        self.note(BOOT_LAYER)
    }

    pub fn keep_boot_layer(&self, record: &[u8]) {
        self.add_note(BOOT_LAYER, record.to_vec(), WORTH_OF_THE_BOOT_LAYER);
    }

    fn note_row(&self, key: u64) -> Option<(&Entries, &Row)> {
        let file = self.files[0].as_ref()?;
        Some((file, file.of(key).iter().find(|row| row.kind == Kind::Note)?))
    }

    fn has_note(&self, key: u64) -> bool {
        self.note_row(key).is_some()
    }

    fn note(&self, key: u64) -> Option<Vec<u8>> {
        self.use_note(key, Entries::read)
    }

    /// Opening a seal finds damage too, so the checksum is spared.
    fn sealed_note(&self, seal: Seal) -> Option<Vec<u8>> {
        self.use_note(seal.name, |file, row| seal.open(file.read_unchecked(row)?))
    }

    fn use_note(&self, key: u64, read: impl FnOnce(&Entries, &Row) -> Option<Vec<u8>>) -> Option<Vec<u8>> {
        let (file, row) = self.note_row(key)?;
        let bytes = read(file, row)?;
        self.news.lock().used_notes.insert(row.key);
        Some(bytes)
    }

    fn add_note(&self, key: u64, bytes: Vec<u8>, cost: Duration) {
        let mut news = self.news.lock();
        if news.notes_added < NOTES_KEPT {
            news.notes_added += 1;
            news.unsaved.notes.insert(key, bytes);
            news.unsaved.cost_of_notes += cost;
        }
    }
}

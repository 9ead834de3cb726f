//! A file of numbered parts that belong together, and so are replaced together.

use crate::archive::Archive;
use crate::file::{Draft, Entries, Kind, Row};
use crate::folder::CAPACITY;
use std::io;
use std::os::fd::AsRawFd;

pub struct Volume(Entries);

/// Both give nothing for a part that is missing or damaged.
impl Volume {
    pub fn read(&self, part: usize) -> Option<Vec<u8>> {
        self.0.read(self.0.rows.get(part)?)
    }

    /// The buffer has the part's length.
    #[must_use]
    pub fn read_into(&self, part: usize, buffer: &mut [u8]) -> bool {
        self.0.rows.get(part).is_some_and(|row| self.0.read_into(row, buffer))
    }
}

/// The program has a volume for each `shape`.
impl Archive {
    pub fn volume(&self, shape: u64) -> Option<Volume> {
        Entries::open(&self.folder, self.volume_key(shape)).map(Volume)
    }

    /// Whether a file of this size could be written.
    pub fn has_room_for(&self, size: usize) -> bool {
        let trial = self.folder.create().and_then(tempfile::tempfile_in);
        // SAFETY: the descriptor is open.
        trial.is_ok_and(|file| unsafe { libc::posix_fallocate(file.as_raw_fd(), 0, size as _) } == 0)
    }

    pub fn keep_volume<'a>(&self, shape: u64, parts: impl Iterator<Item = &'a [u8]>) -> io::Result<()> {
        let lock = self.folder.lock();
        let mut draft = Draft::new(&self.folder)?;
        (0..).zip(parts).try_for_each(|(key, part)| draft.append(Row::new(key, Kind::Note, part), part))?;
        draft.finish(&self.folder, self.volume_key(shape))?;
        self.folder.prune(CAPACITY, lock.as_ref());
        Ok(())
    }

    fn volume_key(&self, shape: u64) -> u128 {
        twox_hash::XxHash3_128::oneshot_with_seed(shape, &self.keys[0].to_le_bytes())
    }
}

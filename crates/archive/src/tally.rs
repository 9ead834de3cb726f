//! How often a program has run. The count is the length of a file, which runs can add to at once and for next to nothing.

use crate::archive::Archive;
use crate::folder::Folder;
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;

/// Later runs are not counted.
const MOST_RUNS: u64 = 32;

fn open(folder: &Folder, program: u128) -> Option<File> {
    let flags = libc::O_NOFOLLOW | libc::O_NONBLOCK;
    File::options().append(true).create(true).mode(0o600).custom_flags(flags).open(folder.path_of(!program)).ok()
}

/// Counts a run of a program that has run before, and gives its number.
pub(crate) fn count(folder: &Folder, program: u128) -> Option<u32> {
    let mut file = open(folder, program)?;
    let number = Some(file.metadata().ok()?.len() + 2).filter(|&number| number <= MOST_RUNS)?;
    file.write_all(&[0]).ok().map(|()| number as u32)
}

impl Archive {
    /// If this is the program's second run, its eighth or its thirty-second: that number. Such a run goes out of its way
    /// to add to the cache.
    pub fn studied_runs(&self) -> Option<u32> {
        self.run_number.filter(|number| [2, 8, MOST_RUNS as u32].contains(number))
    }

    /// The program has changed much, so this counts as its second run.
    pub fn count_afresh(&self) {
        _ = open(&self.folder, self.keys[0]).map(|file| file.set_len(1));
    }
}

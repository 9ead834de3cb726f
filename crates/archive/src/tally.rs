//! How often a program has run. The count is the length of a file, which runs can add to at once and for next to nothing.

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

pub(crate) fn is_for_study(number: u32) -> bool {
    [2, 8, MOST_RUNS as u32].contains(&number)
}

/// Makes this run the second.
pub(crate) fn restart(folder: &Folder, program: u128) {
    _ = open(folder, program).map(|file| file.set_len(1));
}

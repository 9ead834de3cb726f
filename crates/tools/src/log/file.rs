//! A log's file, whose older parts are kept as `name.0`, `name.1` and so on, as HotSpot names them.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

/// HotSpot's limit.
const MOST_FILES: u32 = 1000;

pub struct LogFile {
    path: PathBuf,
    file: File,
    written: u64,
    /// Of the older files, and of each one's bytes. The file is not rotated if either is 0.
    count: u32,
    size: u64,
    next_number: u32,
}

impl LogFile {
    /// What an earlier run has left becomes one of the older files.
    pub fn open(path: &Path, count: u32, size: u64) -> io::Result<LogFile> {
        // A device, a pipe or a link such as /dev/stdout must stay where it is.
        let existing = fs::symlink_metadata(path).ok();
        let is_plain = existing.as_ref().is_none_or(fs::Metadata::is_file);
        let file = if is_plain && count == 0 { File::create(path)? } else { append_to(path)? };
        let count = if is_plain { count.min(MOST_FILES) } else { 0 };
        let mut log = LogFile { path: path.into(), file, written: 0, count, size, next_number: 0 };
        // A number that is not in use has no time, and so comes first.
        let modified = |&number: &u32| fs::metadata(log.older(number)).and_then(|file| file.modified()).ok();
        log.next_number = (0..count).min_by_key(modified).unwrap_or(0);
        if existing.is_some() && count > 0 {
            // Where only the file itself can be written, it is added to.
            _ = log.rotate();
        }
        Ok(log)
    }

    pub fn write_line(&mut self, line: &str) -> io::Result<()> {
        self.file.write_all(format!("{line}\n").as_bytes())?;
        self.written += line.len() as u64 + 1;
        if self.count > 0 && (1..=self.written).contains(&self.size) { self.rotate() } else { Ok(()) }
    }

    fn older(&self, number: u32) -> PathBuf {
        self.path.with_added_extension(format!("{number:0digits$}", digits = (self.count - 1).to_string().len()))
    }

    fn rotate(&mut self) -> io::Result<()> {
        self.written = 0;
        // Something may have deleted the file, which is then only started again.
        let renamed = fs::rename(&self.path, self.older(self.next_number));
        self.next_number = (self.next_number + 1) % self.count;
        self.file = append_to(&self.path)?;
        renamed
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

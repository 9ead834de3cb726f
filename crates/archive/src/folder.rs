//! The cache's folder: where it is, whether it can be trusted, and keeping it small.

use std::fs::{DirBuilder, File, Metadata, TryLockError};
use std::io;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

/// All files together stay below this.
pub const CAPACITY: u64 = 512 << 20;
pub const SUFFIX: &str = ".davit-code";
/// Of a file that is being written, or whose writer was killed.
pub const DRAFT_SUFFIX: &str = ".davit-draft";
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);
/// A writer that has been stopped must not keep others from ending.
const LONGEST_WAIT: Duration = Duration::from_secs(2);

/// The right to write. The kernel takes it from a process that is killed.
pub struct Lock(File);

impl Drop for Lock {
    fn drop(&mut self) {
        // Closing would leave it with a child that has been forked meanwhile.
        _ = self.0.unlock();
    }
}

pub struct Folder {
    pub path: PathBuf,
}

/// The cache holds machine code, so whoever can write it can run code as this user.
fn is_private(metadata: &Metadata) -> bool {
    // SAFETY: it has no preconditions.
    let user = unsafe { libc::geteuid() };
    [0, user].contains(&metadata.uid()) && metadata.mode() & (libc::S_IWGRP | libc::S_IWOTH) == 0
}

impl Folder {
    /// `$DAVIT_CACHE_DIR`, or else `davit` in the user's cache folder. It may not exist yet.
    pub fn locate() -> Option<Folder> {
        let variable = |name| std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
        let default = || users().filter(|path| path.is_absolute()).map(|path| path.join("davit"));
        Some(Folder { path: std::path::absolute(variable("DAVIT_CACHE_DIR").or_else(default)?).ok()? })
    }

    /// Whether it is missing, or a folder that only this user and root can change.
    pub fn is_usable(&self) -> bool {
        match self.path.metadata() {
            Ok(metadata) => metadata.is_dir() && is_private(&metadata),
            Err(error) => error.kind() == io::ErrorKind::NotFound,
        }
    }

    pub fn create(&self) -> io::Result<&Path> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.path)?;
        if self.is_usable() { Ok(&self.path) } else { Err(io::ErrorKind::PermissionDenied.into()) }
    }

    /// Without it a writer still replaces files safely, but may drop what another has just added.
    pub fn lock(&self) -> Option<Lock> {
        let (folder, started) = (File::open(self.create().ok()?).ok()?, Instant::now());
        loop {
            match folder.try_lock() {
                Ok(()) => return Some(Lock(folder)),
                Err(TryLockError::WouldBlock) if started.elapsed() < LONGEST_WAIT => {
                    std::thread::sleep(Duration::from_millis(1));
                }
                Err(_) => return None,
            }
        }
    }

    pub fn path_of(&self, key: u128) -> PathBuf {
        self.path.join(format!("{key:032x}{SUFFIX}"))
    }

    /// Opens a file if it is private, and marks it as used.
    pub fn open(&self, key: u128) -> Option<File> {
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.path_of(key)).ok()?;
        // What was opened is checked, so that replacing the folder meanwhile gains nothing.
        file.metadata().ok().filter(|metadata| metadata.is_file() && is_private(metadata))?;
        _ = file.set_modified(SystemTime::now());
        Some(file)
    }

    /// The cache's own files, most recently used first. Whatever else is in the folder is left alone.
    pub fn files(&self) -> Vec<(PathBuf, Metadata)> {
        let entries = self.path.read_dir().into_iter().flatten().flatten();
        let own = entries.filter(|entry| {
            [SUFFIX, DRAFT_SUFFIX].iter().any(|end| entry.file_name().to_string_lossy().ends_with(end))
        });
        let mut files: Vec<_> = own.filter_map(|entry| Some((entry.path(), entry.metadata().ok()?))).collect();
        files.sort_by_key(|(_, metadata)| std::cmp::Reverse(metadata.modified().ok()));
        files
    }

    /// Drops the least recently used files beyond `capacity`, among them those that other versions wrote. While the
    /// lock is held, no draft has a writer.
    pub fn prune(&self, capacity: u64, lock: Option<&Lock>) {
        let mut total = 0;
        for (path, metadata) in self.files() {
            total += metadata.len();
            let is_old = || metadata.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > ABANDONED_AFTER));
            if total > capacity || path.to_string_lossy().ends_with(DRAFT_SUFFIX) && (lock.is_some() || is_old()) {
                _ = std::fs::remove_file(path);
            }
        }
    }

    pub fn clear(&self) -> io::Result<()> {
        self.files().iter().try_for_each(|(path, _)| std::fs::remove_file(path))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pruning_drops_the_least_recently_used_and_nothing_foreign() {
        let temporary = tempfile::tempdir().unwrap();
        let folder = Folder { path: temporary.path().into() };
        std::fs::write(folder.path.join("notes.txt"), [0; 500]).unwrap();
        for key in 1..=3 {
            std::fs::write(folder.path_of(key), [0; 100]).unwrap();
            std::fs::set_permissions(folder.path_of(key), std::os::unix::fs::PermissionsExt::from_mode(0o600)).unwrap();
            File::open(folder.path_of(key))
                .unwrap()
                .set_modified(SystemTime::UNIX_EPOCH + Duration::from_secs(key as u64))
                .unwrap();
        }
        folder.open(1).unwrap();
        std::fs::write(folder.path.join(format!("killed{DRAFT_SUFFIX}")), []).unwrap();
        folder.prune(250, folder.lock().as_ref());
        assert_eq!(folder.files().len(), 2);
        assert_eq!([1, 2, 3].map(|key| folder.path_of(key).exists()), [true, false, true]);
        folder.clear().unwrap();
        assert_eq!(folder.path.read_dir().unwrap().count(), 1);
    }
}

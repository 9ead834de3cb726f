//! `/tmp/hsperfdata_USER/PID`, where tools look for a VM.

use std::ffi::{CStr, OsStr};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, FileExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

const PREFIX: &str = "hsperfdata_";

/// It is locked for as long as it is in use, since containers that share `/tmp` may have processes of one id.
pub struct Shared {
    file: File,
    path: PathBuf,
}

fn own_folder() -> Option<PathBuf> {
    let (mut text, mut found) = ([0; 4096], std::ptr::null_mut());
    // SAFETY: zero is a valid entry, the pointers and the size are good for the call, and a name lies in `text`.
    let (user, name) = unsafe {
        let (user, mut entry) = (libc::geteuid(), std::mem::zeroed());
        libc::getpwuid_r(user, &mut entry, text.as_mut_ptr(), text.len(), &mut found);
        (user, CStr::from_ptr(found.as_ref()?.pw_name).to_bytes().to_vec())
    };
    let folder = PathBuf::from(OsStr::from_bytes(&[b"/tmp/", PREFIX.as_bytes(), &name].concat()));
    _ = DirBuilder::new().mode(0o755).create(&folder);
    // Anyone may have made it, or a link of that name.
    let is_safe =
        fs::symlink_metadata(&folder).is_ok_and(|it| it.is_dir() && it.uid() == user && it.mode() & 0o022 == 0);
    is_safe.then_some(folder)
}

/// What killed processes have left. Older HotSpots do not lock their files.
fn remove_stale(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Some(process) = entry.file_name().to_str().and_then(|name| name.parse::<u32>().ok()) else { continue };
        let has_ended = process == std::process::id() || !Path::new("/proc").join(entry.file_name()).exists();
        if has_ended && File::open(entry.path()).is_ok_and(|file| file.try_lock().is_ok()) {
            _ = fs::remove_file(entry.path());
        }
    }
}

impl Shared {
    pub fn create(size: usize) -> Option<Shared> {
        let folder = own_folder()?;
        remove_stale(&folder);
        let path = folder.join(std::process::id().to_string());
        let shared = Shared { file: File::options().write(true).create_new(true).mode(0o600).open(&path).ok()?, path };
        (shared.file.lock().is_ok() && shared.file.set_len(size as u64).is_ok()).then_some(shared)
    }

    /// The `header` counts what follows it, so it comes last.
    pub fn update(&self, bytes: &[u8], header: usize) {
        _ = self
            .file
            .write_all_at(&bytes[header..], header as u64)
            .and_then(|()| self.file.write_all_at(&bytes[..header], 0));
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        _ = fs::remove_file(&self.path);
    }
}

/// Another process's file, if it has one.
pub fn map(process: i32) -> Option<io::Result<memmap2::Mmap>> {
    let root = PathBuf::from(format!("/proc/{process}"));
    let status = fs::read_to_string(root.join("status")).ok()?;
    // In a container, it has another id and another `/tmp`.
    let own_id = status.lines().find_map(|line| line.strip_prefix("NSpid:")?.split_whitespace().next_back());
    let name = own_id.map_or(process.to_string(), String::from);
    let entries = fs::read_dir(root.join("root/tmp")).or_else(|_| fs::read_dir("/tmp")).ok()?.flatten();
    let paths =
        entries.filter(|it| it.file_name().as_bytes().starts_with(PREFIX.as_bytes())).map(|it| it.path().join(&name));
    let modified =
        |path: PathBuf| Some((fs::symlink_metadata(&path).ok().filter(fs::Metadata::is_file)?.mtime(), path));
    let (_, newest) = paths.filter_map(modified).max()?;
    // SAFETY: only Java code reads it, which expects it to change.
    Some(File::open(newest).and_then(|file| unsafe { memmap2::Mmap::map(&file) }))
}

//! `--cache-info` and `--cache-clear`.

use davit_jit::cache::{CAPACITY, Folder};
use std::process::ExitCode;

pub fn manage(clear: bool) -> ExitCode {
    let Some(folder) = Folder::locate() else {
        println!("There is no cache, because none of DAVIT_CACHE_DIR, XDG_CACHE_HOME and HOME is set.");
        return ExitCode::SUCCESS;
    };
    if clear && let Err(error) = folder.clear() {
        eprintln!("Error: Could not clear {}: {error}", folder.path.display());
        return ExitCode::FAILURE;
    }
    let files = folder.files();
    let megabytes = files.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() as f64 / f64::from(1 << 20);
    println!("{}: {} files, {megabytes:.1} MB of at most {} MB", folder.path.display(), files.len(), CAPACITY >> 20);
    if !folder.is_usable() {
        println!("It is not used, because it is not a folder that only you and root can change.");
    }
    ExitCode::SUCCESS
}

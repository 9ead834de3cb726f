//! `--cache-info` and `--cache-clear`.

use davit_archive::{CAPACITY, Folder};
use davit_runtime::base::console;

pub fn manage(clear: bool) -> Result<(), String> {
    let Some(folder) = Folder::locate() else {
        console::out("There is no cache, because none of DAVIT_CACHE_DIR, XDG_CACHE_HOME and HOME is set.");
        return Ok(());
    };
    let path = folder.path.display();
    if clear {
        folder.clear().map_err(|error| format!("Error: Could not clear {path}: {error}"))?;
    }
    let files = folder.files();
    let megabytes = files.iter().map(|(_, metadata)| metadata.len()).sum::<u64>() as f64 / f64::from(1 << 20);
    console::out(format_args!("{path}: {} files, {megabytes:.1} MB of at most {} MB", files.len(), CAPACITY >> 20));
    if !folder.is_usable() {
        console::out("It is not used, because it is not a folder that only you and root can change.");
    }
    Ok(())
}

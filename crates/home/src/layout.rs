//! What a folder that `--make-home` has made holds of its JDK.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A link to the real JDK, which also marks the folder as a made one.
pub const JDK_LINK: &str = ".davit-jdk";
/// Where `lib` may have a build of HotSpot, the usual one first.
pub const VM_FOLDERS: [&str; 4] = ["server", "client", "minimal", "zero"];
/// What `lib` holds for the stock launchers.
const OF_LAUNCHERS: [&str; 3] = ["jvm.cfg", "jexec", "libjli.so"];

pub fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

pub fn libraries(jdk: &Path) -> io::Result<Vec<OsString>> {
    let is_wanted = |name: &OsString| !VM_FOLDERS.iter().chain(&OF_LAUNCHERS).any(|it| name == it);
    names_in(&jdk.join("lib")).map(|names| names.into_iter().filter(is_wanted).collect())
}

/// The real JDK, if `home` is a made one.
pub fn origin(home: &Path) -> Option<PathBuf> {
    fs::read_link(home.join(JDK_LINK)).ok()
}

/// If `home` is a made one that its JDK has outgrown, completes a sentence that says so.
pub fn staleness(home: &Path) -> Option<String> {
    let jdk = origin(home)?;
    let problem = match (libraries(&jdk), names_in(&home.join("lib"))) {
        (Ok(wanted), Ok(linked)) if wanted.iter().all(|name| linked.contains(name)) => return None,
        (Ok(_), _) => "has changed",
        (Err(_), _) => "is gone",
    };
    Some(format!("was made for {}, and that JDK {problem}. Delete it, and run davit --make-home again", jdk.display()))
}

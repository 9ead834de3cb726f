//! Recognises a folder that `--make-home` has made.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

/// A link to the real JDK, which also marks the folder as a made one.
pub const JDK_LINK: &str = ".davit-jdk";
/// What `lib` holds of HotSpot and of the stock launchers.
const LEFT_OUT: [&str; 7] = ["server", "client", "minimal", "zero", "jvm.cfg", "jexec", "libjli.so"];

pub fn names_in(folder: &Path) -> io::Result<Vec<OsString>> {
    fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect()
}

pub fn libraries(jdk: &Path) -> io::Result<Vec<OsString>> {
    names_in(&jdk.join("lib"))
        .map(|names| names.into_iter().filter(|name| !LEFT_OUT.iter().any(|it| name == it)).collect())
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

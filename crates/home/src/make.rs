//! Makes a home of links to a real JDK's files, with davit for its VM.

use crate::layout::{JDK_LINK, libraries, names_in, origin};
use crate::own::own_file;
use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};

/// `folder` must be empty, or not exist. Of `tools`, the home gets those that the JDK has.
pub fn make(folder: &Path, jdk: &Path, tools: &[&str]) -> Result<PathBuf, String> {
    let jdk = origin(jdk).unwrap_or_else(|| jdk.into());
    let create = || {
        let existing = std::path::absolute(folder)?.ancestors().find_map(|ancestor| ancestor.canonicalize().ok());
        if existing.is_some_and(|existing| existing.starts_with(&jdk)) {
            return Err(io::Error::other("it would be inside the JDK"));
        }
        fs::create_dir_all(folder)?;
        if !names_in(folder)?.is_empty() {
            return Err(io::Error::other("it is not empty"));
        }
        let home = folder.canonicalize()?;
        fill(&home, &jdk, tools).map(|()| home)
    };
    create().map_err(|error| format!("Error: Could not make a JDK home in {}: {error}", folder.display()))
}

fn fill(home: &Path, jdk: &Path, tools: &[&str]) -> io::Result<()> {
    let link = |name: &Path| symlink(jdk.join(name), home.join(name));
    symlink(jdk, home.join(JDK_LINK))?;
    for name in names_in(jdk)? {
        if name == "bin" || name == "lib" { fs::create_dir(home.join(name))? } else { link(name.as_ref())? }
    }
    libraries(jdk)?.iter().try_for_each(|name| link(&Path::new("lib").join(name)))?;
    ["bin", "lib/server"].iter().try_for_each(|name| fs::create_dir_all(home.join(name)))?;
    // A link, so that the home runs whatever replaces this davit.
    symlink(own_file()?, home.join("lib/server/libjvm.so"))?;
    if jdk.join("lib/libjsig.so").exists() {
        symlink("../libjsig.so", home.join("lib/server/libjsig.so"))?;
    }
    let present = tools.iter().filter(|tool| jdk.join("bin").join(tool).exists());
    present.chain(&["java"]).try_for_each(|name| write_starter(&home.join("bin").join(name)))
}

pub fn write_starter(path: &Path) -> io::Result<()> {
    let mut file = fs::OpenOptions::new().write(true).create_new(true).mode(0o755).open(path)?;
    file.write_all(include_bytes!(concat!(env!("OUT_DIR"), "/starter")))
}

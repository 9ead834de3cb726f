//! A folder that serves as `JAVA_HOME`: links to a real JDK's files, without its VM, and scripts that start davit.

use davit_vm::jdk::Jdk;
use davit_vm::made_home::{JDK_LINK, libraries, names_in, origin};
use davit_vm::options::tools;
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{OpenOptionsExt, symlink};
use std::path::{Path, PathBuf};
use std::{env, fs};

/// `folder` must be empty, or not exist.
pub fn make(folder: &Path, jdk: &Jdk) -> Result<PathBuf, String> {
    let jdk = origin(&jdk.home).unwrap_or_else(|| jdk.home.clone());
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
        fill(&home, &jdk).map(|()| home)
    };
    create().map_err(|error| format!("Error: Could not make a JDK home in {}: {error}", folder.display()))
}

fn fill(home: &Path, jdk: &Path) -> io::Result<()> {
    let link = |name: &Path| symlink(jdk.join(name), home.join(name));
    symlink(jdk, home.join(JDK_LINK))?;
    for name in names_in(jdk)? {
        if name == "bin" || name == "lib" { fs::create_dir(home.join(name))? } else { link(name.as_ref())? }
    }
    libraries(jdk)?.iter().try_for_each(|name| link(&Path::new("lib").join(name)))?;
    fs::create_dir_all(home.join("bin"))?;
    write_script(home, "java", "")?;
    let mut present = tools::names().filter(|tool| jdk.join("bin").join(tool).exists());
    present.try_for_each(|tool| write_script(home, tool, &format!("--tool={tool} -J")))
}

/// As one word for the shell.
fn quote(path: &Path) -> Vec<u8> {
    let parts: Vec<_> = path.as_os_str().as_bytes().split(|&byte| byte == b'\'').collect();
    [&b"'"[..], &parts.join(&b"'\\''"[..]), b"'"].concat()
}

/// A script rather than a link, so that programs which resolve `bin/java` to find the home still find this one.
fn write_script(home: &Path, name: &str, prefix: &str) -> io::Result<()> {
    let check = "\nif [ ! -x \"$davit\" ]; then\n    \
                 echo \"Error: $davit is gone. Delete this JDK home, and run davit --make-home again.\" >&2\n    \
                 exit 1\nfi\n";
    let start = format!("{check}exec \"$davit\" {prefix}--java-home=");
    let script =
        [&b"#!/bin/sh\ndavit="[..], &quote(&env::current_exe()?), start.as_bytes(), &quote(home), b" \"$@\"\n"];
    fs::OpenOptions::new()
        .write(true)
        .create_new(true)
        .mode(0o755)
        .open(home.join("bin").join(name))?
        .write_all(&script.concat())
}

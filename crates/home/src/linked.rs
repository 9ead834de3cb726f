//! Puts davit in HotSpot's place, in a runtime that jlink has built.

use crate::layout::{VM_FOLDERS, names_in};
use crate::make::write_starter;
use crate::own::own_file;
use std::io::{self, Read};
use std::path::Path;
use std::{fs, iter};

/// The start of an ELF file, up to its machine, tells a platform apart. The bytes in between are of no account.
fn platform_of(library: &Path) -> io::Result<Vec<u8>> {
    let mut header = [0; 20];
    fs::File::open(library)?.read_exact(&mut header)?;
    Ok([&header[..6], &header[18..]].concat())
}

/// The runtime gets a copy, so it needs no other. One for another platform keeps the VM that it has.
pub fn replace_vm(runtime: &Path) -> io::Result<()> {
    let own = own_file()?;
    let platform = platform_of(&own)?;
    let folders = VM_FOLDERS.iter().map(|name| runtime.join("lib").join(name));
    let folders =
        Vec::from_iter(folders.filter(|it| platform_of(&it.join("libjvm.so")).is_ok_and(|it| it == platform)));
    if folders.is_empty() {
        return Ok(());
    }
    // `bin/java` looks in the first, whichever of them jlink was asked for.
    let server = runtime.join("lib").join(VM_FOLDERS[0]);
    for folder in iter::once(&server).chain(folders.iter().filter(|&folder| *folder != server)) {
        fs::create_dir_all(folder)?;
        let is_hotspots = |name: &Path| name == "libjvm.so" || name.extension().is_some_and(|it| it == "jsa");
        let mut names = names_in(folder)?.into_iter().filter(|name| is_hotspots(name.as_ref()));
        names.try_for_each(|name| fs::remove_file(folder.join(name)))?;
        fs::copy(&own, folder.join("libjvm.so"))?;
    }
    let java = runtime.join("bin/java");
    if java.exists() { fs::remove_file(&java).and_then(|()| write_starter(&java)) } else { Ok(()) }
}

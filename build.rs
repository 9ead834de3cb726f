//! Links `davit` as a shared library that can be run, so that one file is both the command and `libjvm.so`.
//!
//! glibc refuses to load a program as a library, but the kernel runs a library that has an entry and an interpreter.

use std::ffi::{CStr, c_char};
use std::path::PathBuf;

/// The JDK's libraries, and hosts that were linked against HotSpot, ask for this version.
const EXPORTS: &str = "SUNWprivate_1.1 { global: JVM_*; JNI_*; jio_*; davit_home_main; local: *; };\n";
const FIRST_GLIBC_WITH_PACKED_RELOCATIONS: [u32; 2] = [2, 36];

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    // davit-bench carries them.
    println!("cargo:rerun-if-changed=benches");
    let script = format!("--version-script={}", write("exports.map", EXPORTS));
    // The code cache tells builds apart by the id. A VM's threads outlive any `dlclose`.
    let for_linker = "-Wl,-e,_start,-soname,libjvm.so,-Bsymbolic,--build-id,-z,nodelete,-z,defs";
    for argument in ["-shared", "-l:Scrt1.o", for_linker, "-Xlinker", &script] {
        link_with(argument);
    }
    if std::env::var("PROFILE").is_ok_and(|profile| profile == "release") {
        link_for_quick_start();
    }
}

fn link_with(argument: &str) {
    println!("cargo:rustc-link-arg-bin=davit={argument}");
}

/// Gives its path.
fn write(name: &str, contents: &str) -> String {
    let path = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it")).join(name);
    std::fs::write(&path, contents).expect("the folder can be written");
    path.display().to_string()
}

/// Makes a short run touch few of the file's pages.
fn link_for_quick_start() {
    let functions = include_str!("packaging/startup-functions.txt").lines().filter_map(|line| line.split_once(' '));
    let files = |owner| if owner == "*" { "*".into() } else { format!("*lib{owner}-*") };
    let rules = String::from_iter(
        functions.map(|(owner, name)| format!("{}(.text.{name} .text.unlikely.{name})\n", files(owner))),
    );
    let script = format!("SECTIONS {{ .text.startup : {{ *Scrt1.o(.text) {rules} }} }} INSERT AFTER .text;\n");
    ["-T", &write("startup.ld", &script)].into_iter().for_each(link_with);

    // One library less to load.
    ["-Wl,--whole-archive", "-l:libgcc_eh.a", "-Wl,--no-whole-archive"].into_iter().for_each(link_with);

    unsafe extern "C" {
        safe fn gnu_get_libc_version() -> *const c_char;
    }
    // SAFETY: it is a constant string.
    let version = unsafe { CStr::from_ptr(gnu_get_libc_version()) }.to_string_lossy();
    let version = Vec::from_iter(version.split('.').map_while(|number| number.parse::<u32>().ok()));
    if version[..] >= FIRST_GLIBC_WITH_PACKED_RELOCATIONS[..] {
        link_with("-Wl,-z,pack-relative-relocs");
    }
}

//! Links `davit` as a shared library that can be run, so that one file is both the command and `libjvm.so`.
//!
//! glibc refuses to load a program as a library, but the kernel runs a library that has an entry and an interpreter.

use std::path::PathBuf;

/// The JDK's libraries, and hosts that were linked against HotSpot, ask for this version.
const EXPORTS: &str = "SUNWprivate_1.1 { global: JVM_*; JNI_*; jio_*; davit_home_main; local: *; };\n";

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    // davit-bench carries them.
    println!("cargo:rerun-if-changed=benches");
    let exports = PathBuf::from(std::env::var_os("OUT_DIR").expect("cargo sets it")).join("exports.map");
    std::fs::write(&exports, EXPORTS).expect("the folder can be written");
    let script = format!("--version-script={}", exports.display());
    // The code cache tells builds apart by the id. A VM's threads outlive any `dlclose`.
    let for_linker = "-Wl,-e,_start,-soname,libjvm.so,-Bsymbolic,--build-id,-z,nodelete,-z,defs";
    for argument in ["-shared", "-l:Scrt1.o", for_linker, "-Xlinker", &script] {
        println!("cargo:rustc-link-arg-bin=davit={argument}");
    }
}

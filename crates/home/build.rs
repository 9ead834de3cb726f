//! Compiles the small program that a home has as `bin/java`, which the library carries.

use std::env::{var, var_os};
use std::process::Command;

fn main() {
    println!("cargo:rerun-if-changed=src/starter.rs");
    // The wrapper is clippy, when that runs.
    let mut tools = ["RUSTC_WORKSPACE_WRAPPER", "RUSTC"].into_iter().filter_map(var_os).filter(|it| !it.is_empty());
    let status = Command::new(tools.next().expect("cargo sets RUSTC"))
        .args(tools)
        .args(["src/starter.rs", "--edition=2024", "-Dwarnings", "-Copt-level=s", "-Cpanic=abort", "-Cstrip=symbols"])
        .args(["--target", &var("TARGET").expect("cargo sets it")])
        .args(var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .arg("--out-dir")
        .arg(var_os("OUT_DIR").expect("cargo sets it"))
        .status();
    assert!(status.expect("rustc runs").success());
}

//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries link against.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    // davit-bench carries them.
    println!("cargo:rerun-if-changed=benches");
    println!("cargo:rustc-link-arg=-Wl,-soname,libjvm.so");
    // The code cache tells builds apart by it.
    println!("cargo:rustc-link-arg=-Wl,--build-id");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo:rustc-link-arg=-Wl,--export-dynamic-symbol={prefix}*");
    }
}

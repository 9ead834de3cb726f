//! Makes the executable stand in for `libjvm.so`, which the JDK's native libraries link against.

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rustc-link-arg=-Wl,-soname,libjvm.so");
    for prefix in ["JVM_", "JNI_", "jio_"] {
        println!("cargo:rustc-link-arg=-Wl,--export-dynamic-symbol={prefix}*");
    }
}

//! The keys under which files and methods are found.

use crate::policy::jit;
use davit_runtime::{Class, Method, vm};
use std::arch::x86_64::__cpuid_count;
use std::hash::Hash;
use std::os::unix::fs::MetadataExt;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64_with_seed};

/// Everything that code depends on and that its record does not cover. `None` if some of it cannot be told.
pub fn environment() -> Option<u128> {
    let (config, settings) = (&vm().config, &jit().settings);
    let image = config.java_home.join("lib/modules").metadata().ok()?;
    let release = std::fs::read(config.java_home.join("release")).ok()?;
    let [basic, extended, amd] = [1, 7, 0x8000_0001].map(|leaf| __cpuid_count(leaf, 0));
    let mut hasher = Xxh3Default::new();
    (buildid::build_id()?, release, image.ino(), image.len(), image.ctime(), image.ctime_nsec()).hash(&mut hasher);
    [basic.ecx, basic.edx, extended.ebx, extended.ecx, amd.ecx].hash(&mut hasher);
    (config.compact_strings, config.biased_locking, &config.module_patches).hash(&mut hasher);
    settings.hash_what_shapes_code(&mut hasher);
    Some(hasher.digest128())
}

pub fn program(environment: u128, program: &[u8]) -> u128 {
    let mut hasher = Xxh3Default::new();
    (environment, program).hash(&mut hasher);
    hasher.digest128()
}

/// A class's name, without the address that a hidden class's has.
pub fn portable_name(name: &[u8]) -> &[u8] {
    const SUFFIX: usize = "+0x0123456789abcdef".len();
    name.split_at_checked(name.len().wrapping_sub(SUFFIX))
        .filter(|(_, end)| end.starts_with(b"+0x"))
        .map_or(name, |parts| parts.0)
}

/// Many hidden classes share a name, so their contents tell them apart.
pub fn method(method: &Method) -> u64 {
    let class: &'static Class = method.holder();
    let content = if class.hidden { class.content() } else { 0 };
    [portable_name(&class.name), method.name, method.descriptor]
        .iter()
        .fold(content as u64, |seed, part| xxh3_64_with_seed(part, seed))
}

//! The keys under which files and methods are found.

use crate::policy::jit;
use davit_runtime::{Class, Method, vm};
use std::arch::x86_64::__cpuid_count;
use std::borrow::Cow;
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
    (config.compact_strings, config.biased_locking, config.links_call_sites, &config.module_patches).hash(&mut hasher);
    settings.hash_what_shapes_code(&mut hasher);
    Some(hasher.digest128())
}

pub fn program(environment: u128, program: &[u8]) -> u128 {
    let mut hasher = Xxh3Default::new();
    (environment, program).hash(&mut hasher);
    hasher.digest128()
}

/// A name that the class has in every run. A hidden class's own name has its address and may have a counter, and many
/// share the rest, so the hash of its file stands for it.
pub fn portable_name(class: &Class) -> Cow<'_, [u8]> {
    if class.hidden { class.content().to_le_bytes().to_vec().into() } else { Cow::Borrowed(&class.name) }
}

pub fn method(method: &Method) -> u64 {
    [&portable_name(method.holder()), method.name, method.descriptor]
        .iter()
        .fold(0, |seed, part| xxh3_64_with_seed(part, seed))
}

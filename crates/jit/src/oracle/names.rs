//! The keys under which files and methods are found.

use crate::policy::jit;
use davit_classfile::descriptor;
use davit_runtime::{Class, Method, vm};
use std::arch::x86_64::__cpuid_count;
use std::borrow::Cow;
use std::hash::Hash;
use xxhash_rust::xxh3::{Xxh3Default, xxh3_64, xxh3_64_with_seed};

/// Everything that code depends on and that its record does not cover. `None` if some of it cannot be told.
///
/// A copy of the JDK gives the same key, and so may one that has been patched: each entry answers for the classes that
/// it rests on.
pub fn environment() -> Option<u128> {
    let (config, settings) = (&vm().config, &jit().settings);
    let release = std::fs::read(config.java_home.join("release")).ok()?;
    let [basic, extended, amd] = [1, 7, 0x8000_0001].map(|leaf| __cpuid_count(leaf, 0));
    let mut hasher = Xxh3Default::new();
    (buildid::build_id()?, release, vm().image.bytes().len()).hash(&mut hasher);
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

/// Starts a hash in place of a name. No class's name has one.
const HASHED: u8 = b'.';

/// The same in every run. A hidden class's own name has its address and may have a counter, and many share the rest, so
/// its file stands for it.
pub fn name_hash(class: &Class) -> u64 {
    if class.hidden { class.bytes.fingerprint() as u64 } else { xxh3_64(&class.name) }
}

/// A name that the class has in every run, and that may be stored: only the JDK's are spelt out.
pub fn portable_name(class: &Class) -> Cow<'_, [u8]> {
    let element = class.innermost();
    if element.bytes.is_from_image || element.is_primitive() {
        return Cow::Borrowed(&class.name);
    }
    let brackets = &class.name[..descriptor::dimensions(&class.name)];
    [brackets, &[HASHED], &name_hash(element).to_le_bytes()].concat().into()
}

/// The `name_hash` in a `portable_name`, and how many dimensions to add to that class.
pub fn decode_name(name: &[u8]) -> (u64, usize) {
    let dimensions = descriptor::dimensions(name);
    let hash = name[dimensions..].strip_prefix(&[HASHED]).and_then(|hash| hash.try_into().ok());
    hash.map_or_else(|| (xxh3_64(name), 0), |hash| (u64::from_le_bytes(hash), dimensions))
}

pub fn method(method: &Method) -> u64 {
    [method.name, method.descriptor].iter().fold(name_hash(method.holder()), |seed, part| xxh3_64_with_seed(part, seed))
}

//! The names and keys by which classes and methods are found again in another run.

use davit_classfile::descriptor;
use davit_runtime::{Class, Method};
use std::borrow::Cow;
use twox_hash::XxHash3_64;

/// Starts a hash in place of a name. No class's name has one.
const HASHED: u8 = b'.';

/// A name that the class has in every run, and that may be stored: only the JDK's are spelt out.
pub fn portable_name(class: &Class) -> Cow<'_, [u8]> {
    let element = class.innermost();
    if element.bytes.is_from_image || element.is_primitive() {
        return Cow::Borrowed(&class.name);
    }
    let brackets = &class.name[..descriptor::dimensions(&class.name)];
    [brackets, &[HASHED], &element.name_hash().to_le_bytes()].concat().into()
}

/// The `name_hash` in a `portable_name`, and how many dimensions to add to that class.
pub fn decode_name(name: &[u8]) -> (u64, usize) {
    let dimensions = descriptor::dimensions(name);
    let hash = name[dimensions..].strip_prefix(&[HASHED]).and_then(|hash| hash.try_into().ok());
    hash.map_or_else(|| (XxHash3_64::oneshot(name), 0), |hash| (u64::from_le_bytes(hash), dimensions))
}

pub fn method_key(method: &Method) -> u64 {
    XxHash3_64::oneshot_with_seed(method.holder().name_hash(), &method.key.to_le_bytes())
}

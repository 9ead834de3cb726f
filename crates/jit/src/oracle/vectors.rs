//! What the Vector API's classes hold, which their names say: `Int256Vector`, or `FloatMaxVector$FloatMaxMask`.

use davit_abi::layout::PREFERRED_VECTOR_SIZE;
use davit_abi::query::{VectorFacts, VectorRole};
use davit_classfile::Type;
use davit_runtime::{ClassRef, vm};

const LANES: [(&str, u8); 6] =
    [("Byte", b'B'), ("Short", b'S'), ("Int", b'I'), ("Long", b'J'), ("Float", b'F'), ("Double", b'D')];
const SIZES: [(&str, usize); 5] = [("64", 8), ("128", 16), ("256", 32), ("512", 64), ("Max", PREFERRED_VECTOR_SIZE)];

pub fn describe(class: ClassRef) -> Option<VectorFacts> {
    let name = class.name.strip_prefix(b"jdk/incubator/vector/").filter(|_| class.loader.is_boot())?;
    let name = str::from_utf8(name).ok()?.rsplit('$').next()?;
    let (name, lane) = LANES.iter().find_map(|&(word, letter)| Some((name.strip_prefix(word)?, letter)))?;
    let (name, size) = SIZES.iter().find_map(|&(word, size)| Some((name.strip_prefix(word)?, size)))?;
    // Before they had this method, all shuffles kept bytes.
    let indexes = || class.methods().iter().find(|method| method.name == b"indices")?.descriptor.last().copied();
    let (role, element) = match name {
        "Vector" => (VectorRole::Vector, lane),
        "Mask" => (VectorRole::Mask, b'Z'),
        "Shuffle" => (VectorRole::Shuffle, indexes().unwrap_or(b'B')),
        _ => return None,
    };
    let offset = class.lineage().find_map(|class| class.field_named(b"payload"))?.offset;
    let count = (size / Type::of(&[lane]).size()) as u8;
    Some(VectorFacts { role, lane, element, count, offset, release: vm().config.release })
}

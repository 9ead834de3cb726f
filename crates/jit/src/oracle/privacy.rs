//! Which of the values that the compiler folds may be written to disk.
//!
//! A constant field can hold a seed, a property or a program's data. So only values that describe the shape of code
//! are stored.

use davit_classfile::Type;
use davit_runtime::{Class, Handle, Value};

/// The JDK's sizes, shifts and field offsets are at most this.
const SMALL: u64 = 4096;

fn is_in(class: &Class, prefix: &[u8]) -> bool {
    class.loader.is_boot() && class.name.starts_with(prefix)
}

/// For a value read from `object`, or from the static fields of the class that it mirrors if `is_static`.
pub fn may_store(object: Handle, is_static: bool, value_type: Type, value: Value) -> bool {
    let class = if is_static { object.as_class() } else { object.class() };
    // These shuffle the order of iteration, differently in each run.
    if is_static && value_type != Type::Reference && &*class.name == b"java/util/ImmutableCollections" {
        return false;
    }
    // A reference is stored as the way to reach it.
    matches!(value_type, Type::Reference | Type::Boolean)
        || value.bits() == 0
        || is_static && class.loader.is_boot() && value.bits() <= SMALL
        || is_in(class, b"java/lang/invoke/") && !is_in(class, b"java/lang/invoke/BoundMethodHandle")
        || !is_static && is_in(class, b"java/lang/reflect/")
        || is_in(class, b"jdk/incubator/vector/")
        || is_in(class, b"jdk/internal/foreign/layout/") && value.bits() <= SMALL
        || is_in(class, b"jdk/internal/reflect/") && class.name.ends_with(b"HandleAccessor")
        || is_in(class, b"java/util/concurrent/atomic/") && class.name.ends_with(b"FieldUpdaterImpl")
        || !is_static && class.lineage().any(|ancestor| is_in(ancestor, b"java/lang/Enum"))
        || &*class.name == b"java/lang/String" && value_type == Type::Byte
}

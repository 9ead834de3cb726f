//! The native methods that the VM implements itself.

mod access_control;
mod array;
pub(crate) mod class;
mod constant_pool;
mod continuation;
mod foreign;
mod inflated_classes;
mod internal;
mod invoke;
mod loader;
mod member_name;
mod memory;
mod module;
mod nesting;
mod object;
mod releases;
mod stack_walk;
pub mod system;
pub mod thread;
pub mod trace;
mod zip;

use crate::reflection;
use crate::settings::settings;
use crate::typed::{Native, native};
use davit_runtime::Method;
use davit_runtime::services::classes::linker::PLUGIN_STACK;

/// For the classes whose methods need no registering, because they are here.
static REGISTER_NOTHING: Native = native("registerNatives", || ());

fn natives_of(class: &[u8]) -> &'static [Native] {
    match class {
        b"java/lang/Class" => class::CLASS,
        b"java/lang/ClassLoader" => loader::CLASS_LOADER,
        b"java/lang/Double" | b"java/lang/Float" => object::FLOATING_POINT,
        b"java/lang/Module" => module::MODULE,
        b"java/lang/NullPointerException" | b"java/lang/Throwable" => trace::THROWABLE,
        b"java/lang/Object" => object::OBJECT,
        b"java/lang/Runtime" | b"java/lang/Shutdown" => system::RUNTIME,
        b"java/lang/SecurityManager" | b"java/security/AccessController" => access_control::NATIVES,
        b"java/lang/StackStreamFactory" | b"java/lang/StackStreamFactory$AbstractStackWalker" => stack_walk::WALKER,
        b"java/lang/StackTraceElement" => trace::ELEMENT,
        b"java/lang/String" | b"java/lang/StringUTF16" => object::STRING,
        b"java/lang/System" => system::SYSTEM,
        b"java/lang/Thread" => thread::THREAD,
        b"java/lang/invoke/MethodHandleNatives" => member_name::NATIVES,
        b"java/lang/ref/PhantomReference" | b"java/lang/ref/Reference" => object::REFERENCE,
        b"java/lang/reflect/Array" => array::ARRAY,
        b"java/lang/reflect/Executable" => reflection::EXECUTABLE_NATIVES,
        b"java/lang/reflect/Field" => reflection::FIELD_NATIVES,
        b"java/util/concurrent/atomic/AtomicLong" => internal::ATOMIC_LONG,
        b"java/util/zip/Adler32" => zip::ADLER32,
        b"java/util/zip/CRC32" => zip::CRC32,
        b"java/util/zip/Inflater" => zip::INFLATING,
        b"jdk/internal/jimage/NativeImageBuffer" => internal::IMAGE_BUFFER,
        b"jdk/internal/loader/BootLoader" => module::BOOT_LOADER,
        b"jdk/internal/misc/CDS" => internal::CLASS_DATA_SHARING,
        b"jdk/internal/misc/ScopedMemoryAccess" => internal::SCOPED_MEMORY,
        b"jdk/internal/misc/Unsafe" => memory::UNSAFE,
        b"jdk/internal/misc/VM" | b"jdk/internal/util/SystemProps$Raw" => system::VM,
        b"jdk/internal/reflect/ConstantPool" => constant_pool::NATIVES,
        b"jdk/internal/reflect/NativeConstructorAccessorImpl" | b"jdk/internal/reflect/NativeMethodAccessorImpl" => {
            invoke::ACCESSOR
        }
        b"jdk/internal/reflect/Reflection" => stack_walk::REFLECTION,
        b"jdk/internal/vm/VMSupport" => internal::VM_SUPPORT,
        b"jdk/internal/vm/vector/VectorSupport" => internal::VECTOR_SUPPORT,
        _ => (settings().more_natives)(class),
    }
}

pub(crate) fn find(method: &Method) -> Option<&'static Native> {
    let class = Some(method.holder()).filter(|class| class.loader.is_boot() || &*class.name == PLUGIN_STACK)?;
    let tables = [natives_of(&class.name), releases::natives_of(&class.name)];
    let registration = tables.iter().any(|table| !table.is_empty()).then_some(&REGISTER_NOTHING);
    tables.into_iter().flatten().chain(registration).find(|native| native.implements(method))
}

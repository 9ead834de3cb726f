//! Reaches the JDK's classes by name, for work that is too rare to keep a table for.

use davit_classfile::Type;
use davit_runtime::model::Loader;
use davit_runtime::services::objects::exceptions::UNSUPPORTED_OPERATION;
use davit_runtime::services::objects::strings;
use davit_runtime::{ClassRef, Handle, KnownClass, Result, Thread, Value};

pub static IO_EXCEPTION: KnownClass = KnownClass::new("java/io/IOException");
static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");

/// Calls the only method of this name that takes these arguments. For an instance method they include the receiver.
pub fn call(thread: &Thread, class: ClassRef, name: &str, arguments: &[Value]) -> Result<Value> {
    let kinds = || arguments.iter().map(|argument| argument.kind());
    let mut methods = class.lineage().flat_map(|class| class.methods());
    let method = methods.find(|it| it.name == name.as_bytes() && it.argument_types().map(Type::kind).eq(kinds()));
    let missing = || thread.throw(&UNSUPPORTED_OPERATION, format!("{class} has no method {name}"));
    thread.call(method.ok_or_else(missing)?, arguments)
}

pub fn call_on(thread: &Thread, object: Handle, name: &str, arguments: &[Value]) -> Result<Value> {
    call(thread, object.class(), name, &[&[object.into()], arguments].concat())
}

/// Uses the constructor that takes so many arguments.
pub fn construct(thread: &Thread, class: ClassRef, arguments: &[Value]) -> Result<Handle> {
    class.initialise(thread)?;
    let object = thread.new_instance(class)?;
    call_on(thread, object, "<init>", arguments).map(|_| object)
}

/// One of the boot loader's, initialised.
pub fn class_named(thread: &Thread, name: &str) -> Result<ClassRef> {
    let class = Loader::boot().load(thread, name.as_bytes())?;
    class.initialise(thread).map(|()| class)
}

/// Adds one of the JDK's modules to the running program, unless it is there.
pub fn load_module(thread: &Thread, name: &str) -> Result<()> {
    call(thread, MODULES.initialised(thread)?, "loadModule", &[text(thread, name)?]).map(drop)
}

pub fn text(thread: &Thread, text: &str) -> Result<Value> {
    strings::from_rust(thread, text).map(Value::from)
}

/// It does nothing in a release that has no such field.
pub fn set_field(object: Handle, name: &str, value: impl Into<Value>) {
    let field = object.class().lineage().find_map(|class| class.field_named(name.as_bytes()));
    field.into_iter().zip([value.into()]).for_each(|(field, value)| object.set_field(field, value));
}

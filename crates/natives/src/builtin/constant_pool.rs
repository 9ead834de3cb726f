//! `jdk.internal.reflect.ConstantPool`, through which the class library reads annotations.

use crate::reflection::{reflect_field, reflect_method};
use crate::support::{illegal_argument, string_array};
use crate::typed::{Native, native};
use davit_classfile::{Constant, MemberRef};
use davit_runtime::model::ClassKind;
use davit_runtime::services::objects::strings;
use davit_runtime::services::resolve;
use davit_runtime::{Class, ClassRef, Handle, KnownClass, Result, Thread, Thrown, Value};

davit_runtime::known! {
    CONSTANT_POOL = "jdk/internal/reflect/ConstantPool" { POOL_OWNER: Reference = "constantPoolOop" }
}
static RUNTIME_EXCEPTION: KnownClass = KnownClass::new("java/lang/RuntimeException");

pub fn of(thread: &Thread, class: ClassRef) -> Result<Option<Handle>> {
    if class.kind != ClassKind::Declared {
        return Ok(None);
    }
    let pool = thread.new_instance(CONSTANT_POOL.initialised(thread)?)?;
    pool.set(&POOL_OWNER, Some(class.current().mirror()));
    Ok(Some(pool))
}

/// An entry that a native method has been asked about.
struct Entry {
    thread: &'static Thread,
    class: ClassRef,
    index: u16,
}

macro_rules! about_entry {
    ($name:literal, $answer:expr) => {
        native($name, |thread: &'static Thread, _: Handle, class: ClassRef, index: i32| {
            let answer: fn(Entry) -> Result<Value> = $answer;
            answer(Entry::new(thread, class, index)?)
        })
    };
    ($name:literal, $entry:ident, $pattern:pat => $answer:expr) => {
        about_entry!($name, |$entry| match $entry.get() {
            $pattern => Ok($answer.into()),
            _ => Err($entry.wrong_type()),
        })
    };
}

pub static NATIVES: &[Native] = &[
    native("getSize0", |_: Handle, class: ClassRef| class.pool().len() as i32),
    about_entry!("getTagAt0", |entry| Ok(i32::from(entry.class.pool().tag(entry.index)).into())),
    about_entry!("getIntAt0", entry, Constant::Integer(value) => value),
    about_entry!("getLongAt0", entry, Constant::Long(value) => value),
    about_entry!("getFloatAt0", entry, Constant::Float(value) => value),
    about_entry!("getDoubleAt0", entry, Constant::Double(value) => value),
    about_entry!("getStringAt0", entry, Constant::String(text) => strings::intern_mutf8(entry.thread, text)?),
    about_entry!("getUTF8At0", entry, Constant::Utf8(text) => strings::from_mutf8(entry.thread, text)?),
    about_entry!("getClassAt0", entry, Constant::Class(_) => entry.class.resolve_class(entry.thread, entry.index)?.mirror()),
    about_entry!("getClassAtIfLoaded0", entry, Constant::Class(name) => entry.class.loader.find_loaded(name).map(Class::mirror)),
    about_entry!("getMethodAt0", entry, Constant::Method(_) | Constant::InterfaceMethod(_) => entry.reflect(true)?),
    about_entry!("getMethodAtIfLoaded0", entry, Constant::Method(_) | Constant::InterfaceMethod(_) => entry.reflect(false)?),
    about_entry!("getFieldAt0", entry, Constant::Field(_) => entry.reflect(true)?),
    about_entry!("getFieldAtIfLoaded0", entry, Constant::Field(_) => entry.reflect(false)?),
    about_entry!("getClassRefIndexAt0", |entry| Ok(i32::from(entry.member()?.class).into())),
    about_entry!("getMemberRefInfoAt0", |entry| {
        let member = entry.member()?;
        Ok(string_array(entry.thread, &[member.class_name, member.name, member.descriptor])?.into())
    }),
    about_entry!("getNameAndTypeRefIndexAt0", |entry| {
        if !matches!(entry.get(), Constant::InvokeDynamic(_)) {
            entry.member()?;
        }
        Ok(i32::from(entry.class.pool().operands::<2>(entry.index)[1]).into())
    }),
    about_entry!("getNameAndTypeRefInfoAt0", entry, Constant::NameAndType(name, descriptor) => {
        string_array(entry.thread, &[name, descriptor])?
    }),
];

impl Entry {
    fn new(thread: &'static Thread, class: ClassRef, index: i32) -> Result<Entry> {
        if !(1..class.pool().len() as i32).contains(&index) {
            return Err(illegal_argument(thread, "Constant pool index out of bounds"));
        }
        Ok(Entry { thread, class, index: index as u16 })
    }

    fn get(&self) -> Constant<'static> {
        self.class.pool().get(self.index)
    }

    fn wrong_type(&self) -> Thrown {
        illegal_argument(self.thread, "Wrong type at constant pool index")
    }

    fn member(&self) -> Result<MemberRef<'static>> {
        match self.get() {
            Constant::Field(member) | Constant::Method(member) | Constant::InterfaceMethod(member) => Ok(member),
            _ => Err(self.wrong_type()),
        }
    }

    /// The field or method. Unless it may `load` the member's class, there is none before that is loaded.
    fn reflect(&self, load: bool) -> Result<Option<Handle>> {
        let (thread, member) = (self.thread, self.member()?);
        let holder = match self.class.loader.find_loaded(member.class_name) {
            None if !load => return Ok(None),
            _ => self.class.resolve_class(thread, member.class)?,
        };
        let found = match self.get() {
            Constant::Field(_) => {
                resolve::look_up_field(holder, member.name, member.descriptor).map(|field| reflect_field(thread, field))
            }
            _ => resolve::look_up_method(holder, member.name, member.descriptor)
                .map(|method| reflect_method(thread, method)),
        };
        found.ok_or_else(|| thread.throw(&RUNTIME_EXCEPTION, "Unable to look up member in target class"))?.map(Some)
    }
}

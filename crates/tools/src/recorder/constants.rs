//! Encodes values, and keeps the constants that they refer to: threads, classes, methods, stack traces and names.
//!
//! A value is given by its fields' names. One that this release lacks is left out, and one that is not given is zero.

use super::schema::{Field, Schema, UTF_8, UTF_16, put_number};
use davit_classfile::{access, mutf8};
use davit_runtime::model::{JavaFrame, Loader, MethodId};
use davit_runtime::services::objects::{known, strings};
use davit_runtime::services::release::THREAD_GROUP;
use davit_runtime::services::threads::virtual_thread::is_virtual;
use davit_runtime::{ClassRef, Handle, MethodRef, Thread};
use rustc_hash::{FxHashMap, FxHashSet};
use std::collections::BTreeMap;

davit_runtime::known! {
    GROUP = "java/lang/ThreadGroup" { GROUP_PARENT: Reference = "parent", GROUP_NAME: Reference = "name" }
    LOADER = "java/lang/ClassLoader" { LOADER_NAME: Reference = "name" }
}

pub type Fields<'a> = &'a [(&'a str, Datum<'a>)];

#[derive(Clone, Copy)]
pub enum Datum<'a> {
    Absent,
    /// Also a boolean, or a constant's key.
    Number(i64),
    Real(f64),
    Text(&'a str),
    Class(ClassRef),
    Method(MethodRef),
    Thread(Handle),
    /// A structure that lies in place.
    Parts(Fields<'a>),
    /// So many elements of an array, which have been encoded.
    Encoded(usize, &'a [u8]),
}

/// A frame, and how it ran.
#[derive(Clone, Copy)]
pub struct Frame(pub JavaFrame, pub Tier);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tier {
    Interpreted,
    Compiled,
    Inlined,
}

/// For each type, how many entries there are, and their keys and values.
pub type Pools = BTreeMap<u64, (usize, Vec<u8>)>;

/// The constants that have been used in some stretch of time. It holds all that those refer to.
#[derive(Default)]
pub struct Generation {
    pub pools: Pools,
    keys: FxHashMap<(u64, Vec<u8>), u64>,
    classes: FxHashMap<u32, u64>,
    frames: FxHashMap<(u64, u16, Tier), Vec<u8>>,
    threads: FxHashSet<i64>,
}

pub struct Encoder<'a> {
    pub schema: &'a Schema,
    pub generation: &'a mut Generation,
    /// No key is used twice, since a reader takes a key that it has seen for the same constant.
    pub last_key: &'a mut u64,
}

/// The fields that are read here must have been looked up, since no class can be loaded meanwhile.
pub fn prepare() {
    _ = [&GROUP_PARENT, &GROUP_NAME, &LOADER_NAME].map(|field| field.get());
}

fn put_text(out: &mut Vec<u8>, text: &str) {
    out.push(UTF_8);
    put_number(out, text.len() as u64);
    out.extend(text.as_bytes());
}

fn optional(text: &Option<String>) -> Datum<'_> {
    text.as_deref().map_or(Datum::Absent, Datum::Text)
}

impl Encoder<'_> {
    pub fn fields(&mut self, out: &mut Vec<u8>, type_id: u64, given: Fields) {
        let schema = self.schema;
        for field in schema.types.get(&type_id).into_iter().flat_map(|it| &it.fields) {
            self.value(out, field, given.iter().find(|it| it.0 == field.name).map_or(Datum::Absent, |it| it.1));
        }
    }

    fn value(&mut self, out: &mut Vec<u8>, field: &Field, datum: Datum) {
        let (schema, id) = (self.schema, field.type_id);
        let Some(ty) = schema.types.get(&id) else { return };
        let (number, real) = match datum {
            Datum::Encoded(count, bytes) => {
                put_number(out, count as u64);
                return out.extend(bytes);
            }
            Datum::Parts(parts) => return self.fields(out, id, parts),
            Datum::Text(text) if ty.fields.is_empty() => return put_text(out, text),
            // Such as a symbol, or the name of a collector.
            Datum::Text(_) => (self.constant(&ty.name, &[(&ty.fields[0].name, datum)]), 0.0),
            Datum::Class(class) => (self.class(class), 0.0),
            Datum::Method(method) => (self.method(method), 0.0),
            Datum::Thread(thread) => (self.thread(thread), 0.0),
            Datum::Number(number) => (number as u64, 0.0),
            Datum::Real(real) => (0, real),
            Datum::Absent => (0, 0.0),
        };
        match &*ty.name {
            _ if field.is_constant || field.is_array => put_number(out, number),
            "boolean" | "byte" => out.push(number as u8),
            "float" => out.extend((real as f32).to_be_bytes()),
            "double" => out.extend(real.to_be_bytes()),
            "int" => put_number(out, (number as u32).into()),
            _ if !ty.fields.is_empty() => self.fields(out, id, &[]),
            _ => put_number(out, number),
        }
    }

    fn encode(&mut self, type_name: &str, given: Fields) -> (u64, Vec<u8>) {
        let (type_id, mut body) = (self.schema.ids.get(type_name).copied().unwrap_or_default(), Vec::new());
        self.fields(&mut body, type_id, given);
        (type_id, body)
    }

    fn add(&mut self, type_id: u64, key: u64, body: &[u8]) {
        // Without the JDK's description there are no types.
        if type_id != 0 {
            let (count, bytes) = self.generation.pools.entry(type_id).or_default();
            *count += 1;
            put_number(bytes, key);
            bytes.extend(body);
        }
    }

    fn constant(&mut self, type_name: &str, given: Fields) -> u64 {
        let entry = self.encode(type_name, given);
        self.generation.keys.get(&entry).copied().unwrap_or_else(|| {
            *self.last_key += 1;
            self.add(entry.0, *self.last_key, &entry.1);
            *self.generation.keys.entry(entry).or_insert(*self.last_key)
        })
    }

    /// The JDK chooses its key.
    pub fn string(&mut self, key: u64, units: &[u16]) {
        let mut body = vec![UTF_16];
        put_number(&mut body, units.len() as u64);
        units.iter().for_each(|&unit| put_number(&mut body, unit.into()));
        self.add(self.schema.ids.get("java.lang.String").copied().unwrap_or_default(), key, &body);
    }

    fn loader(&mut self, loader: &Loader) -> Datum<'static> {
        let object = loader.object(Thread::current());
        let name = object.map_or(Some("bootstrap".into()), |object| object.get(&LOADER_NAME).map(strings::to_rust));
        // The built-in loaders' classes are the boot loader's, so this ends.
        let class = object.map_or(Datum::Absent, |object| Datum::Class(object.class()));
        Datum::Number(self.constant("jdk.types.ClassLoader", &[("type", class), ("name", optional(&name))]) as i64)
    }

    pub fn class(&mut self, class: ClassRef) -> u64 {
        let serial = class.serial.load(std::sync::atomic::Ordering::Relaxed);
        if let Some(&key) = self.generation.classes.get(&serial) {
            return key;
        }
        let loader = self.loader(class.loader);
        let details = class.module.details.get();
        let module = [class.module.name.as_deref().map(mutf8::to_string), details.and_then(|it| it.version.clone())];
        let module = [("name", optional(&module[0])), ("version", optional(&module[1])), ("classLoader", loader)];
        let module = Datum::Number(self.constant("jdk.types.Module", &module) as i64);
        let [name, package] = [&class.name, class.package()].map(mutf8::to_string);
        let package = (!package.is_empty())
            .then(|| self.constant("jdk.types.Package", &[("name", Datum::Text(&package)), ("module", module)]));
        let given = [
            ("classLoader", loader),
            ("name", Datum::Text(&name)),
            ("package", Datum::Number(package.unwrap_or(0) as i64)),
            ("modifiers", Datum::Number(class.modifiers().into())),
            ("hidden", Datum::Number(class.hidden.into())),
        ];
        let key = self.constant("java.lang.Class", &given);
        *self.generation.classes.entry(serial).or_insert(key)
    }

    fn method(&mut self, method: MethodRef) -> u64 {
        let [name, descriptor] = [method.name, method.descriptor].map(mutf8::to_string);
        let given = [
            ("type", Datum::Class(method.holder())),
            ("name", Datum::Text(&name)),
            ("descriptor", Datum::Text(&descriptor)),
            ("modifiers", Datum::Number(method.access.into())),
            ("hidden", Datum::Number(method.is_hidden().into())),
        ];
        self.constant("jdk.types.Method", &given)
    }

    fn group(&mut self, group: Option<Handle>) -> Datum<'static> {
        group.map_or(Datum::Absent, |group| {
            let (parent, name) = (self.group(group.get(&GROUP_PARENT)), group.get(&GROUP_NAME).map(strings::to_rust));
            Datum::Number(
                self.constant("jdk.types.ThreadGroup", &[("parent", parent), ("name", optional(&name))]) as i64
            )
        })
    }

    /// Its key is its id.
    pub fn thread(&mut self, thread: Handle) -> u64 {
        let id = thread.get(&known::THREAD_ID);
        if self.generation.threads.insert(id) {
            let (name, is_virtual) = (thread.get(&known::THREAD_NAME).map(strings::to_rust), is_virtual(thread));
            let group = self.group((!is_virtual).then(|| THREAD_GROUP.get(thread)).flatten());
            let given = [
                ("osName", if is_virtual { Datum::Absent } else { optional(&name) }),
                ("osThreadId", Datum::Number(Thread::of(thread).map_or(0, |it| it.kernel_id().into()))),
                ("javaName", optional(&name)),
                ("javaThreadId", Datum::Number(id)),
                ("group", group),
                ("virtual", Datum::Number(is_virtual.into())),
            ];
            let (type_id, body) = self.encode("java.lang.Thread", &given);
            self.add(type_id, id as u64, &body);
        }
        id as u64
    }

    /// Newest first. It takes so many at most.
    pub fn trace(&mut self, mut frames: impl Iterator<Item = Frame>, most: usize) -> u64 {
        let (mut count, mut bytes) = (0, Vec::new());
        for Frame(JavaFrame { method, bci }, tier) in frames.by_ref().take(most) {
            let key = (MethodId::of(method).0, bci, tier);
            if !self.generation.frames.contains_key(&key) {
                let tier = if method.has(access::NATIVE) {
                    "Native"
                } else {
                    ["Interpreted", "JIT compiled", "Inlined"][tier as usize]
                };
                let given = [
                    ("method", Datum::Method(method)),
                    ("lineNumber", Datum::Number(method.line_number(bci).max(-1).into())),
                    ("bytecodeIndex", Datum::Number(bci.into())),
                    ("type", Datum::Text(tier)),
                ];
                let (_, body) = self.encode("jdk.types.StackFrame", &given);
                self.generation.frames.insert(key, body);
            }
            bytes.extend(&self.generation.frames[&key]);
            count += 1;
        }
        let given =
            [("truncated", Datum::Number(frames.next().is_some().into())), ("frames", Datum::Encoded(count, &bytes))];
        if count == 0 { 0 } else { self.constant("jdk.types.StackTrace", &given) }
    }
}

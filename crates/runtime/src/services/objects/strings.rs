//! Making, reading and interning `java.lang.String`s.

use super::known;
use crate::model::{AwayFromHeap, Handle, Interned, Result, StringTable, Thread, vm};
use davit_abi::ObjRef;
use davit_classfile::{Type, mutf8};
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;
use std::borrow::Cow;
use std::hash::BuildHasher;

/// A string's `value` and `coder`.
#[derive(PartialEq)]
struct Contents<'a> {
    bytes: Cow<'a, [u8]>,
    wide: bool,
}

impl Contents<'_> {
    fn from_units(units: &[u16]) -> Contents<'static> {
        let wide = !vm().config.compact_strings || units.iter().any(|&unit| unit > 0xFF);
        let bytes = if wide {
            units.iter().flat_map(|unit| unit.to_ne_bytes()).collect()
        } else {
            units.iter().map(|&unit| unit as u8).collect()
        };
        Contents { bytes, wide }
    }

    /// ASCII, the common case, needs no decoding.
    fn from_text<'t>(text: &'t [u8], decode: impl FnOnce() -> Vec<u16>) -> Contents<'t> {
        if text.is_ascii() && vm().config.compact_strings {
            Contents { bytes: text.into(), wide: false }
        } else {
            Contents::from_units(&decode())
        }
    }

    fn create(&self, thread: &Thread) -> Result<Handle> {
        let string = thread.new_instance(known::STRING.get())?;
        thread.scope(|| {
            string.set(&known::STRING_VALUE, Some(thread.new_primitive_array(Type::Byte, &self.bytes)?));
            string.set(&known::STRING_CODER, self.wide.into());
            Ok(())
        })?;
        Ok(string)
    }

    fn hash(&self) -> u32 {
        FxBuildHasher.hash_one(&self.bytes) as u32
    }
}

/// Lends a string's bytes, and says whether they are UTF-16 rather than Latin-1.
pub fn with_bytes<R: Send>(string: Handle, read: impl FnOnce(&[u8], bool) -> R + AwayFromHeap + Send) -> R {
    let wide = string.get(&known::STRING_CODER) != 0;
    Thread::current().scope(|| match string.get(&known::STRING_VALUE) {
        Some(value) => value.with_elements(|bytes| read(bytes, wide)),
        None => read(&[], wide),
    })
}

pub fn from_units(thread: &Thread, units: &[u16]) -> Result<Handle> {
    Contents::from_units(units).create(thread)
}

pub fn from_mutf8(thread: &Thread, text: &[u8]) -> Result<Handle> {
    Contents::from_text(text, || mutf8::decode(text)).create(thread)
}

pub fn from_rust(thread: &Thread, text: &str) -> Result<Handle> {
    Contents::from_text(text.as_bytes(), || text.encode_utf16().collect()).create(thread)
}

pub fn to_units(string: Handle) -> Vec<u16> {
    with_bytes(string, |bytes, wide| match wide {
        true => bytes.as_chunks().0.iter().map(|&pair| u16::from_ne_bytes(pair)).collect(),
        false => bytes.iter().map(|&byte| byte.into()).collect(),
    })
}

pub fn to_mutf8(string: Handle) -> Vec<u8> {
    let plain =
        with_bytes(string, |bytes, wide| (!wide && bytes.is_ascii() && !bytes.contains(&0)).then(|| bytes.to_vec()));
    plain.unwrap_or_else(|| mutf8::encode(&to_units(string)))
}

pub fn to_rust(string: Handle) -> String {
    String::from_utf16_lossy(&to_units(string))
}

/// Finds the interned string with these contents, or else interns `candidate`.
fn find_or_add(thread: &Thread, contents: &Contents, candidate: Option<Handle>) -> Option<Handle> {
    let hash = contents.hash();
    let is_equal = |entry: &Interned| {
        let same = |bytes: &[u8], wide| *contents == Contents { bytes: bytes.into(), wide };
        entry.hash == hash
            && !vm().heap.is_dead(entry.string)
            && thread.scope(|| with_bytes(thread.handle(entry.string), same))
    };
    let table = &mut *vm().tables.strings.lock();
    let parts = [&table.resting[Interned::part(hash)], &table.recent];
    if let Some(entry) = parts.iter().find_map(|part| part.find(Interned::spread(hash), is_equal)) {
        return Some(thread.handle(entry.string));
    }
    Interned { hash, string: candidate?.raw() }.insert(&mut table.recent);
    candidate
}

pub fn intern(thread: &Thread, string: Handle) -> Handle {
    let (bytes, wide) = with_bytes(string, |bytes, wide| (SmallVec::<[u8; 64]>::from_slice(bytes), wide));
    Contents { bytes: bytes[..].into(), wide }.intern(thread, string)
}

pub fn intern_mutf8(thread: &Thread, text: &[u8]) -> Result<Handle> {
    let contents = Contents::from_text(text, || mutf8::decode(text));
    find_or_add(thread, &contents, None).map_or_else(|| Ok(contents.intern(thread, contents.create(thread)?)), Ok)
}

pub fn is_interned(thread: &Thread, text: &[u8]) -> bool {
    find_or_add(thread, &Contents::from_text(text, || mutf8::decode(text)), None).is_some()
}

impl Contents<'_> {
    fn intern(&self, thread: &Thread, string: Handle) -> Handle {
        find_or_add(thread, self, Some(string)).unwrap_or(string)
    }
}

/// For `Roots::sweep`.
pub(crate) fn sweep(all: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
    let StringTable { recent, resting } = &mut *vm().tables.strings.lock();
    let update = |entry: &mut Interned| survivor(entry.string).map(|string| entry.string = string).is_some();
    if all {
        resting.iter_mut().for_each(|part| part.retain(update));
    }
    for mut entry in std::mem::take(recent) {
        if !vm().heap.is_dead(entry.string) && update(&mut entry) {
            entry.insert(if vm().heap.rests(entry.string) { &mut resting[Interned::part(entry.hash)] } else { recent });
        }
    }
}

/// For `Tables::purge`.
pub(crate) fn purge(part: usize, keeps: &dyn Fn(ObjRef) -> bool) {
    let table = &mut vm().tables.strings.lock().resting[part];
    table.retain(|entry| keeps(entry.string));
    table.shrink_to(2 * table.len(), |entry| Interned::spread(entry.hash));
}

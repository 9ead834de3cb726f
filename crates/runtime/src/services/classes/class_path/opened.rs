//! Reads what the JDK's `URLClassPath` has opened. Where a release lacks a field that this knows, it gives nothing.

use super::index::{Index, Kind, Source};
use crate::base::jar::Jar;
use crate::model::{Global, Handle, Result, Thread, Value};
use crate::services::objects::lookup::KnownMethod;
use crate::services::objects::{known, strings};
use std::fs::File;
use std::os::fd::FromRawFd;

static TO_STRING: KnownMethod = KnownMethod::new(&known::OBJECT, "toString", "()Ljava/lang/String;");

crate::known! {
    BUILTIN_LOADER = "jdk/internal/loader/BuiltinClassLoader" { CLASS_PATH: Reference = "ucp" }
    URL_CLASS_PATH = "jdk/internal/loader/URLClassPath" { SOURCES: Reference = "loaders", IS_CLOSED: u8 = "closed" }
    ARRAY_LIST = "java/util/ArrayList" { ELEMENTS: Reference = "elementData", SIZE: i32 = "size" }
}

pub(super) struct SearchPath {
    /// The `URLClassPath`, whose lock guards the list.
    pub owner: Handle,
    list: Handle,
}

impl SearchPath {
    pub fn of(loader: Handle) -> Option<SearchPath> {
        let owner = loader.get(&CLASS_PATH).filter(|owner| owner.class() == URL_CLASS_PATH.get())?;
        let list = owner.get(&SOURCES).filter(|list| list.class() == ARRAY_LIST.get())?;
        (owner.get(&IS_CLOSED) == 0).then_some(SearchPath { owner, list })
    }

    fn element(&self, position: u32) -> Option<Handle> {
        let has_it = |elements: &Handle| (position as usize) < elements.length().min(self.list.get(&SIZE) as usize);
        self.list.get(&ELEMENTS).filter(has_it)?.element(position as usize)
    }

    /// Whether the source is still in its place. A program may use reflection to rearrange the list.
    pub fn has(&self, thread: &Thread, source: &Source) -> bool {
        thread.scope(|| self.element(source.position) == source.element.get(thread))
    }

    /// Gives whether there was a source to add, with which the index has at most `budget` entries. The owner is locked.
    pub fn add_next(&self, thread: &Thread, index: &Index, budget: usize) -> Result<bool> {
        let Some((position, spent)) = index.next() else { return Ok(false) };
        let Some(element) = self.element(position) else { return Ok(false) };
        let Some(opened) = Opened::of(element) else {
            index.close();
            return Ok(false);
        };
        if spent + opened.entries > budget {
            return Ok(false);
        }
        let label = thread.call_virtual(TO_STRING.get(), &[opened.location.into()])?.reference();
        let add = |(kind, label)| {
            let [element, location] = [element, opened.location].map(Global::new);
            index.add(Source { position, element, location, label, kind }, opened.entries)
        };
        if opened.kind().zip(label.map(strings::to_rust)).and_then(add).is_none() {
            index.close();
        }
        Ok(true)
    }
}

/// One of the list's elements.
struct Opened {
    location: Handle,
    /// A folder's `File`, or a jar's `ZipFile.Source`.
    store: Handle,
    is_jar: bool,
    entries: usize,
}

impl Opened {
    fn of(source: Handle) -> Option<Opened> {
        match &*source.class().name {
            b"jdk/internal/loader/URLClassPath$FileLoader" => Some(Opened {
                location: follow(source, "base")?,
                store: follow(source, "dir")?,
                is_jar: false,
                entries: 0,
            }),
            // A jar's `INDEX.LIST` sends the search on to other jars.
            b"jdk/internal/loader/URLClassPath$JarLoader" if follow(source, "index").is_none() => {
                let is_plain = |jar: &Handle| &*jar.class().name == b"java/util/jar/JarFile";
                let store = follow(follow(source, "jar").filter(is_plain)?, "res.zsrc")?;
                let entries = field(store, "total")?.int() as usize;
                Some(Opened { location: follow(source, "csu")?, store, is_jar: true, entries })
            }
            _ => None,
        }
    }

    fn kind(&self) -> Option<Kind> {
        if !self.is_jar {
            let path = strings::to_rust(follow(self.store, "path")?);
            return path.is_ascii().then(|| Kind::Folder(path.into()));
        }
        if self.entries == 0 {
            return Some(Kind::Empty);
        }
        let is_signed = field(self.store, "signatureMetaNames")?.reference().is_some();
        let descriptor = Some(field(follow(self.store, "zfile.fd")?, "fd")?.int()).filter(|&number| number >= 0)?;
        // SAFETY: the application loader keeps its jars open. `Jar` never closes the file, and does not move its position.
        let jar = Jar::open(unsafe { File::from_raw_fd(descriptor) })?;
        // Two readers could find different directories in one odd file, or in one that has been rewritten.
        let is_same = follow(self.store, "cen")?.with_elements(|directory: &mut [u8]| jar.has_directory(directory));
        is_same.then_some(Kind::Jar { jar, is_signed })
    }
}

pub(super) fn location_of(protection_domain: Handle) -> Option<Handle> {
    follow(protection_domain, "codesource.location")
}

fn field(object: Handle, name: &str) -> Option<Value> {
    let declared = object.class().lineage().find_map(|class| class.field_named(name.as_bytes()))?;
    (!declared.is_static()).then(|| object.get_field(declared))
}

/// `path` has the names of reference fields, with dots between them.
fn follow(object: Handle, path: &str) -> Option<Handle> {
    path.split('.').try_fold(object, |object, name| field(object, name)?.reference())
}

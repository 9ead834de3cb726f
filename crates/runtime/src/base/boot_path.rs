//! The boot loader's sources besides the image: `-Xbootclasspath/a`, what agents append, and `--patch-module`.

use super::config::Config;
use super::jar::{Entry, Jar};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

type Entries = FxHashMap<Box<[u8]>, Entry>;

/// A folder or a jar.
struct Source {
    path: PathBuf,
    archive: OnceLock<Option<(Jar, Entries)>>,
}

impl Source {
    fn all(paths: &[PathBuf]) -> Vec<&'static Source> {
        paths
            .iter()
            .map(|path| &*Box::leak(Box::new(Source { path: path.clone(), archive: OnceLock::new() })))
            .collect()
    }

    fn read(&self, file: &str) -> Option<Vec<u8>> {
        if self.path.is_dir() {
            return std::fs::read(self.path.join(file)).ok();
        }
        let open = || {
            let (jar, mut entries) = (Jar::open(File::open(&self.path).ok()?)?, Entries::default());
            jar.for_each_entry(|name, entry| _ = entries.insert(name.into(), entry)).map(|_| (jar, entries))
        };
        let (jar, entries) = self.archive.get_or_init(open).as_ref()?;
        let entry = entries.get(file.as_bytes())?;
        entry.unpack(jar.read_stored(entry)?).map(|(bytes, _)| bytes)
    }
}

pub struct BootPath {
    appended: RwLock<Vec<&'static Source>>,
    patches: Vec<(String, Vec<&'static Source>)>,
}

impl BootPath {
    pub fn new(config: &Config) -> BootPath {
        let patches = config.module_patches.iter().map(|(module, paths)| (module.clone(), Source::all(paths)));
        BootPath { appended: Source::all(&config.boot_class_path).into(), patches: patches.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.patches.is_empty() && self.appended.read().is_empty()
    }

    pub fn append(&self, path: PathBuf) {
        self.appended.write().extend(Source::all(&[path]));
    }

    /// A class that patches `module` or, without one, is on the appended path; and where it was found.
    pub fn class(&self, module: Option<&[u8]>, name: &[u8]) -> Option<(Vec<u8>, &Path)> {
        let appended = self.appended.read();
        let sources = match module {
            Some(module) => &self.patches.iter().find(|(patched, _)| patched.as_bytes() == module)?.1,
            None => &*appended,
        };
        // A name with a dot or a leading slash could lead out of a folder.
        if sources.is_empty() || name.contains(&b'.') || name.starts_with(b"/") {
            return None;
        }
        let file = davit_classfile::mutf8::to_string(name) + ".class";
        sources.iter().find_map(|source| Some((source.read(&file)?, source.path.as_path())))
    }
}

//! The boot loader's sources besides the image: `-Xbootclasspath/a`, what agents append, and `--patch-module`.

use super::config::Config;
use parking_lot::{Mutex, RwLock};
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use zip::ZipArchive;

/// A folder or a jar.
struct Source {
    path: PathBuf,
    archive: OnceLock<Option<Mutex<ZipArchive<BufReader<File>>>>>,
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
        let open = || ZipArchive::new(BufReader::new(File::open(&self.path).ok()?)).ok().map(Mutex::new);
        let mut bytes = Vec::new();
        self.archive.get_or_init(open).as_ref()?.lock().by_name(file).ok()?.read_to_end(&mut bytes).ok()?;
        Some(bytes)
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

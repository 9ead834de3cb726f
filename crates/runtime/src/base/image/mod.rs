//! Reads the JDK's `lib/modules`, a jimage file: a perfect hash table over resource names, then the resources.
//!
//! Classes are read rather than used in place. The kernel maps sixteen pages for each that is touched, which would make
//! several times their size resident.

mod compression;

use memmap2::Mmap;
use std::fs::File;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

const MAGIC: u32 = 0xCAFE_DADA;
const VERSION: u32 = 1 << 16;
const HEADER_SIZE: usize = 28;
const HASH_MULTIPLIER: u32 = 0x0100_0193;

/// The attributes of a resource, by their kind.
type Location = [u64; 8];
const MODULE: usize = 1;
const PARENT: usize = 2;
const BASE: usize = 3;
const EXTENSION: usize = 4;
const OFFSET: usize = 5;
const COMPRESSED_SIZE: usize = 6;
const SIZE: usize = 7;

pub struct Image {
    file: File,
    map: Mmap,
    table_length: usize,
    locations: usize,
    strings: usize,
    resources: usize,
}

impl Image {
    pub fn open(path: &Path) -> Result<Image, String> {
        let refuse = |cause: &dyn std::fmt::Display| format!("Cannot use {}: {cause}", path.display());
        let file = File::open(path).map_err(|error| refuse(&error))?;
        // SAFETY: an installed JDK is replaced by renaming, not rewritten in place.
        let map = unsafe { Mmap::map(&file) }
            .map_err(|error| refuse(&format!("{error}{}", davit_heap::memory::LIMITS.note())))?;
        let mut image = Image { file, map, table_length: 0, locations: 0, strings: 0, resources: 0 };
        let header: Option<Vec<_>> = (0..HEADER_SIZE / 4).map(|index| image.word(4 * index)).collect();
        let Some(&[MAGIC, VERSION, _, _, table_length @ (1..), locations_size, strings_size]) = header.as_deref()
        else {
            return Err(refuse(&"it is not a jimage file of version 1.0"));
        };
        image.table_length = table_length as usize;
        image.locations = HEADER_SIZE + 8 * image.table_length;
        image.strings = image.locations + locations_size as usize;
        image.resources = image.strings + strings_size as usize;
        match image.class(b"java.base", b"java/lang/Object") {
            Some(_) => Ok(image),
            None => Err(refuse(&"it is damaged, has no java.base, or is compressed in an unknown way")),
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    /// The same only while this is the same, unchanged file. A copy has another.
    pub fn stamp(&self) -> Option<[i64; 3]> {
        // Whole seconds are the mark of a packed file system, whose builder has chosen the times.
        let file = self.file.metadata().ok().filter(|file| file.ctime_nsec() != 0)?;
        Some([file.ino() as i64, file.ctime(), file.ctime_nsec()])
    }

    /// The class file of `name`, such as `java/lang/Object`.
    pub fn class(&self, module: &[u8], name: &[u8]) -> Option<Box<[u8]>> {
        let location = self.locate(module, name)?;
        let read = |size: u64| self.read(self.resources + location[OFFSET] as usize, size as usize);
        match location[COMPRESSED_SIZE] {
            0 => read(location[SIZE]),
            size => compression::expand(read(size)?.into(), |offset| self.string(offset)).map(Into::into),
        }
    }

    /// What `bytes` has at these addresses, if it has them.
    pub fn copy_of(&self, address: usize, length: usize) -> Option<Box<[u8]>> {
        self.read(address.checked_sub(self.map.as_ptr() as usize)?, length)
    }

    /// The module and name of every class.
    pub fn classes(&self) -> impl Iterator<Item = (&[u8], Vec<u8>)> {
        let locations = (0..self.table_length).filter_map(|index| self.location(index));
        let classes = locations.filter(|location| self.string(location[EXTENSION]) == b"class");
        classes.filter(|location| location[PARENT] != 0).map(|location| {
            (self.string(location[MODULE]), [self.string(location[PARENT]), self.string(location[BASE])].join(&b'/'))
        })
    }

    fn read(&self, offset: usize, length: usize) -> Option<Box<[u8]>> {
        let mut bytes = vec![0; self.map.get(offset..)?.get(..length)?.len()];
        self.file.read_exact_at(&mut bytes, offset as u64).ok().map(|()| bytes.into())
    }

    fn is_string(&self, offset: u64, text: &[u8]) -> bool {
        let mut found = smallvec::SmallVec::<[u8; 128]>::from_elem(0, text.len() + 1);
        self.file.read_exact_at(&mut found, self.strings as u64 + offset).is_ok()
            && found.strip_suffix(b"\0") == Some(text)
    }

    fn locate(&self, module: &[u8], name: &[u8]) -> Option<Location> {
        let slot = |seed: u32| {
            let path = [b"/", module, b"/", name, b".class"];
            let hash = path
                .iter()
                .copied()
                .flatten()
                .fold(seed, |hash, &byte| hash.wrapping_mul(HASH_MULTIPLIER) ^ u32::from(byte));
            (hash & i32::MAX as u32) as usize % self.table_length
        };
        let location = self.location(match self.word(HEADER_SIZE + 4 * slot(HASH_MULTIPLIER))? as i32 {
            0 => return None,
            index @ ..0 => !index as usize,
            seed => slot(seed as u32),
        })?;
        // A name that is not in the table leads to some other resource.
        let slash = name.iter().rposition(|&byte| byte == b'/');
        let (parent, base) = slash.map_or((&[][..], name), |slash| (&name[..slash], &name[slash + 1..]));
        let is_same = self.is_string(location[BASE], base) && self.is_string(location[PARENT], parent);
        (is_same && [MODULE, EXTENSION].map(|part| self.string(location[part])) == [module, b"class"])
            .then_some(location)
    }

    fn location(&self, index: usize) -> Option<Location> {
        let offset = self.word(HEADER_SIZE + 4 * (self.table_length + index))?;
        // Each attribute takes at most nine bytes, and the strings follow the last location.
        let mut buffer = [0; 9 * 8];
        self.file.read_exact_at(&mut buffer, self.locations as u64 + u64::from(offset)).ok()?;
        let (mut bytes, mut location) = (&buffer[..], Location::default());
        while let [tag @ (8..), rest @ ..] = bytes {
            let value;
            (value, bytes) = rest.split_at_checked(usize::from(tag & 7) + 1)?;
            *location.get_mut(usize::from(tag >> 3))? = value.iter().fold(0, |all, &byte| all << 8 | u64::from(byte));
        }
        Some(location)
    }

    fn string(&self, offset: u64) -> &[u8] {
        let bytes = self.map.get(self.strings + offset as usize..).unwrap_or_default();
        std::ffi::CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_bytes()
    }

    fn word(&self, offset: usize) -> Option<u32> {
        Some(u32::from_ne_bytes(*self.map.get(offset..)?.first_chunk()?))
    }
}

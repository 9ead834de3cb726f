//! One file of the cache, which is never changed once it has its name.
//!
//! ```text
//! | entries | index | the index's length | its checksum |
//! ```
//!
//! The index has each entry's checksum, and its own is seeded with the file's key. So a file that is damaged, or that
//! another build wrote, yields nothing.

use crate::folder::{DRAFT_SUFFIX, Folder};
use davit_abi::compiled::{Request, Tier};
use serde::{Deserialize, Serialize};
use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::FileExt;
use tempfile::NamedTempFile;
use twox_hash::XxHash3_64;

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Kind {
    Code(Request),
    Profile,
    /// A verification, the boot layer or a part of a volume.
    Note,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Row {
    /// Identifies a method by name, or a note. An entry's own contents say whether it suits.
    #[serde(with = "postcard::fixint::le")]
    pub key: u64,
    pub kind: Kind,
    /// How many facts the code rests on. Of two versions, the one with more knew the program better.
    pub facts: u32,
    offset: u64,
    length: u32,
    #[serde(with = "postcard::fixint::le")]
    checksum: u64,
}

pub struct Entries {
    file: File,
    /// Sorted by key in a finished file, and in the order written in a spool.
    pub rows: Vec<Row>,
    /// In a finished file: where the rows start whose keys have each value in their top bits, and where the last end.
    buckets: Vec<u32>,
    /// A bit for the low bits of each key that has code. Every method that runs asks, and the rows are seldom in cache.
    coded: Vec<u64>,
    end: u64,
}

const BUCKET_BITS: u32 = 10;
const CODED_WORDS: usize = 1 << 10;

fn bucket_of(key: u64) -> usize {
    (key >> (u64::BITS - BUCKET_BITS)) as usize
}

impl Entries {
    pub fn open(folder: &Folder, key: u128) -> Option<Entries> {
        let file = folder.open(key)?;
        let trailer_start = file.metadata().ok()?.len().checked_sub(16)?;
        let word = |offset| Some(u64::from_le_bytes(read_at(&file, offset, 8)?.try_into().ok()?));
        let (length, checksum) = (word(trailer_start)?, word(trailer_start + 8)?);
        let end = trailer_start.checked_sub(length)?;
        let index = read_at(&file, end, length as usize)
            .filter(|index| XxHash3_64::oneshot_with_seed(key as u64, index) == checksum)?;
        let (rows, mut buckets): (Vec<Row>, _) = (postcard::from_bytes(&index).ok()?, Vec::new());
        (0..)
            .zip(&rows)
            .for_each(|(position, row)| buckets.resize(buckets.len().max(bucket_of(row.key) + 1), position));
        buckets.resize((1 << BUCKET_BITS) + 1, rows.len() as u32);
        let mut coded = vec![0; CODED_WORDS];
        for row in rows.iter().filter(|row| row.request().is_some()) {
            coded[row.key as usize / 64 % CODED_WORDS] |= 1 << (row.key % 64);
        }
        Some(Entries { rows, buckets, coded, file, end })
    }

    /// A file without a name, which holds this run's entries so that memory need not.
    pub fn spool(folder: &Folder) -> io::Result<Entries> {
        let (rows, buckets, coded, end) = Default::default();
        Ok(Entries { file: tempfile::tempfile_in(folder.create()?)?, rows, buckets, coded, end })
    }

    pub fn append(&mut self, key: u64, kind: Kind, facts: usize, bytes: &[u8]) -> io::Result<()> {
        self.file.write_all_at(bytes, self.end)?;
        self.rows.push(Row { offset: self.end, facts: facts as u32, ..Row::new(key, kind, bytes) });
        self.end += bytes.len() as u64;
        Ok(())
    }

    pub fn size(&self) -> u64 {
        self.end
    }

    /// Of a finished file, as is the next.
    pub fn has_code(&self, key: u64) -> bool {
        self.coded[key as usize / 64 % CODED_WORDS] >> (key % 64) & 1 != 0
            && self.of(key).iter().any(|row| row.request().is_some())
    }

    pub fn of(&self, key: u64) -> &[Row] {
        let bucket = &self.rows[self.buckets[bucket_of(key)] as usize..self.buckets[bucket_of(key) + 1] as usize];
        let rest = &bucket[bucket.partition_point(|row| row.key < key)..];
        &rest[..rest.iter().take_while(|row| row.key == key).count()]
    }

    pub fn profile_row(&self, key: u64) -> Option<&Row> {
        self.of(key).iter().find(|row| row.kind == Kind::Profile)
    }

    /// `None` when the entry is damaged.
    pub fn read(&self, row: &Row) -> Option<Vec<u8>> {
        self.read_unchecked(row).filter(|bytes| checksum(bytes) == row.checksum)
    }

    /// As `read`, into a buffer of the entry's length.
    pub fn read_into(&self, row: &Row, buffer: &mut [u8]) -> bool {
        self.file.read_exact_at(buffer, row.offset).is_ok() && checksum(buffer) == row.checksum
    }

    pub fn read_unchecked(&self, row: &Row) -> Option<Vec<u8>> {
        read_at(&self.file, row.offset, row.length as usize)
    }
}

impl Row {
    pub fn new(key: u64, kind: Kind, bytes: &[u8]) -> Row {
        Row { key, kind, facts: 0, offset: 0, length: bytes.len() as u32, checksum: checksum(bytes) }
    }

    pub fn request(&self) -> Option<Request> {
        if let Kind::Code(request) = self.kind { Some(request) } else { None }
    }

    /// Sorts the best version of a method first.
    pub fn rank(&self) -> Reverse<(Option<Tier>, u32)> {
        Reverse((self.request().map(|request| request.tier), self.facts))
    }

    pub fn length(&self) -> u64 {
        self.length.into()
    }

    /// The same for the same contents, wherever they are.
    pub fn identity(&self) -> u64 {
        self.checksum
    }
}

pub fn checksum(entry: &[u8]) -> u64 {
    XxHash3_64::oneshot(entry)
}

fn read_at(file: &File, offset: u64, length: usize) -> Option<Vec<u8>> {
    let mut bytes = vec![0; length];
    file.read_exact_at(&mut bytes, offset).ok().map(|()| bytes)
}

/// A file that is being written.
pub struct Draft {
    out: BufWriter<NamedTempFile>,
    rows: Vec<Row>,
    pub size: u64,
}

impl Draft {
    pub fn new(folder: &Folder) -> io::Result<Draft> {
        let file = tempfile::Builder::new().suffix(DRAFT_SUFFIX).tempfile_in(folder.create()?)?;
        Ok(Draft { out: BufWriter::with_capacity(1 << 16, file), rows: Vec::new(), size: 0 })
    }

    pub fn append(&mut self, row: Row, bytes: &[u8]) -> io::Result<()> {
        self.rows.push(Row { offset: self.size, ..row });
        self.size += row.length();
        self.out.write_all(bytes)
    }

    /// Replaces the file with this key, all at once. Gives the size of the entries.
    pub fn finish(mut self, folder: &Folder, key: u128) -> io::Result<u64> {
        self.rows.sort_by_key(|row| row.key);
        let index = postcard::to_stdvec(&self.rows).map_err(io::Error::other)?;
        let trailer = [index.len() as u64, XxHash3_64::oneshot_with_seed(key as u64, &index)].map(u64::to_le_bytes);
        self.out.write_all(&[&index, trailer.as_flattened()].concat())?;
        // There is no sync: after a power cut the checksums fail, and the file is written again.
        self.out.into_inner()?.persist(folder.path_of(key))?;
        Ok(self.size)
    }
}

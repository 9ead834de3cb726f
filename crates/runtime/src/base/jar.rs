//! Reads class files from a jar, on any number of threads at once.

use super::prebuilt::Deflated;
use flate2::{Crc, Decompress, FlushDecompress, Status};
use rawzip::{CompressionMethod, FileReader, ReaderAt, ZipArchive, ZipLocator};
use std::fs::File;

/// The longest header that a directory can have.
const BUFFER_SIZE: usize = 46 + 3 * u16::MAX as usize;
/// Starts the header before an entry, which ends with the lengths of the name and the extra fields that follow it.
const HEADER_SIGNATURE: &[u8] = b"PK\x03\x04";
const USUAL_HEADER: usize = 256;
const DIRECTORY_SIGNATURE: &[u8] = b"PK\x01\x02";

/// Its file is never closed.
pub(crate) struct Jar(ZipArchive<&'static FileReader>);

#[derive(Clone, Copy)]
pub(crate) struct Entry {
    header: u64,
    stored_length: u32,
    length: u32,
    checksum: u32,
    pub is_deflated: bool,
}

impl Jar {
    /// `None` also if it has no entries.
    pub fn open(file: File) -> Option<Jar> {
        let length = file.metadata().map_or(0, |metadata| metadata.len());
        let reader = &*Box::leak(Box::new(FileReader::from(file)));
        // A comment may look like the record that ends the file.
        let mut end = length;
        while length - end < BUFFER_SIZE as u64 {
            end = match ZipLocator::new().locate_in_reader(reader, &mut [0; 1024], end).map(Jar) {
                Ok(jar) if jar.has_directory(DIRECTORY_SIGNATURE) => return Some(jar),
                Ok(jar) => jar.0.eocd_offset(),
                Err((_, error)) => error.eocd_offset()?,
            };
        }
        None
    }

    /// Whether the directory starts with these bytes.
    pub fn has_directory(&self, directory: &[u8]) -> bool {
        let mut own = vec![0; directory.len()];
        self.0.get_ref().read_exact_at(&mut own, self.0.directory_offset()).is_ok() && own == directory
    }

    /// Gives how many entries there are, or `None` if the directory is damaged.
    pub fn for_each_entry(&self, mut visit: impl FnMut(&[u8], Entry)) -> Option<usize> {
        let size = self.0.end_offset().saturating_sub(self.0.directory_offset());
        let (mut buffer, mut count) = (vec![0; BUFFER_SIZE.min(size as usize)], 0);
        let mut entries = self.0.entries(&mut buffer);
        while let Some(header) = entries.next_entry().ok()? {
            let narrow = |length: u64| length.try_into().unwrap_or(u32::MAX);
            let entry = Entry {
                header: header.local_header_offset(),
                stored_length: narrow(header.compressed_size_hint()),
                length: narrow(header.uncompressed_size_hint()),
                checksum: header.crc32(),
                is_deflated: header.compression_method() == CompressionMethod::DEFLATE,
            };
            visit(header.file_path().as_ref(), entry);
            count += 1;
        }
        Some(count)
    }

    /// The entry's bytes as the jar has them. They mostly come with their header, in one system call.
    pub fn read_stored(&self, entry: &Entry) -> Option<Vec<u8>> {
        let length = Some(entry.stored_length as usize).filter(|&length| length as u64 <= self.0.end_offset())?;
        let (file, mut bytes) = (self.0.get_ref(), vec![0; USUAL_HEADER + length]);
        let read = file.read_at(&mut bytes, entry.header).ok()?;
        let header = bytes[..read].strip_prefix(HEADER_SIGNATURE)?.first_chunk::<26>()?;
        let [.., name, extra] = *header.as_chunks().0 else { return None };
        let start = HEADER_SIGNATURE.len()
            + header.len()
            + [name, extra].map(u16::from_le_bytes).map(usize::from).iter().sum::<usize>();
        if start + length <= read {
            bytes.copy_within(start..start + length, 0);
        } else {
            file.read_exact_at(&mut bytes[..length], entry.header + start as u64).ok()?;
        }
        bytes.truncate(length);
        Some(bytes)
    }
}

impl Entry {
    pub fn size(&self) -> u64 {
        self.length.max(self.stored_length).into()
    }

    /// The file that `read_stored` has given the bytes of.
    pub fn unpack(&self, stored: Vec<u8>) -> Option<(Vec<u8>, Option<Deflated>)> {
        if !self.is_deflated {
            return Some((stored, None));
        }
        // Deflating shrinks nothing by more than this factor.
        let mut file = vec![0; (self.length as usize).min(1032 * stored.len())];
        let mut inflater = Decompress::new(false);
        let status = inflater.decompress(&stored, &mut file, FlushDecompress::Finish).ok()?;
        file.truncate(inflater.total_out() as usize);
        let deflated = Deflated { hash: Deflated::hash_of(&stored), length: inflater.total_in() as u32 };
        (status == Status::StreamEnd).then_some((file, Some(deflated)))
    }

    /// Whether the file has the length and checksum that the directory says.
    pub fn describes(&self, file: &[u8]) -> bool {
        let mut checksum = Crc::new();
        checksum.update(file);
        file.len() == self.length as usize && checksum.sum() == self.checksum
    }
}

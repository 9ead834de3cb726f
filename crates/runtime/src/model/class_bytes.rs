//! The bytes that a class was made from.

use crate::base::prebuilt::{Deflated, lasting};
use sha2::{Digest, Sha256};
use std::sync::OnceLock;

/// A class file, and where it came from.
#[derive(Default)]
pub struct ClassBytes {
    bytes: Box<[u8]>,
    /// It is the JDK's own, and so is trusted.
    pub is_from_image: bool,
    /// The VM wrote it for a call site. Its static method is what the site calls, and reflection does not show that.
    pub is_generated: bool,
    /// The VM has changed the file that it was given.
    pub(crate) is_adapted: bool,
    /// The file as it was before the transformers that can run again, if those have changed it.
    pub(crate) untransformed: Option<Box<[u8]>>,
    pub deflated: Option<Deflated>,
    content: OnceLock<u128>,
    fingerprint: OnceLock<u128>,
}

impl From<Vec<u8>> for ClassBytes {
    fn from(bytes: Vec<u8>) -> ClassBytes {
        ClassBytes { bytes: bytes.into(), ..ClassBytes::default() }
    }
}

impl std::ops::Deref for ClassBytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl ClassBytes {
    pub fn from_image(bytes: Box<[u8]>) -> ClassBytes {
        ClassBytes { bytes, is_from_image: true, ..ClassBytes::default() }
    }

    /// `content` is given if it is known.
    pub(crate) fn inflated(bytes: Vec<u8>, content: Option<u128>, deflated: Option<Deflated>) -> ClassBytes {
        ClassBytes { content: content.map_or_else(OnceLock::new, OnceLock::from), deflated, ..bytes.into() }
    }

    /// For a change that the VM makes, which is trusted as much as the file.
    pub fn replaced_by(&self, bytes: Vec<u8>) -> ClassBytes {
        ClassBytes { is_from_image: self.is_from_image, is_adapted: true, ..bytes.into() }
    }

    pub(crate) fn generated(bytes: Vec<u8>) -> ClassBytes {
        ClassBytes { is_generated: true, ..bytes.into() }
    }

    /// A copy for a class image. It has the hashes only if they are no secret.
    pub(crate) fn prebuilt(&self) -> ClassBytes {
        let content = if self.is_from_image { self.content().into() } else { OnceLock::new() };
        let (is_from_image, is_generated) = (self.is_from_image, self.is_generated);
        ClassBytes { bytes: lasting(|| self.bytes.clone()), is_from_image, is_generated, content, ..Default::default() }
    }

    /// Takes the hashes that equal bytes have.
    pub(crate) fn learn_from(&mut self, equal: &ClassBytes) {
        (self.content, self.fingerprint) = (equal.content.clone(), equal.fingerprint.clone());
        self.deflated = equal.deflated;
    }

    /// A hash of the bytes. It is the key to what the cache keeps of them, so it is never stored itself.
    pub fn content(&self) -> u128 {
        *self.content.get_or_init(|| twox_hash::XxHash3_128::oneshot(self))
    }

    /// Identifies the bytes as `content` does, and does not give that away.
    pub fn fingerprint(&self) -> u128 {
        let conceal = || twox_hash::XxHash3_128::oneshot(&Sha256::digest(self.content().to_be_bytes()));
        if self.is_from_image { self.content() } else { *self.fingerprint.get_or_init(conceal) }
    }

    /// What retransformation starts from.
    pub fn untransformed(&self) -> &[u8] {
        self.untransformed.as_deref().unwrap_or(self)
    }
}

//! Finds a record's class file by the bytes that a jar has for it.

use davit_archive::Seal;
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// What a class file has been inflated from.
#[derive(Clone, Copy)]
pub struct Deflated {
    /// Of all that the inflater was given. It is a key, and is never stored.
    pub hash: [u8; 16],
    /// How much of that it read.
    pub length: u32,
}

impl Deflated {
    pub fn hash_of(input: &[u8]) -> [u8; 16] {
        twox_hash::XxHash3_128::oneshot(input).to_le_bytes()
    }
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Inflation {
    /// The seal's.
    #[serde(with = "postcard::fixint::le")]
    pub name: u64,
    #[serde(with = "postcard::fixint::le")]
    nonce: u64,
    /// The file's `content`, which opens the record.
    sealed: [u8; 16],
    /// The record's key.
    #[serde(with = "postcard::fixint::le")]
    pub record: u64,
    pub addresses: Range<u32>,
    pub deflated_length: u32,
}

/// Not by the hash itself, which seals a verification, since a program may try to inflate bytes that are a class file.
pub(super) fn seal_for(hash: [u8; 16]) -> Seal {
    Seal::new(!u128::from_le_bytes(hash))
}

impl Inflation {
    /// `file` is the record's copy.
    pub fn new(deflated: Deflated, content: u128, record: u64, file: &[u8]) -> Inflation {
        let (seal, mut sealed, start) = (seal_for(deflated.hash), content.to_le_bytes(), file.as_ptr() as u32);
        let (nonce, addresses) = (seal.close_in_place(&mut sealed), start..start + file.len() as u32);
        Inflation { name: seal.name, nonce, sealed, record, addresses, deflated_length: deflated.length }
    }

    pub(super) fn content(&self, seal: &Seal) -> Option<u128> {
        let mut content = self.sealed;
        seal.open_in_place(self.nonce, &mut content).then_some(u128::from_le_bytes(content))
    }
}

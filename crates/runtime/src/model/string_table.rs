//! Where the interned strings are kept.

use davit_abi::ObjRef;
use hashbrown::HashTable;

/// No part takes long to grow, or to purge.
pub(crate) const STRING_TABLE_PARTS: usize = 64;

#[derive(Clone, Copy)]
#[repr(Rust, packed(4))]
pub(crate) struct Interned {
    pub(crate) hash: u32,
    pub(crate) string: ObjRef,
}

impl Interned {
    /// The table takes its tag from the top bits, and its place from the bottom ones.
    pub(crate) fn spread(hash: u32) -> u64 {
        u64::from(hash.rotate_left(13)) << 32 | u64::from(hash)
    }

    pub(crate) fn part(hash: u32) -> usize {
        (hash >> (u32::BITS - STRING_TABLE_PARTS.ilog2())) as usize
    }

    pub(crate) fn insert(self, table: &mut HashTable<Interned>) {
        table.insert_unique(Interned::spread(self.hash), self, |entry| Interned::spread(entry.hash));
    }
}

/// The interned strings, held weakly. Those that may move in any pause are kept apart, so that it visits only those.
pub(crate) struct StringTable {
    pub(crate) recent: HashTable<Interned>,
    pub(crate) resting: [HashTable<Interned>; STRING_TABLE_PARTS],
}

impl Default for StringTable {
    fn default() -> StringTable {
        StringTable { recent: HashTable::new(), resting: [const { HashTable::new() }; _] }
    }
}

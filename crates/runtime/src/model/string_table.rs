//! Where the interned strings are kept.

use davit_abi::ObjRef;
use davit_abi::barrier::{self, Encoded};
use hashbrown::HashTable;

#[derive(Clone, Copy)]
pub(crate) struct Interned {
    pub(crate) hash: u32,
    pub(crate) string: Encoded,
}

impl Interned {
    /// The table takes its tag from the top bits.
    pub(crate) fn spread(hash: u32) -> u64 {
        u64::from(hash) << 32 | u64::from(hash)
    }

    pub(crate) fn object(self) -> ObjRef {
        // SAFETY: `strings::sweep` keeps entries up to date.
        unsafe { ObjRef::at(barrier::decode(self.string)) }
    }

    pub(crate) fn insert(self, table: &mut HashTable<Interned>) {
        table.insert_unique(Interned::spread(self.hash), self, |entry| Interned::spread(entry.hash));
    }
}

/// The interned strings, held weakly. Young ones are kept apart, so that a minor collection visits only those.
#[derive(Default)]
pub(crate) struct StringTable {
    pub(crate) young: HashTable<Interned>,
    pub(crate) old: HashTable<Interned>,
}

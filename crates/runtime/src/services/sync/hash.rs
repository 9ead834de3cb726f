//! Identity hashes, in the modes of `-XX:hashCode`.

use super::monitor::Locking;
use crate::base::{protocol, stats};
use crate::model::{Handle, Thread, vm};
use davit_abi::{Header, ObjRef};
use std::sync::atomic::Ordering::Relaxed;

/// Spreads consecutive numbers over all 64 bits.
fn scramble(number: u64) -> u64 {
    let mixed = number.wrapping_mul(0x9E37_79B9_7F4A_7C15);
    (mixed ^ mixed >> 29).wrapping_mul(0xBF58_476D_1CE4_E5B9).rotate_left(32)
}

impl Thread {
    /// Revoking a bias may let objects move.
    #[inline]
    pub fn identity_hash(&self, object: Handle) -> i32 {
        let existing = object.raw().header().hash();
        existing.unwrap_or_else(|| protocol::hash(&Locking::new(object), || self.fresh_hash(object.raw())))
    }

    /// Gives an object the hash that it had in another run, unless it has a different one.
    pub(crate) fn adopt_hash(&self, object: Handle, hash: u32) -> bool {
        protocol::hash(&Locking::new(object), || hash) as u32 == hash
    }

    /// Makes the hashes that follow independent of how many there have been.
    pub fn restart_hashes(&self) {
        self.hash_state.set(scramble(u64::MAX));
    }

    fn fresh_hash(&self, object: ObjRef) -> u32 {
        let address = object.address() as u64;
        let bits = match vm().config.hash_mode {
            0 => scramble(vm().tables.hash_sequence.fetch_add(1, Relaxed)),
            1 => address >> 3 ^ address >> 8 ^ scramble(stats::MINOR_COLLECTIONS.get() + stats::FULL_COLLECTIONS.get()),
            2 => 1,
            3 => vm().tables.hash_sequence.fetch_add(1, Relaxed),
            4 => address,
            _ => {
                // Seeded by the order in which threads first hash, so that runs repeat.
                let seed = Some(self.hash_state.get()).filter(|&state| state != 0);
                let mut state = seed.unwrap_or_else(|| scramble(vm().tables.hash_sequence.fetch_add(1, Relaxed)));
                state ^= state << 13;
                state ^= state >> 7;
                state ^= state << 17;
                self.hash_state.set(state);
                state >> 32
            }
        };
        (bits as u32 & Header::HASH_MASK).max(1)
    }
}

//! GCM's hash, on a key and a state as the JDK's provider lays them out.

use ghash::GHash;
use ghash::universal_hash::{KeyInit, UniversalHash};

/// The state after these blocks. It and the key have their high half first.
pub fn hash(state: [u64; 2], key: [u64; 2], blocks: &[[u8; 16]]) -> [u64; 2] {
    let join = |[high, low]: [u64; 2]| u128::from(high) << 64 | u128::from(low);
    let Some((first, rest)) = blocks.split_first() else { return state };
    let mut hash = GHash::new(&join(key).to_be_bytes().into());
    // The hash starts from zero, and adds each block to its state.
    hash.update_padded(&(u128::from_be_bytes(*first) ^ join(state)).to_be_bytes());
    hash.update_padded(rest.as_flattened());
    let result = u128::from_be_bytes(hash.finalize().into());
    [(result >> 64) as u64, result as u64]
}

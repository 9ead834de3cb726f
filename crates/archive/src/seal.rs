//! Encrypts an entry with a key that comes from the bytes that it was made from.
//!
//! A class may never have been in a file: a program can generate or decrypt it. What the cache keeps of a class is
//! therefore of use to whoever has that class again, and tells nobody else anything.

use aes::cipher::{KeyIvInit, StreamCipher};
use sha2::{Digest, Sha256};
use twox_hash::XxHash3_64;

pub struct Seal {
    cipher_key: [u8; 16],
    /// Names the entry in public.
    pub name: u64,
    seed: u64,
}

impl Seal {
    /// `secret` is a hash of those bytes, and is stored nowhere.
    pub fn new(secret: u128) -> Seal {
        let digest = Sha256::new_with_prefix("seal").chain_update(secret.to_le_bytes()).finalize();
        let word = |index: usize| u64::from_le_bytes(std::array::from_fn(|byte| digest[8 * index + byte]));
        Seal { cipher_key: std::array::from_fn(|byte| digest[byte]), name: word(2), seed: word(3) }
    }

    /// The nonce follows the contents.
    pub fn close(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        let nonce = self.close_in_place(&mut bytes);
        bytes.extend(nonce.to_le_bytes());
        bytes
    }

    pub fn open(&self, mut bytes: Vec<u8>) -> Option<Vec<u8>> {
        let nonce = u64::from_le_bytes(*bytes.last_chunk()?);
        bytes.truncate(bytes.len() - size_of::<u64>());
        self.open_in_place(nonce, &mut bytes).then_some(bytes)
    }

    /// Gives the nonce. It is a hash of the contents, so equal entries stay equal, and it shows a wrong key.
    pub fn close_in_place(&self, bytes: &mut [u8]) -> u64 {
        let nonce = XxHash3_64::oneshot_with_seed(self.seed, bytes);
        self.apply(nonce, bytes);
        nonce
    }

    #[must_use]
    pub fn open_in_place(&self, nonce: u64, bytes: &mut [u8]) -> bool {
        self.apply(nonce, bytes);
        XxHash3_64::oneshot_with_seed(self.seed, bytes) == nonce
    }

    fn apply(&self, nonce: u64, bytes: &mut [u8]) {
        let start = u128::from(nonce).to_le_bytes();
        ctr::Ctr64BE::<aes::Aes128Enc>::new(&self.cipher_key.into(), &start.into()).apply_keystream(bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::Seal;

    #[test]
    fn only_the_same_secret_opens_an_entry() {
        let [first, second] = [b"the first text", b"the first test"].map(|text| Seal::new(7).close(text.to_vec()));
        assert!(!first.starts_with(b"the") && first[..8] != second[..8]);
        assert_eq!(Seal::new(8).open(first.clone()), None);
        assert_eq!(Seal::new(7).open(first).as_deref(), Some(&b"the first text"[..]));
    }
}

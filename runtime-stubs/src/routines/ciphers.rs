//! The provider's AES and its modes, GCM's hash, and ChaCha20.

use super::objects::{Array, Field, Object};
use super::typed::{Routine, writing};
use crate::arch::aes::{self, Block, Blocks, Mode};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use inout::InOutBuf;

type Bytes = Array<u8>;

const BLOCK: usize = 16;

pub static AES: &[Routine] = &[
    writing("implEncryptBlock([BI[BI)V", one_block::<false>),
    writing("implDecryptBlock([BI[BI)V", one_block::<true>),
];
pub static CODE_BOOK: &[Routine] =
    &[writing("implECBEncrypt([BII[BI)I", code_book::<false>), writing("implECBDecrypt([BII[BI)I", code_book::<true>)];
pub static CHAINING: &[Routine] =
    &[writing("implEncrypt([BII[BI)I", chaining::<false>), writing("implDecrypt([BII[BI)I", chaining::<true>)];
pub static COUNTER: &[Routine] = &[writing("implCrypt([BII[BI)I", counter_mode)];
pub static GALOIS: &[Routine] = &[writing("processBlocks([BII[J[J)V", galois_hash)];
pub static CHACHA: &[Routine] = &[writing("implChaCha20Block([I[B)I", chacha_blocks)];

static ROUND_KEYS: Field<Array<u32>> = Field::new("K", "[I");

fn plain_mode<'a, const DECRYPTS: bool>() -> Mode<'a> {
    if DECRYPTS { Mode::Decrypt } else { Mode::Encrypt }
}

fn one_block<const DECRYPTS: bool>(this: Object, input: Bytes, from: i32, output: Bytes, to: i32) -> Option<()> {
    // A copy, because the two may overlap.
    let mut block: [Block; 1] = [input.span(from, BLOCK as i32)?.read().try_into().ok()?];
    let output = output.span(to, BLOCK as i32)?;
    aes::run(this.array(&ROUND_KEYS).all()?.read(), plain_mode::<DECRYPTS>(), block.as_mut_slice().into())?;
    output.write().copy_from_slice(&block[0]);
    Some(())
}

/// `None` if the mode is over another cipher.
fn round_keys<'a>(mode: Object) -> Option<&'a [u32]> {
    static CIPHER: Field<Object> = Field::new("embeddedCipher", "Lcom/sun/crypto/provider/SymmetricCipher;");
    let cipher = mode.object(&CIPHER);
    cipher.class().filter(|class| &*class.name == b"com/sun/crypto/provider/AESCrypt")?;
    Some(cipher.array(&ROUND_KEYS).all()?.read())
}

fn buffer<'a>(input: Bytes, from: i32, count: i32, output: Bytes, to: i32) -> Option<InOutBuf<'a, 'a, u8>> {
    match input.span(from, count)?.into_same_or(output.span(to, count)?)? {
        (Some(input), output) => InOutBuf::new(input, output).ok(),
        (None, both) => Some(both.into()),
    }
}

/// The whole blocks, and the bytes after them.
fn split<'a>(buffer: InOutBuf<'a, 'a, u8>) -> (Blocks<'a>, InOutBuf<'a, 'a, u8>) {
    let count = buffer.len() / BLOCK;
    let (whole, rest) = buffer.split_at(count * BLOCK);
    let (input, output) = whole.into_raw();
    // SAFETY: the same bytes, which `whole` had to itself, in groups of sixteen.
    (unsafe { InOutBuf::from_raw(input.cast(), output.cast(), count) }, rest)
}

fn whole_blocks<'a>(buffer: InOutBuf<'a, 'a, u8>) -> Option<Blocks<'a>> {
    let (blocks, rest) = split(buffer);
    rest.is_empty().then_some(blocks)
}

fn code_book<const DECRYPTS: bool>(
    this: Object,
    input: Bytes,
    from: i32,
    count: i32,
    output: Bytes,
    to: i32,
) -> Option<i32> {
    aes::run(round_keys(this)?, plain_mode::<DECRYPTS>(), whole_blocks(buffer(input, from, count, output, to)?)?)?;
    Some(count)
}

fn chaining<const DECRYPTS: bool>(
    this: Object,
    input: Bytes,
    from: i32,
    count: i32,
    output: Bytes,
    to: i32,
) -> Option<i32> {
    static PREVIOUS: Field<Bytes> = Field::new("r", "[B");
    let (keys, blocks) = (round_keys(this)?, whole_blocks(buffer(input, from, count, output, to)?)?);
    this.array(&PREVIOUS).update(|previous: &mut [u8; BLOCK]| {
        aes::run(keys, if DECRYPTS { Mode::DecryptChained(previous) } else { Mode::EncryptChained(previous) }, blocks)?;
        Some(count)
    })
}

fn counter_mode(this: Object, input: Bytes, from: i32, count: i32, output: Bytes, to: i32) -> Option<i32> {
    static COUNTER: Field<Bytes> = Field::new("counter", "[B");
    static PAD: Field<Bytes> = Field::new("encryptedCounter", "[B");
    static USED: Field<i32> = Field::new("used", "I");
    let (keys, buffer) = (round_keys(this)?, buffer(input, from, count, output, to)?);
    let used = usize::try_from(this.int(&USED)?).ok().filter(|&used| used <= BLOCK)?;
    let leftover = (BLOCK - used).min(buffer.len());
    let (mut head, rest) = buffer.split_at(leftover);
    let (blocks, mut tail) = split(rest);
    this.array(&COUNTER).update(|counter: &mut [u8; BLOCK]| {
        this.array(&PAD).update(|pad: &mut [u8; BLOCK]| {
            let old = *pad;
            aes::run(keys, Mode::Count(counter), blocks)?;
            if !tail.is_empty() {
                *pad = [0; BLOCK];
                aes::run(keys, Mode::Count(counter), std::slice::from_mut(pad).into())?;
            }
            head.xor_in2out(&old[used..used + leftover]);
            tail.xor_in2out(&pad[..tail.len()]);
            this.set_int(&USED, if tail.is_empty() { used + leftover } else { tail.len() } as i32);
            Some(count)
        })
    })
}

/// The state and the key have their high half first.
fn galois_hash(data: Bytes, start: i32, count: i32, state: Array<u64>, key: Array<u64>) -> Option<()> {
    let join = |halves: &[u64]| u128::from(halves[0]) << 64 | u128::from(halves[1]);
    let (first, rest) = data.span(start, count.checked_mul(BLOCK as i32)?)?.read().split_first_chunk()?;
    let mut hash = GHash::new(&join(key.span(0, 2)?.read()).to_be_bytes().into());
    state.update(|state: &mut [u64; 2]| {
        // The hash starts from zero, and adds each block to its state.
        hash.update_padded(&(u128::from_be_bytes(*first) ^ join(state)).to_be_bytes());
        hash.update_padded(rest);
        let result = u128::from_be_bytes(hash.finalize().into());
        *state = [(result >> 64) as u64, result as u64];
        Some(())
    })
}

/// Fills the output with key stream from the state's counter on, and gives how many bytes that is.
fn chacha_blocks(state: Array<[u8; 4]>, output: Bytes) -> Option<i32> {
    use chacha20::cipher::{Array as Chunk, KeyIvInit, StreamCipherCore};
    use chacha20::{ChaChaCore, R20, variants::Ietf};
    let (words, output) = state.span(0, 16)?.into(output.all()?)?;
    let (blocks, counter) = (Chunk::slice_as_chunks_mut(output).0, u32::from_le_bytes(words[12]));
    counter.checked_add(u32::try_from(blocks.len()).ok().filter(|&count| count > 0)?)?;
    let mut cipher =
        ChaChaCore::<R20, Ietf>::new_from_slices(words[4..12].as_flattened(), words[13..].as_flattened()).ok()?;
    cipher.set_block_pos(counter);
    cipher.write_keystream_blocks(blocks);
    Some(size_of_val(blocks) as i32)
}

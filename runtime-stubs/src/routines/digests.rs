//! The block functions of the provider's message digests.

use super::objects::{Array, Field, Object};
use super::typed::{Routine, writing};

type Bytes = Array<u8>;

const ONE_BLOCK: &str = "implCompress0([BI)V";

pub static ANY: &[Routine] = &[writing("implCompressMultiBlock0([BII)I", many_blocks)];
pub static MD5: &[Routine] =
    &[writing(ONE_BLOCK, |this: Object, bytes: Bytes, at: i32| md5(this, bytes.span(at, 64)?.read()))];
pub static SHA1: &[Routine] =
    &[writing(ONE_BLOCK, |this: Object, bytes: Bytes, at: i32| sha1(this, bytes.span(at, 64)?.read()))];
pub static SHA256: &[Routine] =
    &[writing(ONE_BLOCK, |this: Object, bytes: Bytes, at: i32| sha256(this, bytes.span(at, 64)?.read()))];
pub static SHA512: &[Routine] =
    &[writing(ONE_BLOCK, |this: Object, bytes: Bytes, at: i32| sha512(this, bytes.span(at, 128)?.read()))];
pub static SHA3: &[Routine] = &[
    writing(ONE_BLOCK, |this: Object, bytes: Bytes, at: i32| {
        sha3(this, bytes.span(at, this.int(&BLOCK_SIZE)?)?.read())
    }),
    writing("keccak([J)V", |state: Array<u64>| {
        state.update(|state| {
            keccak::Keccak::new().with_f1600(|permute| permute(state));
            Some(())
        })
    }),
];

static BLOCK_SIZE: Field<i32> = Field::new("blockSize", "I");

/// In bytes. The library's own loop takes more, a block at a time, and lets collections in between.
const MOST_AT_ONCE: i32 = 4 << 20;

/// Takes the blocks that start up to `last`, and gives where they end.
fn many_blocks(this: Object, bytes: Bytes, start: i32, last: i32) -> Option<i32> {
    let class = this.class().filter(|class| class.loader.is_boot())?;
    let family = class.name.strip_prefix(b"sun/security/provider/")?.split(|&byte| byte == b'$').next()?;
    let compress = match family {
        b"MD5" => md5,
        b"SHA" => sha1,
        b"SHA2" => sha256,
        b"SHA3" => sha3,
        b"SHA5" => sha512,
        _ => return None,
    };
    let (size, reach) =
        (this.int(&BLOCK_SIZE)?, last.checked_sub(start).filter(|reach| (0..MOST_AT_ONCE).contains(reach))?);
    let count = (reach.checked_div(size)? + 1) * size;
    compress(this, bytes.span(start, count)?.read()).map(|()| start + count)
}

macro_rules! block_functions {
    ($($name:ident: $word:ty, $descriptor:literal, $compress:path;)*) => {$(
        fn $name(this: Object, blocks: &[u8]) -> Option<()> {
            static STATE: Field<Array<$word>> = Field::new("state", $descriptor);
            $compress(this.array(&STATE).all()?.write().try_into().ok()?, blocks.as_chunks().0);
            Some(())
        }
    )*};
}

block_functions! {
    md5: u32, "[I", md5::block_api::compress;
    sha1: u32, "[I", sha1::block_api::compress;
    sha256: u32, "[I", sha2::block_api::compress256;
    sha512: u64, "[J", sha2::block_api::compress512;
}

fn sha3(this: Object, blocks: &[u8]) -> Option<()> {
    static STATE: Field<Array<u64>> = Field::new("state", "[J");
    let rate = usize::try_from(this.int(&BLOCK_SIZE)?).ok().filter(|&rate| rate > 0)?;
    this.array(&STATE).update(|state: &mut [u64; 25]| {
        keccak::Keccak::new().with_f1600(|permute| {
            for block in blocks.chunks(rate) {
                state.iter_mut().zip(block.as_chunks().0).for_each(|(lane, &bytes)| *lane ^= u64::from_le_bytes(bytes));
                permute(state);
            }
        });
        Some(())
    })
}

//! Rust functions that stand in for methods of the class library, in every tier.
//!
//! One takes the method's arguments, and neither throws nor reaches a safepoint. It gives `None`, having changed nothing,
//! for what it does not handle, such as a range that is out of bounds. The method's own code then runs.

mod arrays;
pub mod checksums;
mod ciphers;
mod digests;
mod encodings;
mod math;
mod mirrors;
mod objects;
mod poly1305;
mod typed;

pub use typed::Routine;

use davit_abi::query;
use davit_abi::stub::FIRST_ROUTINE;
use davit_classfile::access;
use davit_runtime::Method;

static CLASSES: &[(&str, &[Routine])] = &[
    ("com/sun/crypto/provider/AESCrypt", ciphers::AES),
    ("com/sun/crypto/provider/ChaCha20Cipher", ciphers::CHACHA),
    ("com/sun/crypto/provider/CipherBlockChaining", ciphers::CHAINING),
    ("com/sun/crypto/provider/CounterMode", ciphers::COUNTER),
    ("com/sun/crypto/provider/ElectronicCodeBook", ciphers::CODE_BOOK),
    ("com/sun/crypto/provider/GHASH", ciphers::GALOIS),
    ("com/sun/crypto/provider/Poly1305", poly1305::POLY1305),
    ("java/lang/Class", mirrors::CLASS),
    ("java/lang/Integer", math::INTEGER),
    ("java/lang/Long", math::LONG),
    ("java/lang/Math", math::MATH),
    ("java/lang/StrictMath", math::STRICT_MATH),
    ("java/lang/StringCoding", encodings::STRING_CODING),
    ("java/lang/StringLatin1", arrays::LATIN1),
    ("java/lang/StringUTF16", arrays::UTF16),
    ("java/util/Arrays", arrays::ARRAYS),
    ("java/util/Base64$Decoder", encodings::BASE64_DECODER),
    ("java/util/Base64$Encoder", encodings::BASE64_ENCODER),
    ("java/util/DualPivotQuicksort", arrays::SORTS),
    ("java/util/zip/Adler32", checksums::ADLER32),
    ("java/util/zip/CRC32", checksums::CRC32),
    ("java/util/zip/CRC32C", checksums::CRC32C),
    ("jdk/internal/reflect/Reflection", mirrors::REFLECTION),
    ("jdk/internal/util/ArraysSupport", arrays::SUPPORT),
    ("sun/nio/cs/ISO_8859_1$Encoder", encodings::LATIN1_ENCODER),
    ("sun/security/provider/DigestBase", digests::ANY),
    ("sun/security/provider/MD5", digests::MD5),
    ("sun/security/provider/SHA", digests::SHA1),
    ("sun/security/provider/SHA2", digests::SHA256),
    ("sun/security/provider/SHA3", digests::SHA3),
    ("sun/security/provider/SHA5", digests::SHA512),
];

/// In the order that `ThreadBlock::stubs` has them.
pub(crate) fn all() -> impl Iterator<Item = &'static Routine> {
    CLASSES.iter().flat_map(|(_, routines)| *routines)
}

/// For a method as the JDK ships it.
pub fn find(method: &Method) -> Option<(&'static Routine, query::Routine)> {
    let class = Some(method.holder()).filter(|&class| class.loader.is_boot())?;
    let position = CLASSES.iter().position(|(name, _)| name.as_bytes() == &*class.name)?;
    let first = FIRST_ROUTINE + CLASSES[..position].iter().map(|(_, routines)| routines.len()).sum::<usize>();
    let (routine, index) = CLASSES[position].1.iter().zip(first..).find(|(routine, _)| routine.stands_for(method))?;
    let is_as_shipped = method.source() == class || method.has(access::NATIVE);
    is_as_shipped.then_some((routine, query::Routine { index: index as u8, effect: routine.effect }))
}

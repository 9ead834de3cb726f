//! Base64, and characters that fit a byte.

use super::objects::{Array, Object};
use super::typed::{Routine, writing};
use crate::arch::short;
use crate::text;
use base64_simd::{AsOut, Base64};

type Bytes = Array<u8>;

pub static BASE64_ENCODER: &[Routine] = &[writing("encodeBlock([BII[BIZ)V", encode)];
pub static BASE64_DECODER: &[Routine] = &[writing("decodeBlock([BII[BIZZ)I", decode)];
pub static STRING_CODING: &[Routine] = &[
    writing("implEncodeISOArray([BI[BII)I", narrow::<0xff>),
    writing("implEncodeAsciiArray([CI[BII)I", narrow::<0x7f>),
];
pub static LATIN1_ENCODER: &[Routine] = &[writing("implEncodeISOArray([CI[BII)I", narrow::<0xff>)];

/// Copies characters until one is too large, and gives how many.
pub fn narrow<const GREATEST: u16>(chars: Array<u16>, from: i32, bytes: Bytes, to: i32, count: i32) -> Option<i32> {
    let (chars, bytes) = chars.span(from, count)?.into(bytes.span(to, count)?)?;
    let fitting = short::narrow(chars, bytes, GREATEST).unwrap_or_else(|| {
        let fitting = text::leading(chars, GREATEST);
        text::narrow(&chars[..fitting], bytes);
        fitting
    });
    Some(fitting as i32)
}

fn alphabet(is_for_urls: i32) -> &'static Base64 {
    if is_for_urls != 0 { &base64_simd::URL_SAFE_NO_PAD } else { &base64_simd::STANDARD_NO_PAD }
}

fn encode(_: Object, bytes: Bytes, start: i32, end: i32, text: Bytes, to: i32, is_for_urls: i32) -> Option<()> {
    let count = end.checked_sub(start).filter(|count| count % 3 == 0)?;
    let (bytes, text) = bytes.span(start, count)?.into(text.span(to, (count / 3).checked_mul(4)?)?)?;
    _ = alphabet(is_for_urls).encode(bytes, text.as_out());
    Some(())
}

/// Decodes some of the groups of four that come before anything outside the alphabet, and gives how many bytes they make.
#[expect(clippy::too_many_arguments, reason = "they are the Java method's")]
fn decode(
    _: Object,
    text: Bytes,
    start: i32,
    end: i32,
    bytes: Bytes,
    to: i32,
    is_for_urls: i32,
    is_mime: i32,
) -> Option<i32> {
    const PIECE: usize = 4096;
    const MIME_LINE: usize = 76;
    let (text, bytes) = text.range(start, end)?.into(bytes.range(to, bytes.all()?.read().len() as i32)?)?;
    let mut groups = text.as_chunks::<4>().0;
    if groups.last().is_some_and(|last| last[3] == b'=') {
        groups = &groups[..groups.len() - 1];
    }
    let mut done = 0;
    for piece in groups.as_flattened().chunks(if is_mime != 0 { MIME_LINE } else { PIECE }) {
        // What a piece that fails has written must not be seen.
        let mut scratch = [std::mem::MaybeUninit::uninit(); PIECE / 4 * 3];
        let decoded = alphabet(is_for_urls).decode(piece, scratch[..].as_out()).ok();
        let Some((decoded, place)) =
            decoded.and_then(|decoded| Some((&*decoded, bytes.get_mut(done..done + decoded.len())?)))
        else {
            break;
        };
        place.copy_from_slice(decoded);
        done += decoded.len();
    }
    // The caller would ask again after each group, so the library's own loop goes on to whatever is in the way.
    (done > 0 || groups.len() <= 1 || groups[0].iter().any(u8::is_ascii_whitespace)).then_some(done as i32)
}

//! Undoes `jlink --compress`. A resource may have several layers, each with a header that names its method.

use davit_classfile::{tag, width_after_tag};
use std::io::Read;

const MAGIC: u32 = 0xCAFE_FAFA;
/// The magic number, two sizes of eight bytes, the offsets of the method's name and settings, and a flag.
const HEADER_SIZE: usize = 29;
const METHOD_NAME: usize = 20;
/// The tags of texts that have moved from a constant pool to the image's strings.
const SHARED_TEXT: u8 = 23;
const SHARED_DESCRIPTOR: u8 = 25;

/// `strings` gives the image's string at an offset. `None` if the resource is damaged, or its method unknown.
pub fn expand<'a>(mut bytes: Vec<u8>, strings: impl Fn(u64) -> &'a [u8]) -> Option<Vec<u8>> {
    while bytes.starts_with(&MAGIC.to_ne_bytes()) {
        let (header, body) = bytes.split_at_checked(HEADER_SIZE)?;
        let mut expanded = Vec::new();
        match strings(u32::from_ne_bytes(*header[METHOD_NAME..].first_chunk()?).into()) {
            b"zip" => _ = flate2::bufread::ZlibDecoder::new(body).read_to_end(&mut expanded).ok()?,
            b"compact-cp" => restore_texts(body, &strings, &mut expanded)?,
            _ => return None,
        }
        bytes = expanded;
    }
    Some(bytes)
}

/// It takes four bytes, big-endian, unless the top bit is set: then the next two bits give the length.
fn number(bytes: &mut &[u8]) -> Option<u64> {
    let &first = bytes.split_off_first()?;
    let (length, top) = if first < 0x80 { (4, first) } else { (usize::from(first >> 5 & 3), first & 0x1F) };
    Some(bytes.split_off(..length.checked_sub(1)?)?.iter().fold(top.into(), |all, &byte| all << 8 | u64::from(byte)))
}

fn restore_texts<'a>(mut file: &[u8], strings: &impl Fn(u64) -> &'a [u8], out: &mut Vec<u8>) -> Option<()> {
    let start = file.split_off(..10)?;
    out.extend(start);
    let mut left = u16::from_be_bytes(*start.last_chunk()?).checked_sub(1)?;
    while left > 0 {
        let &kind = file.split_off_first()?;
        left = left.checked_sub(if matches!(kind, tag::LONG | tag::DOUBLE) { 2 } else { 1 })?;
        let text = match kind {
            SHARED_TEXT => strings(number(&mut file)?).to_vec(),
            SHARED_DESCRIPTOR => descriptor(&mut file, strings)?,
            tag::UTF8 => {
                let length = u16::from_be_bytes(*file.split_off(..2)?.first_chunk()?);
                file.split_off(..length.into())?.to_vec()
            }
            _ => {
                out.push(kind);
                out.extend(file.split_off(..width_after_tag(kind))?);
                continue;
            }
        };
        out.push(tag::UTF8);
        out.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
        out.extend(text);
    }
    out.extend(file);
    Some(())
}

/// It is stored as a pattern whose classes have no names, and a list with a package and a simple name for each.
fn descriptor<'a>(file: &mut &[u8], strings: &impl Fn(u64) -> &'a [u8]) -> Option<Vec<u8>> {
    let (pattern, length) = (strings(number(file)?), number(file)?);
    let (mut names, mut text) = (file.split_off(..length as usize)?, Vec::new());
    for piece in pattern.split_inclusive(|&byte| byte == b'L') {
        text.extend(piece);
        if piece.ends_with(b"L") {
            let (package, name) = (strings(number(&mut names)?), strings(number(&mut names)?));
            text.extend([package, if package.is_empty() { b"" } else { b"/" }, name].concat());
        }
    }
    Some(text)
}

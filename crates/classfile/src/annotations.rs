//! Finding which annotations are present. Format checks leave annotations alone, so any bytes may come here.

use smallvec::{SmallVec, smallvec};

use crate::reader::{Reader, Truncated};
use crate::{Constant, Pool};

/// The type descriptors in a `RuntimeVisibleAnnotations` body, up to the first malformed annotation.
pub(crate) fn types<'a>(body: Option<&[u8]>, pool: &Pool<'a>) -> impl Iterator<Item = &'a [u8]> {
    let mut reader = Reader::new(body.unwrap_or_default());
    (0..reader.u16().unwrap_or(0)).map_while(move |_| {
        let [descriptor, pairs] = reader.row().ok()?;
        skip_pairs(&mut reader, pairs).ok()?;
        Some(pool.utf8(descriptor))
    })
}

/// The first element of the annotation of this type, or an empty string unless that is a string.
pub(crate) fn text<'a>(body: Option<&[u8]>, pool: &Pool<'a>, wanted: &[u8]) -> Option<&'a [u8]> {
    let mut reader = Reader::new(body?);
    for _ in 0..reader.u16().ok()? {
        let [descriptor, pairs] = reader.row().ok()?;
        if pool.utf8(descriptor) == wanted {
            let is_text = pairs > 0 && reader.u16().is_ok() && reader.u8().ok()? == b's';
            return match is_text.then(|| pool.get(reader.u16().unwrap_or(0))) {
                Some(Constant::Utf8(text)) => Some(text),
                _ => Some(b""),
            };
        }
        skip_pairs(&mut reader, pairs).ok()?;
    }
    None
}

/// Values nest as deeply as the file is long, so this keeps its own stack.
fn skip_pairs(reader: &mut Reader, pairs: u16) -> Result<(), Truncated> {
    let mut open: SmallVec<[(u16, bool); 4]> = smallvec![(pairs, true)];
    while let Some((remaining, named)) = open.pop() {
        if remaining == 0 {
            continue;
        }
        open.push((remaining - 1, named));
        if named {
            reader.u16()?;
        }
        match reader.u8()? {
            b'[' => open.push((reader.u16()?, false)),
            b'@' => open.push((reader.row::<2>()?[1], true)),
            tag => _ = reader.take(if tag == b'e' { 4 } else { 2 })?,
        }
    }
    Ok(())
}

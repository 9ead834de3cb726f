//! Splitting argument files and option variables into words. Both are bytes, in no particular encoding.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;

/// Words are separated by white space, which either kind of quote protects. `None` if a quote is not closed.
pub fn of_variable(text: &[u8]) -> Option<Vec<OsString>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    for &byte in text {
        match quote {
            Some(open) if byte == open => quote = None,
            None if byte.is_ascii_whitespace() => words.extend(word.take().map(OsString::from_vec)),
            None if matches!(byte, b'"' | b'\'') => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    quote.is_none().then_some(words)
}

/// As in a variable, but with `#` comments. Inside quotes a backslash escapes, and a line's end closes the quote.
pub fn of_file(text: &[u8]) -> Vec<OsString> {
    let is_line_end = |byte: &u8| matches!(byte, b'\n' | b'\r');
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    let mut bytes = text.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\n' | b'\r', _) | (b' ' | b'\t' | b'\x0c', None) => {
                quote = None;
                words.extend(word.take().map(OsString::from_vec));
            }
            (b'#', None) => {
                // As in `java`, a comment that starts inside a word takes the word with it.
                word = None;
                while bytes.next_if(|byte| !is_line_end(byte)).is_some() {}
            }
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            (_, Some(open)) if byte == open => quote = None,
            (b'\\', Some(_)) if bytes.peek().is_some_and(is_line_end) => {
                while bytes.next_if(u8::is_ascii_whitespace).is_some() {}
            }
            (b'\\', Some(_)) => word.get_or_insert_default().extend(bytes.next().map(|escaped| match escaped {
                b'n' => b'\n',
                b'r' => b'\r',
                b't' => b'\t',
                b'f' => b'\x0c',
                other => other,
            })),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    words.extend(word.map(OsString::from_vec));
    words
}

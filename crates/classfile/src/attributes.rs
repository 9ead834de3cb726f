//! Finding attributes by name.

use crate::pool::Pool;
use crate::reader::{Attributes, Reader};

impl<'a> Attributes<'a> {
    /// The bodies of all attributes called `name`.
    #[inline]
    pub fn named(self, pool: &Pool, name: &[u8]) -> impl Iterator<Item = &'a [u8]> {
        let mut reader = Reader::new(self.0);
        std::iter::from_fn(move || reader.attribute().ok())
            .filter_map(move |(index, body)| (pool.utf8(index) == name).then_some(body))
    }

    #[inline]
    pub fn find(self, pool: &Pool, name: &[u8]) -> Option<&'a [u8]> {
        self.named(pool, name).next()
    }

    /// The body of an attribute that came with Java 5, and means nothing in older files.
    pub fn find_since_java_5(self, pool: &Pool, name: &[u8]) -> Option<&'a [u8]> {
        self.find(pool, name).filter(|_| pool.major >= 49)
    }

    pub fn signature(self, pool: &Pool<'a>) -> Option<&'a [u8]> {
        Some(pool.utf8(Reader::new(self.find_since_java_5(pool, b"Signature")?).u16().ok()?))
    }
}

//! Big-endian reading, and walking attribute tables.

/// The input ended early.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Truncated;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Reader<'a> {
    pub rest: &'a [u8],
}

impl<'a> Reader<'a> {
    #[inline]
    pub fn new(bytes: &'a [u8]) -> Self {
        Reader { rest: bytes }
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> Result<&'a [u8], Truncated> {
        self.rest.split_off(..length).ok_or(Truncated)
    }

    #[inline]
    pub fn array<const N: usize>(&mut self) -> Result<[u8; N], Truncated> {
        let (head, rest) = self.rest.split_first_chunk().ok_or(Truncated)?;
        self.rest = rest;
        Ok(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Result<u8, Truncated> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Result<u16, Truncated> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Result<u32, Truncated> {
        self.array().map(u32::from_be_bytes)
    }

    /// Reads `N` consecutive 16-bit values.
    #[inline]
    pub fn row<const N: usize>(&mut self) -> Result<[u16; N], Truncated> {
        self.take(2 * N).map(row)
    }

    /// Reads a 16-bit count and that many rows of `N` 16-bit values.
    #[inline]
    pub fn table<const N: usize>(
        &mut self,
    ) -> Result<impl ExactSizeIterator<Item = [u16; N]> + Clone + use<'a, N>, Truncated> {
        let count = usize::from(self.u16()?);
        Ok(self.take(count * 2 * N)?.chunks_exact(2 * N).map(row))
    }

    /// Reads a 16-bit count and that many 16-bit values.
    pub fn list(&mut self) -> Result<Vec<u16>, Truncated> {
        Ok(self.table()?.map(|[value]| value).collect())
    }

    /// Reads one attribute: the index of its name, and its body.
    #[inline]
    pub fn attribute(&mut self) -> Result<(u16, &'a [u8]), Truncated> {
        let name = self.u16()?;
        let length = self.u32()?;
        Ok((name, self.take(length as usize)?))
    }

    /// Passes over an attribute table without looking inside.
    #[inline]
    pub fn attributes(&mut self) -> Result<Attributes<'a>, Truncated> {
        let count = self.u16()?;
        let start = *self;
        for _ in 0..count {
            self.attribute()?;
        }
        Ok(Attributes(self.since(start)))
    }

    /// The bytes read since `earlier`, a copy of this reader.
    #[inline]
    pub fn since(&self, earlier: Reader<'a>) -> &'a [u8] {
        &earlier.rest[..earlier.rest.len() - self.rest.len()]
    }
}

#[inline]
fn row<const N: usize>(bytes: &[u8]) -> [u16; N] {
    std::array::from_fn(|i| u16::from_be_bytes([bytes[2 * i], bytes[2 * i + 1]]))
}

/// The bytes of an attribute table, without its count.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Attributes<'a>(pub &'a [u8]);

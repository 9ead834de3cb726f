//! A limit on work, for analyses whose worst case is not linear in the size of the file.

pub(crate) struct Budget(usize);

/// The work allowed has been done, and the code is refused.
pub(crate) struct Exhausted;

impl Budget {
    /// A step is about a nanosecond of work, or a byte of memory kept.
    pub fn new(steps: usize) -> Budget {
        Budget(steps)
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result<(), Exhausted> {
        self.0 = self.0.checked_sub(steps).ok_or(Exhausted)?;
        Ok(())
    }

    /// What a file of this size may cost. Compilers' output needs a small fraction of it.
    pub fn for_bytes(length: usize) -> Budget {
        Budget::new((128 << 20) + 256 * length)
    }
}

impl From<Exhausted> for String {
    fn from(_: Exhausted) -> String {
        "Method is too complex to analyse".to_owned()
    }
}

//! The mark word, which is an object's whole header.
//!
//! ```text
//!  63       62..32          31..8   7         6       5        4         3..2  1          0
//! | biased | hash or owner | class | watched | moved | carded | suspect | age | inflated | locked |
//! ```
//!
//! | biased | locked | inflated | State |
//! | --- | --- | --- | --- |
//! | 1 | 0 | 0 | Biased: the upper half is the owner's `ThreadBlock::bias`, and it locks without writing here. |
//! | 0 | 0 | 0 | Unlocked. |
//! | 0 | 1 | 0 | Thin: held by the thread that has the object on its lock stack. |
//! | 0 | any | 1 | Inflated: as above, and a monitor holds the threads that block or wait on it. |
//!
//! The marker and the barrier change their bits while other threads run, so outside a pause every change is atomic.
//!
//! Read as an `i32`, the upper half is the identity hash exactly when it is positive. Class blocks are 256-byte
//! aligned below 2 GB, so masking the lower half gives the class's address, which is also its id.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(pub u64);

impl Header {
    pub const LOCKED: u64 = 1;
    pub const INFLATED: u64 = 1 << 1;
    const AGE_SHIFT: u32 = 2;
    pub const MAX_AGE: u32 = 3;
    const AGE: u64 = (Self::MAX_AGE as u64) << Self::AGE_SHIFT;
    /// A `Reference` whose referent the marker had not reached when it looked.
    pub const SUSPECT: u64 = 1 << 4;
    /// A large array of references in the old space, whose stores are logged by card.
    pub const CARDED: u64 = 1 << 5;
    /// The object has been copied, and all the bits above the lowest eight are the copy's address.
    pub const MOVED: u64 = 1 << 6;
    /// The collector must be told of a store of a reference: see `barrier`.
    pub const WATCHED: u64 = 1 << 7;
    pub const CLASS_ALIGNMENT: usize = 256;
    pub const CLASS: u32 = !(Self::CLASS_ALIGNMENT as u32 - 1);
    pub const BIASED: u64 = 1 << 63;
    /// Byte offset of the upper half.
    pub const HASH_OFFSET: usize = 4;
    pub const HASH_MASK: u32 = i32::MAX as u32;

    /// The header of a fresh object.
    #[inline(always)]
    pub const fn new(class_address: u32) -> Self {
        Self(class_address as u64)
    }

    #[inline(always)]
    pub const fn moved_to(address: usize) -> Self {
        Self((address as u64) << 8 | Self::MOVED)
    }

    #[inline(always)]
    pub const fn copy(self) -> Option<usize> {
        if self.has(Self::MOVED) { Some((self.0 >> 8) as usize) } else { None }
    }

    #[inline(always)]
    pub const fn class_address(self) -> u32 {
        self.0 as u32 & Self::CLASS
    }

    #[inline(always)]
    pub const fn has(self, bits: u64) -> bool {
        self.0 & bits != 0
    }

    #[inline(always)]
    pub const fn upper(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline(always)]
    pub const fn with_upper(self, upper: u32) -> Self {
        Self(self.0 as u32 as u64 | (upper as u64) << 32)
    }

    #[inline(always)]
    pub const fn hash(self) -> Option<i32> {
        if self.upper() as i32 > 0 { Some(self.upper() as i32) } else { None }
    }

    #[inline(always)]
    pub const fn age(self) -> u32 {
        ((self.0 & Self::AGE) >> Self::AGE_SHIFT) as u32
    }

    /// Callers keep the age below `MAX_AGE`.
    #[inline(always)]
    pub const fn aged(self) -> Self {
        Self(self.0 + (1 << Self::AGE_SHIFT))
    }
}

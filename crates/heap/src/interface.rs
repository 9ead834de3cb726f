//! What the rest of the VM and a collector say to each other.

use davit_abi::ObjRef;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub initial_size: usize,
    pub max_size: usize,
    pub max_eden_size: usize,
    /// The most threads that a collection uses.
    pub threads: usize,
    /// How long an unused soft reference lasts, for each free megabyte.
    pub soft_reference_millis: u32,
    /// Overwrite the space that a collection leaves, so that a stale reference fails at once.
    pub poison: bool,
    /// Check the whole heap before and after each collection.
    pub verify: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// Goes on to a full one when the old space has outgrown its limit.
    Minor,
    Full,
    /// A full one that also clears every soft reference.
    LastResort,
}

/// What the collector needs from the rest of the VM, with every thread stopped.
pub trait Roots {
    /// Addresses of words that hold a reference or 0. Their low three bits are tags, and are kept.
    fn slots(&self) -> &[*mut usize];
    /// Pinned objects that are in use although no slot refers to them.
    fn pinned(&self) -> &[ObjRef];
    /// Passes each weakly held object through `survivor`, which gives its new address or `None` when it died.
    /// Unless `full`, only young objects need that.
    fn sweep(&mut self, full: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>);
}

#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub used: usize,
    pub capacity: usize,
    pub young_used: usize,
}

#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub full: bool,
    pub before: Usage,
    pub after: Usage,
    pub pause: Duration,
}

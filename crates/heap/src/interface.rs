//! What the rest of the VM and a collector say to each other.

use davit_abi::ObjRef;
use std::time::Duration;

#[derive(Clone, Copy, Debug)]
pub struct Config {
    pub initial_size: usize,
    pub max_size: usize,
    /// Unless this is given, eden is sized by the pauses.
    pub eden_size: Option<usize>,
    pub has_wide_references: bool,
    /// What no pause should take longer than.
    pub pause_goal: Duration,
    /// The most threads that a pause uses, and that mark while the program runs.
    pub threads: usize,
    pub concurrent_threads: usize,
    /// How long an unused soft reference lasts, for each free megabyte.
    pub soft_reference_millis: u32,
    /// Overwrite the space that a collection leaves, so that a stale reference fails at once, and do on a small heap
    /// what would pay only on a large one.
    pub is_stressed: bool,
    /// Check the whole heap before and after each pause.
    pub verify: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collection {
    /// Empties eden. It starts a cycle if one is due, and does the parts of a cycle that need a pause.
    Minor,
    /// A minor one that promotes every survivor, so that the next cycle judges every reference.
    Promoting,
    /// A minor one that starts a cycle, unless one is under way.
    Concurrent,
    /// The same, with a cycle that gives back all the memory that it can.
    Idle,
    /// Marks and compacts the whole heap in one pause.
    Full,
    /// A full one that also clears every soft reference.
    LastResort,
}

impl Collection {
    pub fn is_full(self) -> bool {
        self >= Collection::Full
    }
}

/// What a pause needs from the rest of the VM, with every thread stopped.
pub trait Roots {
    /// Addresses of words that hold a reference or 0. Their low three bits are tags, and are kept.
    /// Unless the collection is full, those may be left out that `Tables::list` gives and that `Heap::rests` has accepted.
    fn slots(&self) -> &[*mut usize];
    /// Pinned objects that are in use although no slot refers to them.
    fn pinned(&self) -> &[ObjRef];
    /// Arrays of primitives that must live, and must not move in this pause.
    fn held(&self) -> &[ObjRef];
    /// Passes each weakly held object through `survivor`, which gives its new address or `None` when it died.
    /// Unless `all`, those may be left out that `Heap::rests` has accepted.
    fn sweep(&mut self, all: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>);
}

/// The VM's tables of objects, which a cycle goes through in small parts while the program runs. Each method that gives
/// a `bool` gives whether there was such a part. None may reach a safepoint.
pub trait Tables {
    /// Visits the objects that this part holds strongly.
    fn list(&self, part: usize, visit: &mut dyn FnMut(ObjRef)) -> bool;
    /// In a pause, once `Heap::is_dead` can tell: puts the dead classes out of the program's reach.
    fn unlink_classes(&self);
    /// Frees some of those.
    fn free_classes(&self) -> bool;
    /// Drops the weakly held objects of this part that `keeps` refuses.
    fn purge(&self, part: usize, keeps: &dyn Fn(ObjRef) -> bool) -> bool;
}

/// How a step of a cycle has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Progress {
    /// It was told to stop.
    Interrupted,
    /// Other threads have all the work that there is.
    Crowded,
    NeedsPause,
    Finished,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub used: usize,
    pub capacity: usize,
    pub young_used: usize,
    pub young_capacity: usize,
}

/// Of a pause.
#[derive(Clone, Copy, Debug)]
pub struct Report {
    pub full: bool,
    pub has_started_cycle: bool,
    pub before: Usage,
    pub after: Usage,
    pub pause: Duration,
}

/// Of a cycle that has finished.
#[derive(Clone, Copy, Debug)]
pub struct Cycle {
    pub before: Usage,
    pub after: Usage,
    pub duration: Duration,
    /// It has left sparse blocks that the next could empty.
    pub is_fragmented: bool,
}

//! What a run has used of the archive, and what it has to add.

use crate::file::Entries;
use crate::folder::Folder;
use crate::limits::PROGRAM_CAPACITY;
use rustc_hash::{FxHashMap, FxHashSet};
use std::io;
use std::time::Duration;

#[derive(Default)]
pub struct Unsaved {
    pub spool: Option<Entries>,
    /// For each of the spool's rows: how long it took to make, and whether it is code with only the JDK in it.
    pub costs: Vec<(Duration, bool)>,
    pub profiles: FxHashMap<u64, Vec<u8>>,
    pub notes: FxHashMap<u64, Vec<u8>>,
    pub cost_of_notes: Duration,
}

impl Unsaved {
    pub fn cost(&self) -> Duration {
        self.cost_of_notes + self.costs.iter().map(|cost| cost.0).sum()
    }
}

#[derive(Default)]
pub struct News {
    pub unsaved: Unsaved,
    pub notes_added: usize,
    /// Those that it has saved count too.
    pub used_notes: FxHashSet<u64>,
    /// Entries whose records do not hold.
    pub refused: FxHashSet<u64>,
    /// Entries that a method has had. It asks again only when that code has turned out to be poor.
    pub installed: FxHashSet<(u32, u64)>,
    /// The process is ending, or writing has failed.
    pub is_closed: bool,
}

impl News {
    pub fn spool(
        &mut self,
        folder: &Folder,
        append: impl FnOnce(&mut Entries) -> io::Result<()>,
        cost: (Duration, bool),
    ) {
        let Unsaved { spool, costs, .. } = &mut self.unsaved;
        if spool.is_none() && !self.is_closed {
            *spool = Entries::spool(folder).ok();
            self.is_closed = spool.is_none();
        }
        let spool = spool.as_mut().filter(|spool| spool.size() < PROGRAM_CAPACITY);
        if spool.is_some_and(|spool| append(spool).is_ok()) {
            costs.push(cost);
        }
    }
}

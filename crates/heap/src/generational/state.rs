//! The heap's parts, and what can be asked of it at any time.

use super::old::blocks::Marks;
use super::old::evacuation::Evacuation;
use super::old::holes::Holes;
use super::old::pacing::Pacing;
use super::old::space::Old;
use super::pinned::{Pinned, PinnedUsage};
use super::young::sizing::Sizing;
use super::young::space::Space;
use crate::interface::{Config, Cycle, Usage};
use crate::memory::{self, HUGE_PAGE, Table};
use crate::trace::references::ReferenceLayout;
use crate::workers::{Exchange, Pool};
use davit_abi::ObjRef;
use davit_abi::barrier::{CARD_TABLE, IS_CLEARING, Written};
use davit_abi::space::{CARD_SHIFT, NARROW_HEAP, WIDE_HEAP};
use parking_lot::Mutex;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI64, AtomicU8, AtomicUsize};
use std::time::Instant;
use strum::VariantArray;

/// The largest heap that narrow references reach, after metadata, the young spaces and the room to empty them.
pub const MAX_NARROW_HEAP: usize = 27 << 30;
pub const MAX_HEAP: usize = 4 << 40;
/// How many entries of the log one thread gets through in a millisecond, if they are full cards that are in no cache.
const LOGGED_EACH_MILLISECOND: f64 = 4000.0;

/// Of a cycle, in order. Those that start with a change in what the program may see start in a pause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, VariantArray)]
pub(super) enum Phase {
    Idle,
    Marking,
    /// Of soft and weak references. The marks stand still, and say what was strongly reachable as it began.
    Clearing,
    /// Marks what finalizers need.
    Reviving,
    /// The marks are final. Phantom references, classes and the VM's weak tables lose what is dead.
    Purging,
    Sweeping,
    Evacuating,
}

impl Phase {
    /// Whether the marker is yet to hear of what pauses find.
    pub fn is_tracing(self) -> bool {
        (Phase::Marking..=Phase::Reviving).contains(&self)
    }
}

/// What only a pause changes.
pub(super) struct Young {
    pub sizing: Sizing,
    /// Which survivor space has the survivors.
    pub from: usize,
    /// How many bytes the last pause copied, which predicts the next.
    pub last_copied: usize,
}

/// What the threads of a cycle share as they mark.
#[derive(Default)]
pub(super) struct Marking {
    /// Objects that have been reached, and may not have been marked.
    pub grey: Exchange,
    /// In bytes.
    pub traced: AtomicUsize,
    /// The program helps while less than this has been traced.
    pub required: AtomicUsize,
    pub soft_cutoff: AtomicI64,
    /// The references that are `SUSPECT`.
    pub suspects: Mutex<Vec<ObjRef>>,
    /// The addresses of a few marked objects, at which work on all of them can be divided.
    pub landmarks: Mutex<Vec<usize>>,
    /// The cycle can go no further without one.
    pub awaits_pause: AtomicBool,
}

/// How far a cycle has come in the work that one thread does at a time.
#[derive(Default)]
pub(super) struct Agenda {
    /// When the cycle started, and the usage then.
    pub start: Option<(Instant, Usage)>,
    /// The next part of the VM's tables, until there is none.
    pub part: Option<usize>,
    /// Suspects that wait for the marks to be final.
    pub phantoms: Vec<ObjRef>,
    pub is_thorough: bool,
    pub is_swept: bool,
}

/// Locks are taken in the order of the fields.
pub struct Heap {
    pub(super) config: Config,
    pub(super) young_start: usize,
    pub(super) eden: Space,
    pub(super) survivors: [Space; 2],
    pub(super) marks: Marks,
    pub(super) workers: Pool,
    pub(super) references: OnceLock<ReferenceLayout>,
    phase: AtomicU8,
    /// The bytes of free blocks that a pause has lately taken.
    pub(super) recent_growth: AtomicUsize,
    pub(super) young: Mutex<Young>,
    pub(super) agenda: Mutex<Agenda>,
    pub(super) marking: Marking,
    /// Head of the references that Java has yet to enqueue, or 0.
    pub(super) pending: Mutex<usize>,
    pub(super) log: Mutex<Vec<Written>>,
    /// Those of the threads that are not copying.
    pub(super) holes: Mutex<Vec<Holes>>,
    pub(super) old: Mutex<Old>,
    pub(super) pacing: Mutex<Pacing>,
    pub(super) pinned: Mutex<Pinned>,
    pub(super) evacuation: Evacuation,
    pub(super) finished_cycle: Mutex<Option<Cycle>>,
    /// Of the objects and their cards.
    _mappings: [Table<u8>; 2],
}

impl Heap {
    /// Sets the width of references and the place of the cards, so a process can have one heap only. References are
    /// wide, whatever `config` says, if the process has no room where narrow ones reach.
    pub fn new(config: Config) -> io::Result<Heap> {
        match Heap::with_width(config) {
            Err(error) if error.kind() == io::ErrorKind::AddrInUse && !config.has_wide_references => {
                Heap::with_width(Config { has_wide_references: true, ..config })
            }
            made => made,
        }
    }

    fn with_width(config: Config) -> io::Result<Heap> {
        let (range, limit) =
            if config.has_wide_references { (WIDE_HEAP, MAX_HEAP) } else { (NARROW_HEAP, MAX_NARROW_HEAP) };
        assert!(config.max_size <= limit);
        let sizing = Sizing::new(&config);
        let (eden_size, survivor_size) = sizing.reservations();
        // A pause may promote the whole of the young spaces and a batch, and leave as much in gaps.
        let reserve = 2 * (eden_size + survivor_size) + 4 * HUGE_PAGE;
        // Arrays that C code holds may take as much of eden again.
        let (eden_size, young_size) = (2 * eden_size, 2 * (eden_size + survivor_size));
        // Beyond the heap's size there is room for large arrays between scattered blocks.
        let usual = (config.max_size + config.max_size / 2 + young_size).next_multiple_of(HUGE_PAGE);
        let objects = Table::within(range.clone(), (usual + reserve + young_size).min(range.len()))?;
        let range = objects.addresses();
        let young_start = range.end - young_size;
        let survivors = [0, 1].map(|index| young_start + eden_size + index * survivor_size);
        // A card goes by the sum of two addresses.
        let [first_card, last_card] = [range.start, young_start].map(|address| (2 * address) >> CARD_SHIFT);
        // SAFETY: zero is an integer.
        let cards = unsafe { Table::new(last_card + 1 - first_card)? };
        CARD_TABLE.store(cards.addresses().start.wrapping_sub(first_card), Relaxed);
        // SAFETY: no other heap exists.
        unsafe { davit_abi::reference::choose_width(config.has_wide_references) };
        // Each space starts with small pages, which are all that a short program needs.
        memory::prefer_huge_pages(range.start + HUGE_PAGE..young_start);
        memory::prefer_huge_pages(young_start + HUGE_PAGE..survivors[0]);
        survivors.iter().for_each(|start| memory::prefer_huge_pages(start + HUGE_PAGE..start + survivor_size));
        let (eden, old) =
            (Space::new(young_start + HUGE_PAGE / 2..survivors[0]), Old::new(range.start..young_start, reserve)?);
        eden.resize(sizing.eden);
        Ok(Heap {
            config,
            young_start,
            eden,
            survivors: survivors.map(|start| Space::new(start..start + survivor_size)),
            marks: Marks::new(young_start)?,
            workers: Pool::default(),
            references: OnceLock::new(),
            phase: (Phase::Idle as u8).into(),
            recent_growth: 0.into(),
            young: Young { sizing, from: 0, last_copied: 0 }.into(),
            agenda: Mutex::default(),
            marking: Marking::default(),
            pending: 0.into(),
            log: Mutex::default(),
            holes: Mutex::default(),
            pacing: Pacing::new(&config, &old).into(),
            old: old.into(),
            pinned: Pinned::new().into(),
            evacuation: Evacuation::new(young_start)?,
            finished_cycle: Mutex::default(),
            _mappings: [objects, cards],
        })
    }

    /// It must come before the first pause. Only the first call counts.
    pub fn set_reference_layout(&self, layout: impl FnOnce() -> ReferenceLayout) {
        self.references.get_or_init(layout);
    }

    pub(super) fn reference_layout(&self) -> ReferenceLayout {
        *self.references.get().expect("the layout is set before the first pause")
    }

    #[inline]
    pub(super) fn phase(&self) -> Phase {
        Phase::VARIANTS[usize::from(self.phase.load(Acquire))]
    }

    pub(super) fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Release);
        IS_CLEARING.store(matches!(phase, Phase::Clearing | Phase::Purging), Release);
    }

    pub fn max_size(&self) -> usize {
        self.config.max_size
    }

    #[inline]
    pub fn is_young(&self, object: ObjRef) -> bool {
        object.address() >= self.young_start
    }

    /// For a table whose entry would rather not be looked at in every pause. If this is true, the object moves only in
    /// a full collection, or in a cycle after the table has given it to `Tables::list` or `Tables::purge`.
    pub fn rests(&self, object: ObjRef) -> bool {
        if !self.is_young(object) {
            self.evacuation.cancel(object.address());
        }
        !self.is_young(object)
    }

    /// Whoever reads a weak table must ask this, with no safepoint in between, and take a dead entry to be absent.
    #[inline]
    pub fn is_dead(&self, object: ObjRef) -> bool {
        self.phase() == Phase::Purging && self.is_unmarked(object.address())
    }

    #[inline(always)]
    pub(super) fn is_unmarked(&self, address: usize) -> bool {
        address != 0 && address < self.young_start && !self.marks.has(address)
    }

    /// Whether the last pause left too little room to go on with.
    pub fn is_exhausted(&self) -> bool {
        self.eden.size() == 0
    }

    pub fn is_in_cycle(&self) -> bool {
        self.phase() != Phase::Idle
    }

    /// Whether a thread that wants more memory should first take a step of the cycle.
    #[inline]
    pub fn is_behind(&self) -> bool {
        self.marking.traced.load(Relaxed) < self.marking.required.load(Relaxed)
    }

    /// Each cycle is given once.
    pub fn take_finished_cycle(&self) -> Option<Cycle> {
        self.finished_cycle.lock().take()
    }

    /// Takes entries from the barrier. Says whether it is time for a pause, which would otherwise be too long.
    pub fn log(&self, entries: impl IntoIterator<Item = Written>) -> bool {
        let mut log = self.log.lock();
        log.extend(entries);
        log.len() as f64 > self.copying_millis() * LOGGED_EACH_MILLISECOND * self.config.threads as f64
    }

    /// How long each of a pause's larger jobs may take.
    pub(super) fn copying_millis(&self) -> f64 {
        self.config.pause_goal.as_secs_f64() * 1e3 / 4.0
    }

    pub fn pinned_usage(&self) -> PinnedUsage {
        self.pinned.lock().usage
    }

    pub fn usage(&self) -> Usage {
        let old = self.old.lock();
        self.usage_of(&old, &self.pacing.lock())
    }

    /// For a crash report, which must not wait for a lock.
    pub fn try_usage(&self) -> Option<Usage> {
        Some(self.usage_of(&*self.old.try_lock()?, &*self.pacing.try_lock()?))
    }

    fn usage_of(&self, old: &Old, pacing: &Pacing) -> Usage {
        let young_used = self.eden.used() + self.survivors.iter().map(Space::used).sum::<usize>();
        let young_size = young_used.max(self.eden.size() + self.eden.size() / 4);
        let capacity = (pacing.goal.max(old.blocks.committed) + young_size).max(self.config.initial_size);
        let capacity = capacity.min(self.config.max_size);
        Usage {
            used: (young_used + old.used).min(capacity),
            capacity,
            young_used,
            young_capacity: young_size.min(capacity),
        }
    }

    pub fn has_pending_references(&self) -> bool {
        *self.pending.lock() != 0
    }

    /// The references that have been cleared since the last call, chained through `discovered`.
    pub fn take_pending_references(&self) -> Option<ObjRef> {
        // SAFETY: pauses keep the head up to date.
        unsafe { ObjRef::from_address(std::mem::take(&mut *self.pending.lock())) }
    }
}

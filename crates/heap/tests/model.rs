//! Runs the heap beside a model, on random object graphs. A failure prints its seed.
//!
//! Each object has its number where the identity hash goes, and all are held weakly. So after a collection the heap has
//! said which survived and where, and each of those is compared with the model. Steps of a cycle come between the stores,
//! and stop at random.

use davit_abi::barrier::{self, Collector};
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, NEAR_REFERENCE_STEP, REFERENT, Shape, array_size};
use davit_abi::reference::{self, slot_shift, slot_size};
use davit_abi::space::LOW;
use davit_abi::{ClassBlock, Header, ObjRef};
use davit_heap::{Collection, Config, Heap, ReferenceLayout, Roots, Tables, memory};
use fastrand::Rng;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::time::Duration;
use strum::VariantArray;

const SEEDS: u64 = 6;
const STEPS: usize = 40_000;
const ROOTS: usize = 300;
const LAYOUT: ReferenceLayout = ReferenceLayout { next: 16, discovered: 24, timestamp: 40 };

type Id = u32;

#[derive(Clone, Copy, PartialEq, VariantArray)]
enum Kind {
    Small,
    /// It has a field beyond those that a class's bit mask describes.
    Wide,
    Array,
    Bytes,
    Weak,
    Soft,
}

impl Kind {
    fn class(self) -> u32 {
        (*CLASSES + self as usize * Header::CLASS_ALIGNMENT) as u32
    }

    /// Its shape, an instance's size, and the offsets of the fields that a program uses.
    fn layout(self) -> (Shape, usize, &'static [usize]) {
        match self {
            Kind::Small => (Shape::Instance, 32, &[8, 16, 24]),
            Kind::Wide => (Shape::Instance, 608, &[8, 248, 256, 600]),
            Kind::Array => (Shape::References, 0, &[]),
            Kind::Bytes => (Shape::Primitives, 0, &[]),
            Kind::Weak => (Shape::WeakReference, 48, &[32]),
            Kind::Soft => (Shape::SoftReference, 48, &[32]),
        }
    }

    fn is_reference(self) -> bool {
        matches!(self, Kind::Weak | Kind::Soft)
    }

    fn define(self) {
        let (shape, size, fields) = self.layout();
        let links = if self.is_reference() { &[LAYOUT.next, LAYOUT.discovered][..] } else { &[] };
        let (near, far): (Vec<usize>, _) =
            fields.iter().chain(links).partition(|&&offset| offset < 64 * NEAR_REFERENCE_STEP);
        let block = ClassBlock {
            instance_size: size as u32,
            shape,
            element_shift: if self == Kind::Array { slot_shift() } else { 0 },
            state: 0.into(),
            biasable: 0.into(),
            near_references: near.iter().map(|offset| 1 << (offset / NEAR_REFERENCE_STEP)).sum(),
            mirror: 0.into(),
            element: 0,
            array: 0.into(),
            interfaces: 0,
            interface_mask: 0,
            depth: 0,
            display: Default::default(),
            far_references: far.iter().map(|&offset| offset as u32).collect(),
            static_references: 0..0,
            finalizable: false,
            is_interface: false,
            is_primitive: false,
            is_permanent: true,
            superclass: 0,
        };
        // SAFETY: the space for metadata is mapped, and each kind has its own part.
        unsafe { (self.class() as usize as *mut ClassBlock).write(block) };
    }
}

#[derive(Clone)]
struct Object {
    kind: Kind,
    place: ObjRef,
    fields: Vec<Option<Id>>,
    referent: Option<Id>,
    bytes: Vec<u8>,
}

impl Object {
    fn slot(&self, field: usize) -> usize {
        let offset =
            if self.kind == Kind::Array { ARRAY_BASE + field * slot_size() } else { self.kind.layout().2[field] };
        self.place.address() + offset
    }
}

#[derive(Default)]
struct Model {
    /// Those that no collection has found dead.
    objects: BTreeMap<Id, Object>,
    /// It has them during a pause.
    table: Table,
    roots: Vec<Option<Id>>,
    /// What the collector sees of the roots. Each has a tag in its low bits.
    words: Vec<usize>,
    slots: Vec<*mut usize>,
    /// Pinned objects that are in use although no slot refers to them.
    pinned: Vec<ObjRef>,
    /// Arrays that must not move.
    held: Vec<ObjRef>,
    permanent: Vec<Id>,
    /// Those that some pause has found not to be strongly reachable.
    once_weak: BTreeSet<Id>,
    /// How many old objects have moved in pauses that were not full.
    evacuated: usize,
}

/// The model's objects while the heap may change them, as a table that drops what is dead all at once.
#[derive(Clone, Default)]
struct Table(Arc<Mutex<BTreeMap<Id, Object>>>);

impl Tables for Table {
    fn list(&self, _: usize, _: &mut dyn FnMut(ObjRef)) -> bool {
        false
    }

    fn unlink_classes(&self) {
        let heap = heap();
        self.0.lock().retain(|_, object| !heap.is_dead(object.place));
    }

    fn free_classes(&self) -> bool {
        false
    }

    fn purge(&self, _: usize, _: &dyn Fn(ObjRef) -> bool) -> bool {
        false
    }
}

impl Roots for Model {
    fn slots(&self) -> &[*mut usize] {
        &self.slots
    }

    fn pinned(&self) -> &[ObjRef] {
        &self.pinned
    }

    fn held(&self) -> &[ObjRef] {
        &self.held
    }

    fn sweep(&mut self, all: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
        let heap = heap();
        self.table.0.lock().retain(|_, object| {
            let Some(place) = survivor(object.place) else { return false };
            self.evacuated += usize::from(!all && place != object.place && !heap.is_young(object.place));
            object.place = place;
            true
        });
    }
}

impl Model {
    fn place(&self, id: Option<Id>) -> Option<ObjRef> {
        id.map(|id| self.objects.get(&id).expect("a survivor or a root refers to it").place)
    }

    fn word(&self, root: usize) -> usize {
        self.place(self.roots[root]).map_or(0, |place| place.address() + root % 8)
    }

    fn strongly_reachable(&self, keeps_soft: bool) -> BTreeSet<Id> {
        let mut work: Vec<_> = self.roots.iter().flatten().chain(&self.permanent).copied().collect();
        work.extend(self.pinned.iter().chain(&self.held).map(|object| object.header().upper()));
        let mut reached = BTreeSet::new();
        while let Some(id) = work.pop() {
            if reached.insert(id) {
                let object = &self.objects[&id];
                work.extend(object.fields.iter().flatten());
                work.extend(object.referent.filter(|_| keeps_soft && object.kind == Kind::Soft));
            }
        }
        reached
    }
}

struct Run {
    heap: Arc<Heap>,
    model: Model,
    random: Rng,
    next_id: Id,
    /// How many minor collections there have been, how many full ones, how many cycles, and how many references have been cleared.
    seen: [usize; 4],
}

/// The heap's addresses are fixed, so a process can have only one at a time.
static ADDRESS_SPACE: Mutex<()> = Mutex::new(());
static CLASSES: std::sync::LazyLock<usize> =
    std::sync::LazyLock::new(|| memory::reserve_within(LOW, 1 << 20).unwrap().start);
static HEAP: Mutex<Option<Arc<Heap>>> = Mutex::new(None);

fn heap() -> Arc<Heap> {
    HEAP.lock().clone().unwrap()
}

impl Drop for Run {
    fn drop(&mut self) {
        HEAP.lock().take();
    }
}

fn name(place: ObjRef, id: Id) -> ObjRef {
    place.mark_word().store(place.header().with_upper(id).0, Relaxed);
    place
}

fn load(slot: usize) -> Option<ObjRef> {
    // SAFETY: callers pass slots of survivors.
    unsafe { barrier::load(slot) }
}

impl Run {
    fn new(seed: u64, threads: usize) -> Run {
        let config = Config {
            initial_size: 0,
            max_size: 256 << 20,
            eden_size: Some(256 << 10 << (seed % 3)),
            has_wide_references: seed % 2 == 1,
            pause_goal: Duration::from_millis(20),
            threads,
            concurrent_threads: threads,
            soft_reference_millis: 1000,
            is_stressed: true,
            verify: true,
        };
        let heap = HEAP.lock().insert(Arc::new(Heap::new(config).unwrap())).clone();
        heap.set_reference_layout(|| LAYOUT);
        let (log, settle) = (|written| _ = self::heap().log([written]), |reference| self::heap().settle(reference));
        barrier::COLLECTOR.get_or_init(|| Collector { log, settle });
        Kind::VARIANTS.iter().for_each(|kind| kind.define());
        let model = Model { roots: vec![None; ROOTS], ..Model::default() };
        Run { heap, model, random: Rng::with_seed(seed), next_id: 1, seen: [0; 4] }
    }

    /// As often a new object as one of any age.
    fn pick(&mut self) -> Option<Id> {
        let oldest = if self.random.bool() { 0 } else { self.next_id.saturating_sub(50) };
        self.model.objects.range(self.random.u32(oldest..=self.next_id)..).next().map(|(&id, _)| id)
    }

    fn pick_slot(&mut self) -> Option<(Id, usize)> {
        let id = self.pick()?;
        Some((id, self.random.choice(0..self.model.objects[&id].fields.len())?))
    }

    fn room(&mut self, kind: Kind, size: usize) -> ObjRef {
        self.heap.allocate(kind.class(), kind.layout().0, size, false).unwrap_or_else(|| {
            self.collect(Collection::Minor);
            self.heap.allocate(kind.class(), kind.layout().0, size, true).expect("the heap has room")
        })
    }

    fn allocate(&mut self) {
        let kind = *self.random.choice(Kind::VARIANTS).unwrap();
        let longest = if self.random.u8(..50) == 0 { 5000 } else { 12 };
        let length = self.random.usize(..longest);
        let (size, fields) = match kind {
            Kind::Array => (array_size(length, slot_shift()), length),
            Kind::Bytes => (array_size(length, 0), 0),
            _ => (kind.layout().1, kind.layout().2.len()),
        };
        let (id, space) = (self.next_id, self.random.u16(..1000));
        let place = match space {
            0..30 => self.heap.allocate_pinned(kind.class(), size, space == 0).unwrap(),
            30..40 => self.heap.allocate_old(kind.class(), kind.layout().0, size, true).unwrap(),
            _ => self.room(kind, size),
        };
        name(place, id);
        match space {
            0 => self.model.permanent.push(id),
            1 => self.model.pinned = vec![place],
            _ => {}
        }
        let referent = self.pick().filter(|_| kind.is_reference());
        let bytes: Vec<_> = (0..if kind == Kind::Bytes { length } else { 0 }).map(|_| self.random.u8(..)).collect();
        // SAFETY: the object's kind has these, and its size is for this length.
        unsafe {
            match kind {
                Kind::Array | Kind::Bytes => place.write(ARRAY_LENGTH, length as u32),
                Kind::Weak | Kind::Soft => place.write_ref(REFERENT, self.model.place(referent)),
                Kind::Small | Kind::Wide => {}
            }
            bytes.iter().enumerate().for_each(|(index, &byte)| place.write(ARRAY_BASE + index, byte));
        }
        self.model.objects.insert(id, Object { kind, place, fields: vec![None; fields], referent, bytes });
        self.next_id += 1;
    }

    fn clone_into_old_space(&mut self) {
        let Some(original) = self.pick().map(|id| self.model.objects[&id].clone()) else { return };
        let (kind, size) = (original.kind, original.place.size());
        if kind.is_reference() {
            return;
        }
        let place = name(self.heap.allocate_old(kind.class(), kind.layout().0, size, true).unwrap(), self.next_id);
        // SAFETY: the copy is new, and like the original.
        unsafe { barrier::clone(original.place, place, size) };
        self.model.objects.insert(self.next_id, Object { place, ..original });
        self.next_id += 1;
    }

    fn store(&mut self) {
        let (Some((id, field)), value) = (self.pick_slot(), self.pick()) else { return };
        let object = &self.model.objects[&id];
        let (slot, old, new) = (object.slot(field), self.model.place(object.fields[field]), self.model.place(value));
        // SAFETY: the slot is one of the object's.
        unsafe {
            if self.random.bool() {
                barrier::store(object.place, slot, new);
            } else {
                assert_eq!(barrier::compare_exchange(object.place, slot, old, new), old);
            }
        }
        self.model.objects.get_mut(&id).unwrap().fields[field] = value;
    }

    fn copy_elements(&mut self) {
        let (Some((source, from)), Some((target, to))) = (self.pick_slot(), self.pick_slot()) else { return };
        let source = self.model.objects[&source].clone();
        let target = self.model.objects.get_mut(&target).unwrap();
        if source.kind == Kind::Array && target.kind == Kind::Array {
            let count = (source.fields.len() - from).min(target.fields.len() - to);
            // SAFETY: both ranges lie in their arrays.
            unsafe { barrier::copy(source.slot(from), target.place, target.slot(to), count * slot_size()) };
            target.fields[to..to + count].copy_from_slice(&source.fields[from..from + count]);
        }
    }

    fn hold_array(&mut self) {
        let picked = self.pick().map(|id| &self.model.objects[&id]);
        let array = picked.filter(|object| object.kind == Kind::Bytes).map(|object| object.place);
        self.model.held.extend(array);
        if self.model.held.len() > 3 {
            self.model.held.remove(0);
        }
    }

    fn advance_cycle(&mut self) {
        let looks = AtomicU32::new(self.random.u32(..8));
        let should_stop = || looks.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_err();
        self.heap.step(&self.model.table, self.random.bool(), &should_stop);
    }

    fn step(&mut self) {
        match self.random.u16(..10_000) {
            0 if self.random.bool() => self.collect(Collection::LastResort),
            0 => self.collect(Collection::Full),
            1 => self.collect(Collection::Idle),
            2..10 => self.collect(Collection::Concurrent),
            10..30 => self.collect(Collection::Minor),
            30..60 => self.clone_into_old_space(),
            60..100 => self.hold_array(),
            100..200 => self.advance_cycle(),
            200..700 => self.model.roots[self.random.usize(..ROOTS)] = self.pick(),
            700..2000 => self.copy_elements(),
            2000..5000 => self.allocate(),
            _ => self.store(),
        }
    }

    fn collect(&mut self, kind: Collection) {
        self.compare_and_enqueue();
        let model = &mut self.model;
        let strong = model.strongly_reachable(kind != Collection::LastResort);
        model.once_weak.extend(model.objects.keys().filter(|id| !strong.contains(id)));
        model.words = (0..ROOTS).map(|root| model.word(root)).collect();
        let first = model.words.as_mut_ptr();
        // A root may be listed twice.
        model.slots = (0..ROOTS).chain(0..10).map(|root| first.wrapping_add(root)).collect();
        let (table, held) =
            (model.table.clone(), Vec::from_iter(model.held.iter().map(|array| array.header().upper())));
        *table.0.lock() = std::mem::take(&mut model.objects);
        // SAFETY: no other thread uses the heap, and the model has all the roots.
        let report = unsafe { self.heap.collect(kind, 0, 0, model, &table) };
        model.objects = std::mem::take(&mut table.0.lock());

        let survivors: BTreeSet<_> = model.objects.keys().copied().collect();
        assert!(strong.is_subset(&survivors), "a reachable object has been lost");
        assert!(!report.full || survivors == strong, "a full collection has kept garbage");
        assert!(held.iter().map(|id| model.objects[id].place).eq(model.held.iter().copied()), "a held array has moved");
        (0..ROOTS).for_each(|root| assert_eq!(model.words[root], model.word(root)));
        self.compare_and_enqueue();
        self.seen[usize::from(report.full)] += 1;
        self.seen[2] += usize::from(self.heap.take_finished_cycle().is_some());
    }

    fn compare_and_enqueue(&mut self) {
        let cleared = self.compare();
        assert_eq!(self.take_pending(), cleared);
        cleared.iter().for_each(|id| self.model.objects.get_mut(id).unwrap().referent = None);
        self.seen[3] += cleared.len();
    }

    /// Checks every survivor, and gives the references that have been cleared.
    fn compare(&self) -> BTreeSet<Id> {
        let mut cleared = BTreeSet::new();
        for (&id, object) in &self.model.objects {
            let header = object.place.header();
            assert_eq!((header.upper(), header.class_address()), (id, object.kind.class()));
            for (field, &target) in object.fields.iter().enumerate() {
                assert_eq!(load(object.slot(field)), self.model.place(target), "field {field} of object {id}");
            }
            // SAFETY: the array has that many.
            let byte = |index| unsafe { object.place.read::<u8>(ARRAY_BASE + index) };
            assert!((0..object.bytes.len()).map(byte).eq(object.bytes.iter().copied()), "the bytes of object {id}");
            let Some(referent) = object.referent else { continue };
            // SAFETY: it is a reference object.
            match unsafe { object.place.read_ref(REFERENT) } {
                None => {
                    assert!(self.model.once_weak.contains(&referent) && cleared.insert(id), "{id} was cleared early")
                }
                found => assert_eq!(found, self.model.place(Some(referent))),
            }
        }
        cleared
    }

    /// Unlinks them, as Java's reference handler does.
    fn take_pending(&self) -> BTreeSet<Id> {
        let (mut next, mut pending) = (self.heap.take_pending_references(), BTreeSet::new());
        while let Some(reference) = next {
            assert!(pending.insert(reference.header().upper()), "a reference is pending twice");
            next = load(reference.address() + LAYOUT.discovered);
            // SAFETY: it is a reference object.
            unsafe { reference.write_ref(LAYOUT.discovered, None) };
        }
        pending
    }
}

fn agrees_with_the_model(threads: usize) {
    let _alone = ADDRESS_SPACE.lock();
    let mut evacuated = 0;
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut run = Run::new(seed, threads);
        (0..STEPS).for_each(|_| run.step());
        run.collect(Collection::LastResort);
        assert!(run.seen.iter().all(|&count| count > 1), "the run has met too little: {:?}", run.seen);
        evacuated += run.model.evacuated;
    }
    assert!(evacuated > 0, "no sparse block has been emptied");
}

#[test]
fn one_worker_agrees_with_the_model() {
    agrees_with_the_model(1);
}

#[test]
fn several_workers_agree_with_the_model() {
    agrees_with_the_model(4);
}

#[test]
#[should_panic(expected = "is not marked")]
fn the_verifier_finds_a_store_that_has_missed_its_barrier() {
    let _alone = ADDRESS_SPACE.lock();
    let mut run = Run::new(0, 1);
    let [holder, hidden] = [1, 2].map(|id| {
        let place = name(run.heap.allocate_old(Kind::Small.class(), Shape::Instance, 32, true).unwrap(), id);
        run.model
            .objects
            .insert(id, Object { kind: Kind::Small, place, fields: vec![None; 3], referent: None, bytes: vec![] });
        place
    });
    // A list keeps the marker busy for longer than a pause lasts.
    let mut head = None;
    for _ in 0..4000 {
        let array = run
            .heap
            .allocate_old(Kind::Array.class(), Shape::References, array_size(8000, slot_shift()), true)
            .unwrap();
        // SAFETY: the array is new, and has room for these.
        unsafe {
            array.write(ARRAY_LENGTH, 8000);
            array.write_ref(ARRAY_BASE, head.replace(array));
        }
    }
    run.model.roots[0] = Some(1);
    run.model.pinned = Vec::from_iter(head);
    let pause = |run: &mut Run, kind| {
        run.model.words = vec![holder.address()];
        run.model.slots = vec![run.model.words.as_mut_ptr()];
        // SAFETY: no other thread uses the heap.
        unsafe { run.heap.collect(kind, 0, 0, &mut run.model, &Table::default()) };
    };
    pause(&mut run, Collection::Concurrent);
    run.heap.step(&Table::default(), true, &|| false);
    // SAFETY: that is a field of the object's. The collector is not told, which is the fault to be found.
    unsafe { reference::write_as(false, holder.address() + 8, hidden.address()) };
    (0..10).for_each(|_| pause(&mut run, Collection::Minor));
}

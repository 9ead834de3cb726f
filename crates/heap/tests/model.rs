//! Runs the heap beside a model, on random object graphs. A failure prints its seed.
//!
//! Each object has its number where the identity hash goes, and all are held weakly. So after a collection the heap has
//! said which survived and where, and each of those is compared with the model.

use davit_abi::barrier::{self, SLOT_SHIFT, SLOT_SIZE};
use davit_abi::layout::{ARRAY_BASE, ARRAY_LENGTH, Shape, array_size};
use davit_abi::space::{CARD_TABLE, HEAP};
use davit_abi::{ClassBlock, Header, ObjRef, space::METADATA};
use davit_heap::{Collection, Config, Heap, ReferenceLayout, Roots, memory};
use fastrand::Rng;
use parking_lot::Mutex;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::Relaxed;
use strum::VariantArray;

const SEEDS: u64 = 6;
const STEPS: usize = 40_000;
const ROOTS: usize = 300;
const LAYOUT: ReferenceLayout = ReferenceLayout { referent: 8, next: 12, discovered: 16, timestamp: 24 };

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
        (METADATA.start + self as usize * Header::CLASS_ALIGNMENT) as u32
    }

    /// Its shape, an instance's size, and the offsets of the fields that a program uses.
    fn layout(self) -> (Shape, usize, &'static [usize]) {
        match self {
            Kind::Small => (Shape::Instance, 24, &[8, 12, 20]),
            Kind::Wide => (Shape::Instance, 608, &[8, 252, 256, 604]),
            Kind::Array => (Shape::References, 0, &[]),
            Kind::Bytes => (Shape::Primitives, 0, &[]),
            Kind::Weak => (Shape::WeakReference, 32, &[20]),
            Kind::Soft => (Shape::SoftReference, 32, &[20]),
        }
    }

    fn is_reference(self) -> bool {
        matches!(self, Kind::Weak | Kind::Soft)
    }

    fn define(self, mirror: usize) {
        let (shape, size, fields) = self.layout();
        let links = if self.is_reference() { &[LAYOUT.next, LAYOUT.discovered][..] } else { &[] };
        let (near, far): (Vec<usize>, _) = fields.iter().chain(links).partition(|&&offset| offset < 64 * SLOT_SIZE);
        let block = ClassBlock {
            instance_size: size as u32,
            shape,
            element_shift: if self == Kind::Array { SLOT_SHIFT } else { 0 },
            state: 0.into(),
            biasable: 0.into(),
            near_references: near.iter().map(|offset| 1 << (offset / SLOT_SIZE)).sum(),
            mirror: (mirror as u32).into(),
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
            if self.kind == Kind::Array { ARRAY_BASE + field * SLOT_SIZE } else { self.kind.layout().2[field] };
        self.place.address() + offset
    }
}

#[derive(Default)]
struct Model {
    /// Those that no collection has found dead.
    objects: BTreeMap<Id, Object>,
    roots: Vec<Option<Id>>,
    /// What the collector sees of the roots. Each has a tag in its low bits.
    words: Vec<usize>,
    slots: Vec<*mut usize>,
    /// Pinned objects that are in use although no slot refers to them.
    held: Vec<ObjRef>,
    permanent: Vec<Id>,
}

impl Roots for Model {
    fn slots(&self) -> &[*mut usize] {
        &self.slots
    }

    fn pinned(&self) -> &[ObjRef] {
        &self.held
    }

    fn sweep(&mut self, _: bool, survivor: &dyn Fn(ObjRef) -> Option<ObjRef>) {
        self.objects.retain(|_, object| survivor(object.place).map(|place| object.place = place).is_some());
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
        work.extend(self.held.iter().map(|object| object.header().upper()));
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
    heap: Heap,
    model: Model,
    random: Rng,
    next_id: Id,
    /// How many minor collections there have been, how many full ones, and how many references they have cleared.
    seen: [usize; 3],
}

/// The heap's addresses are fixed, so a process can have only one at a time.
static ADDRESS_SPACE: Mutex<()> = Mutex::new(());

impl Drop for Run {
    fn drop(&mut self) {
        // SAFETY: only this run has mappings there.
        unsafe { libc::munmap(CARD_TABLE.start as _, HEAP.end - CARD_TABLE.start) };
    }
}

fn stamp(address: usize, kind: Kind, id: Id) -> ObjRef {
    // SAFETY: callers pass fresh memory.
    let place = unsafe { ObjRef::at(address) };
    place.mark_word().store(Header::new(kind.class()).with_upper(id).0, Relaxed);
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
            max_eden_size: 256 << 10 << (seed % 3),
            threads,
            soft_reference_millis: 1000,
            poison: true,
            verify: true,
        };
        let heap = Heap::new(config).unwrap();
        heap.set_reference_layout(LAYOUT);
        memory::reserve(METADATA).unwrap();
        let mirror = stamp(heap.allocate_pinned(ARRAY_BASE, true).unwrap(), Kind::Bytes, 0);
        Kind::VARIANTS.iter().for_each(|kind| kind.define(mirror.address()));
        let model = Model { roots: vec![None; ROOTS], ..Model::default() };
        Run { heap, model, random: Rng::with_seed(seed), next_id: 1, seen: [0; 3] }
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

    fn room(&mut self, size: usize) -> usize {
        self.heap.allocate(size, false).unwrap_or_else(|| {
            self.collect(Collection::Minor);
            self.heap.allocate(size, true).expect("the heap has room")
        })
    }

    fn allocate(&mut self) {
        let kind = *self.random.choice(Kind::VARIANTS).unwrap();
        let longest = if self.random.u8(..50) == 0 { 5000 } else { 12 };
        let length = self.random.usize(..longest);
        let (size, fields) = match kind {
            Kind::Array => (array_size(length, SLOT_SHIFT), length),
            Kind::Bytes => (array_size(length, 0), 0),
            _ => (kind.layout().1, kind.layout().2.len()),
        };
        let (id, space) = (self.next_id, self.random.u16(..1000));
        let address = match space {
            0..30 => self.heap.allocate_pinned(size, space == 0).unwrap(),
            30..60 => self.heap.allocate_old(size, true).unwrap(),
            _ => self.room(size),
        };
        let place = stamp(address, kind, id);
        match space {
            0 => self.model.permanent.push(id),
            1 => self.model.held = vec![place],
            _ => {}
        }
        let referent = self.pick().filter(|_| kind.is_reference());
        let bytes: Vec<_> = (0..if kind == Kind::Bytes { length } else { 0 }).map(|_| self.random.u8(..)).collect();
        // SAFETY: the object's kind has these, and its size is for this length.
        unsafe {
            match kind {
                Kind::Array | Kind::Bytes => place.write(ARRAY_LENGTH, length as u32),
                Kind::Weak | Kind::Soft => place.write_ref(LAYOUT.referent, self.model.place(referent)),
                Kind::Small | Kind::Wide => {}
            }
            bytes.iter().enumerate().for_each(|(index, &byte)| place.write(ARRAY_BASE + index, byte));
        }
        self.model.objects.insert(id, Object { kind, place, fields: vec![None; fields], referent, bytes });
        self.next_id += 1;
    }

    fn clone_into_old_space(&mut self) {
        let Some(original) = self.pick().map(|id| self.model.objects[&id].clone()) else { return };
        let size = original.place.size();
        let place = stamp(self.heap.allocate_old(size, true).unwrap(), original.kind, self.next_id);
        // SAFETY: the copy is new, and like the original.
        unsafe { barrier::clone(original.place, place, size, false) };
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
                barrier::store(slot, new);
            } else {
                assert_eq!(barrier::compare_exchange(slot, old, new), old);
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
            unsafe { barrier::copy(source.slot(from), target.slot(to), count * SLOT_SIZE) };
            target.fields[to..to + count].copy_from_slice(&source.fields[from..from + count]);
        }
    }

    fn step(&mut self) {
        match self.random.u16(..10_000) {
            0 => self.collect(Collection::LastResort),
            1..3 => self.collect(Collection::Full),
            3..8 => self.collect(Collection::Minor),
            8..100 => self.clone_into_old_space(),
            100..600 => self.model.roots[self.random.usize(..ROOTS)] = self.pick(),
            600..2000 => self.copy_elements(),
            2000..5000 => self.allocate(),
            _ => self.store(),
        }
    }

    fn collect(&mut self, kind: Collection) {
        let model = &mut self.model;
        let strong = model.strongly_reachable(kind != Collection::LastResort);
        model.words = (0..ROOTS).map(|root| model.word(root)).collect();
        let first = model.words.as_mut_ptr();
        // A root may be listed twice.
        model.slots = (0..ROOTS).chain(0..10).map(|root| first.wrapping_add(root)).collect();
        // SAFETY: no other thread uses the heap, and the model has all the roots.
        let report = unsafe { self.heap.collect(kind, 0, 0, model) };

        let survivors: BTreeSet<_> = model.objects.keys().copied().collect();
        assert!(strong.is_subset(&survivors), "a reachable object has been lost");
        assert!(!report.full || survivors == strong, "a full collection has kept garbage");
        (0..ROOTS).for_each(|root| assert_eq!(model.words[root], model.word(root)));
        let cleared = self.compare(&strong);
        assert_eq!(self.take_pending(), cleared);
        cleared.iter().for_each(|id| self.model.objects.get_mut(id).unwrap().referent = None);
        self.seen[usize::from(report.full)] += 1;
        self.seen[2] += cleared.len();
    }

    /// Checks every survivor, and gives the references that have been cleared.
    fn compare(&self, strong: &BTreeSet<Id>) -> BTreeSet<Id> {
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
            match load(object.place.address() + LAYOUT.referent) {
                None => assert!(!strong.contains(&referent) && cleared.insert(id), "reference {id} was cleared early"),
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
    for seed in 0..SEEDS {
        println!("seed {seed}");
        let mut run = Run::new(seed, threads);
        (0..STEPS).for_each(|_| run.step());
        run.collect(Collection::LastResort);
        assert!(run.seen.iter().all(|&count| count > 1), "the run has met too little: {:?}", run.seen);
    }
}

#[test]
fn one_worker_agrees_with_the_model() {
    agrees_with_the_model(1);
}

#[test]
fn several_workers_agree_with_the_model() {
    agrees_with_the_model(4);
}

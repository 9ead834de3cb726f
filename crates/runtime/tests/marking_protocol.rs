//! Model-checks the barrier's own code, with a model of the marker and of the pause that ends marking, on loom's atomics.
//!
//! Two threads move the only references to two objects from a holder that the marker may not have scanned into one that
//! it may have, while a lock changes that one's header. Joining a thread stands for stopping it.

use davit_abi::Header;
use davit_abi::barrier::Watch;
use loom::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::Arc;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};

const NULL: usize = 0;
const EARLY: usize = 1;
const LATE: usize = 2;
const HIDDEN: [usize; 2] = [3, 4];

#[derive(Default)]
struct Object {
    header: AtomicU64,
    is_card_dirty: AtomicBool,
    fields: [AtomicUsize; 2],
}

impl Watch for Object {
    fn header(&self) -> Header {
        Header(self.header.load(Relaxed))
    }

    fn clear_watched(&self) -> Header {
        Header(self.header.fetch_and(!Header::WATCHED, Relaxed))
    }

    fn is_card_dirty(&self) -> bool {
        self.is_card_dirty.load(Relaxed)
    }

    fn dirty_card(&self) {
        self.is_card_dirty.store(true, Relaxed);
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Fault {
    None,
    /// Marking ends when the marker runs out of work, with no look at the logs.
    LogIsIgnored,
    /// A pause does not shade the threads' roots.
    RootsAreIgnored,
}

/// What a thread has when it stops.
struct Stopped {
    log: Vec<usize>,
    root: usize,
}

/// Unless it `stores` the object, it keeps it in a root, and takes the lock.
fn mutate(heap: &[Object], field: usize, stores: bool) -> Stopped {
    let taken = heap[LATE].fields[field].load(Relaxed);
    heap[LATE].fields[field].store(NULL, Relaxed);
    if !stores {
        heap[EARLY].header.fetch_or(Header::LOCKED, AcqRel);
        return Stopped { log: Vec::new(), root: taken };
    }
    heap[EARLY].fields[field].store(taken, Relaxed);
    Stopped { log: Vec::from_iter(heap[EARLY].claim().then_some(EARLY)), root: NULL }
}

fn mark(heap: &[Object], marked: &mut [bool], mut grey: Vec<usize>) {
    while let Some(object) = grey.pop() {
        if object != NULL && !std::mem::replace(&mut marked[object], true) && object <= LATE {
            grey.extend(heap[object].fields.iter().map(|field| field.load(Relaxed)));
        }
    }
}

fn check(header: u64, both_store: bool, fault: Fault) {
    loom::model(move || {
        let heap: Arc<[Object; 3]> = Arc::default();
        heap[EARLY].header.store(header, Relaxed);
        heap[LATE].fields.iter().zip(HIDDEN).for_each(|(field, hidden)| field.store(hidden, Relaxed));
        let threads = [true, both_store].into_iter().enumerate().map(|(field, stores)| {
            let heap = heap.clone();
            loom::thread::spawn(move || mutate(&heap[..], field, stores))
        });
        let (threads, mut marked) = (Vec::from_iter(threads), [false; 5]);
        mark(&heap[..], &mut marked, vec![LATE, EARLY]);

        let stopped = Vec::from_iter(threads.into_iter().map(|thread| thread.join().unwrap()));
        let logged =
            Vec::from_iter(stopped.iter().flat_map(|thread| &thread.log).filter(|_| fault != Fault::LogIsIgnored));
        let mut shaded = Vec::from_iter(stopped.iter().map(|it| it.root).filter(|_| fault != Fault::RootsAreIgnored));
        shaded.extend(logged.iter().flat_map(|&&object| &heap[object].fields).map(|field| field.load(Relaxed)));
        mark(&heap[..], &mut marked, shaded);

        assert!(HIDDEN.iter().all(|&object| marked[object]), "a reachable object is not marked");
        assert!(header & Header::CARDED != 0 || logged.len() <= 1, "an object is logged twice");
        assert_eq!(heap[EARLY].header().has(Header::LOCKED), !both_store, "the barrier has undone a lock");
    });
}

#[test]
fn marking_finds_what_threads_hide_in_objects_and_arrays() {
    for header in [Header::WATCHED, Header::WATCHED | Header::CARDED] {
        [false, true].into_iter().for_each(|both_store| check(header, both_store, Fault::None));
    }
}

#[test]
#[should_panic(expected = "is not marked")]
fn marking_cannot_end_without_the_logs() {
    check(Header::WATCHED, false, Fault::LogIsIgnored);
}

#[test]
#[should_panic(expected = "is not marked")]
fn marking_cannot_end_without_the_roots() {
    check(Header::WATCHED, false, Fault::RootsAreIgnored);
}

//! The numbers that an agent has put on objects. Only a thread that is running may use them.

use davit_abi::ObjRef;
use davit_runtime::Thread;
use davit_runtime::model::Weak;
use davit_runtime::services::objects::collection::pauses;
use rustc_hash::FxHashMap;

/// They are filed by address, and filed again at the first use after a pause. So pauses cost no more for them, and no object
/// needs a hash. The address of a dead object is not used again before the next pause.
#[derive(Default)]
pub struct Tags {
    by_address: FxHashMap<ObjRef, (Weak, i64)>,
    pauses: u64,
    /// Those of dead objects, if the agent is to hear of them.
    pub freed: Option<Vec<i64>>,
}

impl Tags {
    pub fn file_again(&mut self) {
        let thread = Thread::current();
        self.pauses = pauses();
        let place = |weak: &Weak| thread.scope(|| weak.get(thread).map(|object| object.raw()));
        let moved = Vec::from_iter(self.by_address.extract_if(|&old, (weak, _)| place(weak) != Some(old)));
        for (_, (weak, tag)) in moved {
            match place(&weak) {
                Some(object) => _ = self.by_address.insert(object, (weak, tag)),
                None => self.freed.iter_mut().for_each(|freed| freed.push(tag)),
            }
        }
    }

    fn current(&mut self) -> &mut FxHashMap<ObjRef, (Weak, i64)> {
        if self.pauses != pauses() {
            self.file_again();
        }
        &mut self.by_address
    }

    /// 0 for none.
    pub fn get(&mut self, object: ObjRef) -> i64 {
        self.current().get(&object).map_or(0, |entry| entry.1)
    }

    pub fn set(&mut self, object: ObjRef, tag: i64) {
        let weak = || Thread::current().scope(|| Weak::new(Thread::current().handle(object)));
        match tag {
            0 => _ = self.current().remove(&object),
            _ => self.current().entry(object).or_insert_with(|| (weak(), 0)).1 = tag,
        }
    }

    pub fn all(&mut self) -> impl Iterator<Item = (ObjRef, i64)> {
        self.current().iter().filter(|(_, entry)| !entry.0.is_cleared()).map(|(&object, entry)| (object, entry.1))
    }
}

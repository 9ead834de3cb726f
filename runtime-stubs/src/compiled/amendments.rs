//! What a debugger has done to a compiled frame, which takes effect when that is rebuilt for the interpreter.

use davit_runtime::frames::{CompiledFrame, DIVERSIONS, diversion};
use davit_runtime::model::KeptValue;
use davit_runtime::{Global, Handle, Thread};
use parking_lot::Mutex;
use std::collections::BTreeMap;

/// By the number in a frame's diverted return address. A frame without any has 0 there.
static ALL: Mutex<BTreeMap<usize, Amendments>> = Mutex::new(BTreeMap::new());

#[derive(Default)]
pub(super) struct Amendments {
    /// The objects that the code did without, if the debugger has seen them.
    pub objects: Vec<Global>,
    /// By the index of a Java frame, from the outermost, and a slot.
    pub locals: BTreeMap<(usize, u16), KeptValue>,
}

fn number_of(frame: CompiledFrame) -> usize {
    diversion(frame.return_address()).map_or(0, |(_, number)| number)
}

impl Amendments {
    pub fn take(frame: CompiledFrame) -> Amendments {
        Some(number_of(frame)).filter(|&number| number != 0).and_then(|it| ALL.lock().remove(&it)).unwrap_or_default()
    }

    pub fn read<R>(frame: CompiledFrame, read: impl FnOnce(&Amendments) -> R) -> R {
        read(ALL.lock().get(&number_of(frame)).unwrap_or(&Amendments::default()))
    }

    /// Diverts the frame. `None` if too many have amendments.
    pub fn change(frame: CompiledFrame, change: impl FnOnce(&mut Amendments)) -> Option<()> {
        let mut all = ALL.lock();
        let own = Some(number_of(frame)).filter(|&number| number != 0);
        let number = own.or_else(|| (1..DIVERSIONS).find(|number| !all.contains_key(number)))?;
        frame.divert(number);
        change(all.entry(number).or_default());
        Some(())
    }

    pub fn objects(&self, thread: &Thread) -> Vec<Handle> {
        self.objects.iter().filter_map(|object| object.get(thread)).collect()
    }
}

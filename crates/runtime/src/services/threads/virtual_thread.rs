//! How a virtual thread and its continuation lead to each other.

use crate::model::{Handle, Loader, Thread, vm};
use davit_classfile::Type;

crate::known! {
    VIRTUAL_THREAD = "java/lang/VirtualThread" { OWN_CONTINUATION: Reference = "cont" }
    CONTINUATION = "jdk/internal/vm/Continuation" { TASK: Reference = "target", IS_DONE: u8 = "done" }
}

pub fn is_virtual(object: Handle) -> bool {
    let class = (vm().config.release >= 21).then(|| Loader::boot().find_loaded(VIRTUAL_THREAD.name.as_bytes()));
    class.flatten() == Some(object.class())
}

pub fn continuation_of(virtual_thread: Handle) -> Option<Handle> {
    virtual_thread.get(&OWN_CONTINUATION)
}

/// Its task has captured the thread, in a field whose name differs between releases.
pub fn owner_of(continuation: Handle) -> Option<Handle> {
    let task = continuation.get(&TASK)?;
    let captured = task.class().fields().iter().filter(|it| it.value_type == Type::Reference && !it.is_static());
    let owns = |&object: &Handle| is_virtual(object) && continuation_of(object) == Some(continuation);
    captured.filter_map(|field| task.get_field(field).reference()).find(owns)
}

pub fn has_ended(continuation: Handle) -> bool {
    continuation.get(&IS_DONE) != 0
}

impl Thread {
    /// The `java.lang.Thread` whose frames are the newest. Unlike `Thread.currentThread()`, it changes only with those.
    pub fn running_java_thread(&self) -> Option<Handle> {
        self.carried().map_or_else(|| self.java_thread(), |(continuation, _)| owner_of(continuation))
    }
}

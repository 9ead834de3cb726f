//! What the VM tells those who listen.

use super::{ClassRef, MethodRef};

#[derive(Clone, Copy)]
pub enum Event<'a> {
    ClassDefined(ClassRef),
    ClassLinked(ClassRef),
    /// With the world stopped: they are about to be freed.
    ClassesUnloaded(&'a [ClassRef]),
    /// It has bytecode, and is about to run for the first time.
    MethodStarted(MethodRef),
    /// The interpreter has linked the instruction at this bci.
    InstructionLinked(MethodRef, u16),
}

pub trait Listener: Send + Sync {
    /// Must neither collect nor throw.
    fn hear(&self, event: Event);
}

pub struct Events(pub Vec<&'static dyn Listener>);

impl Events {
    pub fn post(&self, event: Event) {
        self.0.iter().for_each(|listener| listener.hear(event));
    }
}

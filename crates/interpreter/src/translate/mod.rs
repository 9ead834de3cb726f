//! Bytecode to instructions.

mod discard;
mod emit;
mod stack;

pub use discard::make_room;

use crate::machine::Ip;
use crate::translation::Translation;
use davit_runtime::MethodRef;

/// The method must have bytecode. Unless it has a frame, this is good until the next safepoint.
pub fn translation_of(method: MethodRef) -> &'static Translation {
    let translation = &method.body().expect("it has bytecode").translation;
    translation.get_or_init(|| Box::new(emit::whole(method))).downcast_ref().expect("only this sets it")
}

/// An instruction that runs the bytecode at `bci` on a frame that has every value in its own slot.
pub fn resumption(method: MethodRef, bci: u16) -> Ip {
    let translation = translation_of(method);
    translation.resumptions.lock().entry(bci).or_insert_with(|| emit::fragment(method, translation, bci)).at(0)
}

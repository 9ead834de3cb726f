//! Bytecode to instructions.

mod discard;
mod emit;
mod observe;
mod prebuilt;
mod stack;

pub use discard::make_room;
pub use observe::observe;
pub use prebuilt::{TRANSLATOR, rebind};

use crate::machine::Ip;
use crate::translation::{Translation, observed_piece};
use davit_runtime::base::stats;
use davit_runtime::{MethodRef, vm};

/// The method must have bytecode. Unless it has a frame, this is good until the next safepoint.
pub fn translation_of(method: MethodRef) -> &'static Translation {
    let body = method.body().expect("it has bytecode");
    let translate = || {
        let prebuilt = prebuilt::take(method, body);
        if prebuilt.is_some() { &stats::TRANSLATIONS_ADOPTED } else { &stats::METHODS_TRANSLATED }.add(1);
        let translation = prebuilt.unwrap_or_else(|| Box::new(emit::whole(method, observe::make_observed)));
        if vm().debugging.observes(method) {
            observe::divert(&translation);
        }
        translation as _
    };
    body.translation.get_or_init(translate).downcast_ref().expect("only this sets it")
}

/// Where to go on at `bci` in a frame that has every value in its own slot. For a frame that `is_calling`, it is the call.
pub fn resumption(method: MethodRef, bci: u16, is_calling: bool, is_observed: bool) -> Ip {
    let translation = translation_of(method);
    let mut pieces = translation.resumptions();
    if is_observed || translation.is_diverted() {
        return observed_piece(method).probe(bci).offset(is_calling.into());
    }
    pieces.entry(bci).or_insert_with(|| emit::fragment(method, translation, bci)).at(0)
}

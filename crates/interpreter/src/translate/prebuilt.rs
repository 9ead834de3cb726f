//! Translations in the class image. Their handlers are kept as distances, since each process has the VM elsewhere.

use super::{emit, observe};
use crate::handlers::link::{is_unlinked, link, link_ahead};
use crate::machine::Handler;
use crate::translation::Translation;
use davit_runtime::MethodRef;
use davit_runtime::base::prebuilt::{boxed, settle};
use davit_runtime::model::Body;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

fn origin() -> usize {
    link as Handler as usize
}

/// Gives a twin in a draft its translation, if the method has one. The thread is running.
pub fn prebuild(method: MethodRef, twin: MethodRef) {
    let (Some(body), Some(own)) = (method.body_if_prepared(), twin.body_if_prepared()) else { return };
    let (used, stored) = (Translation::existing(method), body.prebuilt.load(Acquire) as *const Translation);
    // SAFETY: the image's memory is never freed, and taking a translation leaves this list as it is.
    let earlier = (!stored.is_null()).then(|| unsafe { &*(*stored).expected_links });
    let Some(earlier) = used.map(|used| &*used.expected_links).or(earlier) else { return };
    let mut translation = emit::whole(twin, observe::make_observed);
    let links = (0..).zip(translation.main.instructions.iter()).filter(|(index, instruction)| {
        let has_run = || used.is_some_and(|used| !is_unlinked(&used.main.at(*index)));
        is_unlinked(instruction) && (has_run() || earlier.binary_search(index).is_ok())
    });
    translation.expected_links = settle(links.map(|(index, _)| index).collect());
    translation.main.instructions.iter().for_each(|instruction| instruction.shift_handler(origin().wrapping_neg()));
    own.prebuilt.store(Box::into_raw(boxed(translation)) as usize, Relaxed);
}

/// The method's translation from the image, linked as far as can be without any effect. There is one only once.
pub(super) fn take(method: MethodRef, body: &Body) -> Option<Box<Translation>> {
    let stored = std::ptr::NonNull::new(body.prebuilt.swap(0, Acquire) as *mut Translation)?;
    // SAFETY: `prebuild` has made it from a box, and the swap has made it this thread's.
    let mut translation = unsafe { Box::from_raw(stored.as_ptr()) };
    translation.make_observed = observe::make_observed;
    translation.main.instructions.iter().for_each(|instruction| instruction.shift_handler(origin()));
    translation.expected_links.iter().for_each(|&index| _ = link_ahead(translation.main.at(index), method));
    Some(translation)
}

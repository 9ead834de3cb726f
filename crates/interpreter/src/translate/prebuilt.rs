//! Translations in the class image. Their handlers are kept as distances, since each process has the VM elsewhere.
//!
//! Most instructions are linked there, to other classes of the image. On a method's first call, those whose class has not
//! been loaded, or is not the image's, are unlinked again.

use super::{emit, observe};
use crate::handlers::link::{install, is_unlinked, link, link_ahead};
use crate::machine::{Handler, Ip};
use crate::operands::{FIELD_OFFSET, GUARD_CLASS, METHOD, MIRROR};
use crate::translation::{ExpectedLink, Translation};
use davit_classfile::bytecode::{self, Instruction as Bytecode};
use davit_classfile::tag;
use davit_runtime::MethodRef;
use davit_runtime::base::prebuilt::{boxed, prefetch, settle};
use davit_runtime::model::Body;
use davit_runtime::operations::twins::{Translator, Twins};
use davit_runtime_stubs::linking::{Call, Link, Linked, peek_site};
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub static TRANSLATOR: Translator = Translator { translate, link: link_twin };

fn origin() -> usize {
    link as Handler as usize
}

fn bytecode_at(method: MethodRef, bci: u16) -> Option<Bytecode<'static>> {
    bytecode::decode(&method.body()?.code.bytes, bci.into()).map(|(bytecode, _)| bytecode)
}

/// Gives the twin a translation, if the method has one.
fn translate(method: MethodRef, twin: MethodRef) {
    let (Some(body), Some(own)) = (method.body_if_prepared(), twin.body_if_prepared()) else { return };
    let (stored, used) = (body.prebuilt.load(Acquire) as *const Translation, Translation::existing(method));
    // SAFETY: the image's memory is never freed, and taking a translation leaves this list as it is.
    let earlier = (!stored.is_null()).then(|| unsafe { &*(*stored).expected_links });
    let Some(earlier) = used.map(|used| &*used.expected_links).or(earlier) else { return };
    let mut translation = emit::whole(twin, observe::make_observed);
    let links = (0..).zip(translation.main.instructions.iter()).filter(|&(index, instruction)| {
        let has_run = || used.is_some_and(|used| !is_unlinked(&used.main.at(index)));
        let was_expected = || earlier.binary_search_by_key(&index, |expected| expected.instruction).is_ok();
        // The others need objects.
        let needs_only_classes = || match bytecode_at(method, instruction.bci) {
            Some(Bytecode::Ldc(index)) => method.pool().tag(index) == tag::CLASS,
            other => !matches!(other, Some(Bytecode::InvokeDynamic(_))),
        };
        is_unlinked(instruction) && (has_run() || was_expected()) && needs_only_classes()
    });
    let links = links.map(|(instruction, _)| ExpectedLink { instruction, class: 0, is_static_field: false });
    translation.expected_links = settle(links.collect());
    own.prebuilt.store(Box::into_raw(boxed(translation)) as usize, Relaxed);
}

fn link_twin(method: MethodRef, twin: MethodRef, twins: &Twins) {
    let stored = twin.body_if_prepared().map_or(0, |body| body.prebuilt.load(Relaxed)) as *mut Translation;
    // SAFETY: `translate` has made it, in this thread's draft.
    let Some(Translation { main, expected_links, .. }) = (unsafe { stored.as_mut() }) else { return };
    for expected in expected_links {
        let ip = main.at(expected.instruction);
        if let Some((bytecode, class, linked)) = link_among_twins(method, ip.bci, twins) {
            install(ip, twin, bytecode, linked);
            expected.class = class;
            expected.is_static_field = matches!(bytecode, Bytecode::GetStatic(_) | Bytecode::PutStatic(_));
        }
    }
    main.instructions.iter().for_each(|instruction| instruction.shift_handler(origin().wrapping_neg()));
}

/// With the pool index of the class that the link depends on.
fn link_among_twins(method: MethodRef, bci: u16, twins: &Twins) -> Option<(Bytecode<'static>, u16, Linked)> {
    use Bytecode::*;
    let (bytecode, Linked { link, needs }) = (bytecode_at(method, bci)?, peek_site(method, bci)?);
    let class = match bytecode {
        GetField(index) | PutField(index) | GetStatic(index) | PutStatic(index) | Invoke(_, index) => {
            twins.is_lasting_member(method.holder(), index).then(|| method.pool().member_class(index))?
        }
        New(index) | CheckCast(index) | InstanceOf(index) => index,
        _ => return None,
    };
    let twin_of = |class: Option<_>| class.map_or(Some(None), |class| twins.of(class).map(Some));
    let link = match link {
        Link::Field(field) => Link::Field(twins.of_field(field)?),
        Link::Class(class) => Link::Class(twins.of(class)?),
        Link::Call(call @ Call { appendix: None, .. }) => {
            Link::Call(Call { method: twins.of_method(call.method)?, interface: twin_of(call.interface)?, ..call })
        }
        _ => return None,
    };
    Some((bytecode, class, Linked { link, needs: twin_of(needs)? }))
}

/// For `Engine::rebind`.
pub fn rebind(body: &Body) {
    // SAFETY: `translate` has made it, and it is the body's.
    let Some(translation) = (unsafe { (body.prebuilt.load(Relaxed) as *mut Translation).as_mut() }) else { return };
    translation.make_observed = observe::make_observed;
    translation.main.instructions.iter().for_each(|instruction| instruction.shift_handler(origin()));
}

/// The method's translation from the image, linked as far as can be without any effect. There is one only once.
pub(super) fn take(method: MethodRef, body: &Body) -> Option<Box<Translation>> {
    let stored = std::ptr::NonNull::new(body.prebuilt.swap(0, Acquire) as *mut Translation)?;
    // SAFETY: `translate` has made it from a box, and the swap has made it this thread's.
    let translation = unsafe { Box::from_raw(stored.as_ptr()) };
    prefetch(translation.start().address(), size_of_val(&*translation.main.instructions));
    for expected in &translation.expected_links {
        let ip = translation.main.at(expected.instruction);
        // If it is a call, this is what it will first touch.
        prefetch(ip.get(METHOD) as usize, 128);
        if expected.class == 0 {
            link_ahead(ip, method);
        } else if !method.holder().resolves_into_image(expected.class) {
            ip.set_handler(link);
        } else if expected.is_static_field {
            follow_mirror(ip);
        }
    }
    Some(translation)
}

/// No twin is initialised, so the instruction has a guard, which names the field's class.
fn follow_mirror(ip: Ip) {
    let mirror = ip.class(GUARD_CLASS).block.mirror.load(Relaxed);
    ip.set(FIELD_OFFSET, ip.get(FIELD_OFFSET) - ip.get(MIRROR) + mirror);
    ip.set(MIRROR, mirror);
}

//! `Object`, `String`, the floating-point wrappers, and `Reference`.

use crate::support::illegal_argument;
use crate::typed::{Native, native};
use davit_abi::layout::Shape;
use davit_runtime::services::objects::collection::wait_for_pending_references;
use davit_runtime::services::objects::exceptions::CLONE_NOT_SUPPORTED;
use davit_runtime::services::objects::{known, strings};
use davit_runtime::{Handle, Result, Thread, vm};
use std::time::Duration;

pub static OBJECT: &[Native] = &[
    native("getClass", Handle::class),
    native("hashCode", Thread::identity_hash),
    native("clone", clone),
    native("notify", |thread: &Thread, this: Handle| thread.notify(this, false)),
    native("notifyAll", |thread: &Thread, this: Handle| thread.notify(this, true)),
    native("wait", wait),
];

fn clone(thread: &Thread, this: Handle) -> Result<Handle> {
    let class = this.class();
    let is_reference = || class.block.shape != Shape::Instance && this.is_instance_of(known::REFERENCE.get());
    if !class.is_array() && (!class.is_cloneable() || is_reference()) {
        return Err(thread.throw(&CLONE_NOT_SUPPORTED, class.to_string()));
    }
    thread.copy_object(this)
}

/// The amount of a timeout, which must not be negative.
pub fn timeout(thread: &Thread, amount: i64) -> Result<u64> {
    u64::try_from(amount).map_err(|_| illegal_argument(thread, "timeout value is negative"))
}

pub fn wait(thread: &Thread, this: Handle, millis: i64) -> Result<()> {
    thread.wait_or_ask_to_suspend(
        this,
        Some(Duration::from_millis(timeout(thread, millis)?)).filter(|limit| !limit.is_zero()),
    )
}

pub static STRING: &[Native] =
    &[native("intern", strings::intern), native("isBigEndian", || cfg!(target_endian = "big"))];

pub static FLOATING_POINT: &[Native] = &[
    native("floatToRawIntBits", |value: f32| value.to_bits() as i32),
    native("intBitsToFloat", |bits: i32| f32::from_bits(bits as u32)),
    native("doubleToRawLongBits", |value: f64| value.to_bits() as i64),
    native("longBitsToDouble", |bits: i64| f64::from_bits(bits as u64)),
];

pub static REFERENCE: &[Native] = &[
    native("refersTo0", |this: Handle, object: Option<Handle>| this.get(&known::REFERENCE_REFERENT) == object),
    native("clear0", |this: Handle| this.set(&known::REFERENCE_REFERENT, None)),
    native("hasReferencePendingList", || vm().heap.has_pending_references()),
    native("waitForReferencePendingList", wait_for_pending_references),
    native("getAndClearReferencePendingList", |thread: &Thread| {
        vm().heap.take_pending_references().map(|first| thread.handle(first))
    }),
];

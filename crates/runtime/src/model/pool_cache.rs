//! What a class's constant pool has resolved to.

use super::{ConstantSlot, MethodRef};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU32;

pub(crate) struct PoolCache {
    /// For each entry: 0, or the address of a class, field, method or `ConstantSlot`. Its low bits may mark it.
    pub entries: Box<[AtomicU32]>,
    /// By method address and bci, or by 0 and a signature-polymorphic method's pool index. An error is as in `entries`.
    pub call_sites: Mutex<BTreeMap<(u32, u16), std::result::Result<CallSite, u32>>>,
}

/// A linked `invokedynamic` or signature-polymorphic call: a static method, which takes the appendix last.
#[derive(Clone, Copy)]
pub struct CallSite {
    pub adapter: MethodRef,
    pub appendix: ConstantSlot,
}

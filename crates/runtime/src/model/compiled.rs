//! A method's machine code, as the frame walker and the tier policy see it.

use super::{JavaFrame, MethodRef};
use davit_abi::code::{FrameInfo, Site};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering};

pub struct CompiledMethod {
    pub addresses: Range<usize>,
    pub frame: FrameInfo,
    /// What `Scope::method` indexes. The first is the method that was compiled, whose class keeps the others loaded.
    pub methods: Box<[MethodRef]>,
    /// A frame of it has been suspended, and only a search of the continuations tells whether it still is.
    pub has_been_frozen: AtomicBool,
    /// What the stubs and the tier policy keep with it.
    pub details: Box<dyn std::any::Any + Send + Sync>,
}

impl CompiledMethod {
    pub fn java_frame(&self, scope: u32) -> JavaFrame {
        let scope = self.frame.scopes[scope as usize];
        JavaFrame { method: self.methods[scope.method as usize], bci: scope.bci }
    }

    #[inline]
    pub fn site(&self, return_address: usize) -> Option<&Site> {
        /// By return address, where its site was last found. Walks meet the same few again and again.
        static HINTS: [AtomicU16; 1024] = [const { AtomicU16::new(0) }; 1024];
        let (offset, sites) = ((return_address - self.addresses.start) as u32, &self.frame.sites);
        let hint = &HINTS[(return_address >> 2) % HINTS.len()];
        sites.get(usize::from(hint.load(Ordering::Relaxed))).filter(|site| site.offset == offset).or_else(|| {
            let index = sites.binary_search_by_key(&offset, |site| site.offset).ok()?;
            hint.store(index as u16, Ordering::Relaxed);
            Some(&sites[index])
        })
    }
}

//! Finds the compiled method that an address lies in.

use crate::MethodRef;
use crate::classes::metadata::Array;
use davit_abi::code::{FrameInfo, Site};
use davit_abi::space::CODE;
use davit_heap::memory::Table;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU16, AtomicU32, Ordering};

/// Compiled methods start at multiples of this.
pub const ALIGNMENT: usize = 64;

pub struct CompiledMethod {
    pub addresses: Range<usize>,
    pub frame: FrameInfo,
    /// What `Scope::method` indexes. The first is the method that was compiled, whose class keeps the others loaded.
    pub methods: Box<[MethodRef]>,
    /// A frame of it has been suspended, and only a search of the heap tells whether it still is.
    pub has_been_frozen: AtomicBool,
    /// What the stubs and the tier policy keep with it.
    pub details: Box<dyn std::any::Any + Send + Sync>,
}

/// For each aligned piece of the code space, the address of its `CompiledMethod`.
static OWNERS: OnceLock<Table<AtomicU32>> = OnceLock::new();

/// Makes code known to the frame walker, until it is dropped. No frame may be using the code by then.
pub struct Registration(Array<CompiledMethod>);

impl Registration {
    pub fn new(code: CompiledMethod) -> Registration {
        assert!(code.addresses.start.is_multiple_of(ALIGNMENT));
        let mut code = Some(code);
        let registration = Registration(Array::from_fn(1, |_| code.take().expect("there is one element")));
        registration.set_owner(registration.0.address());
        registration
    }

    pub fn code(&self) -> &CompiledMethod {
        &self.0[0]
    }

    fn set_owner(&self, owner: u32) {
        // SAFETY: zero is an integer.
        let owners = OWNERS.get_or_init(|| unsafe { Table::new(CODE.len() / ALIGNMENT) }.expect("address space"));
        for address in self.code().addresses.clone().step_by(ALIGNMENT) {
            owners[(address - CODE.start) / ALIGNMENT].store(owner, Ordering::Release);
        }
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.set_owner(0);
    }
}

/// The compiled method that has the byte at `address`. A signal handler may call this.
#[inline]
pub fn find(address: usize) -> Option<&'static CompiledMethod> {
    let owner = OWNERS.get()?.get(address.wrapping_sub(CODE.start) / ALIGNMENT)?.load(Ordering::Acquire);
    // SAFETY: the table holds registered code only.
    unsafe { (owner as usize as *const CompiledMethod).as_ref() }
}

impl CompiledMethod {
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

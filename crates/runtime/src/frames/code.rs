//! Finds the compiled method that an address lies in.

use crate::base::metadata::Array;
use crate::model::CompiledMethod;
use davit_abi::space::CODE;
use davit_heap::memory::Table;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Compiled methods start at multiples of this.
pub const ALIGNMENT: usize = 64;

/// For each aligned piece of the code space, the address of its `CompiledMethod`.
static OWNERS: OnceLock<Table<AtomicU32>> = OnceLock::new();

/// Makes code known to the frame walker, until it is dropped. No frame may be using the code by then.
pub struct Registration(Array<CompiledMethod>);

impl Registration {
    /// `None` if the system refuses the address space for the table of owners.
    pub fn new(code: CompiledMethod) -> Option<Registration> {
        assert!(code.addresses.start.is_multiple_of(ALIGNMENT));
        if OWNERS.get().is_none() {
            // SAFETY: zero is an integer.
            _ = OWNERS.set(unsafe { Table::new(CODE.len() / ALIGNMENT) }.ok()?);
        }
        let mut code = Some(code);
        let registration = Registration(Array::from_fn(1, |_| code.take().expect("there is one element")));
        registration.set_owner(registration.0.address());
        Some(registration)
    }

    pub fn code(&self) -> &CompiledMethod {
        &self.0[0]
    }

    fn set_owner(&self, owner: u32) {
        let owners = OWNERS.get().expect("`new` has made the table");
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

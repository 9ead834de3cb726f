//! Finds the compiled method that an address lies in.

use crate::base::metadata::Array;
use crate::model::CompiledMethod;
use davit_heap::memory::Table;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

/// Compiled methods start at multiples of this.
pub const ALIGNMENT: usize = 64;

struct Owners {
    start: usize,
    /// For each aligned piece of the code space, the address of its `CompiledMethod`.
    table: Table<AtomicU32>,
}

static OWNERS: OnceLock<Owners> = OnceLock::new();

/// Says where all code will lie.
pub fn set_space(space: std::ops::Range<usize>) -> std::io::Result<()> {
    // SAFETY: zero is an integer.
    let table = unsafe { Table::new(space.len() / ALIGNMENT)? };
    assert!(OWNERS.set(Owners { start: space.start, table }).is_ok(), "there is one code space");
    Ok(())
}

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
        let owners = OWNERS.get().expect("the code lies in the space");
        for address in self.code().addresses.clone().step_by(ALIGNMENT) {
            owners.table[(address - owners.start) / ALIGNMENT].store(owner, Ordering::Release);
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
    let owners = OWNERS.get()?;
    let owner = owners.table.get(address.wrapping_sub(owners.start) / ALIGNMENT)?.load(Ordering::Acquire);
    // SAFETY: the table holds registered code only.
    unsafe { (owner as usize as *const CompiledMethod).as_ref() }
}

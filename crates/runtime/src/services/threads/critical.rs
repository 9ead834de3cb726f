//! JNI's critical regions, in which C code has the address of an array. The array stays where it is, and holds up no one.

use crate::model::{Handle, Thread};
use davit_abi::layout::{ARRAY_BASE, Shape};

impl Thread {
    /// Gives the address of the array's elements. Regions nest, and may end in any order.
    #[inline]
    pub fn enter_critical_region(&self, array: Handle) -> usize {
        // C code can make nothing of references.
        if array.class().block.shape == Shape::Primitives {
            self.held_arrays.borrow_mut().push(array.raw());
        }
        array.raw().address() + ARRAY_BASE
    }

    /// By the array, as with HotSpot: libraries pass back addresses that they have moved on.
    #[inline]
    pub fn leave_critical_region(&self, array: Option<Handle>) {
        let mut held = self.held_arrays.borrow_mut();
        if let Some(position) = held.iter().rposition(|&it| Some(it) == array.map(Handle::raw)) {
            held.swap_remove(position);
        }
    }
}

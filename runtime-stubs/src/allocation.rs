//! `new` and the array instructions, when the thread's buffer has no room or something is wrong.

use crate::raise;
use davit_runtime::{ClassRef, Handle, Result, Thread};

pub fn new_instance(thread: &Thread, class: ClassRef) -> Result<Handle> {
    thread.allocating_for_bytecode(|| thread.new_instance(class))
}

/// `class` is the array's own class.
pub fn new_array(thread: &Thread, class: ClassRef, length: i32) -> Result<Handle> {
    let length = length.try_into().map_err(|_| raise::negative_size(thread, length))?;
    thread.allocating_for_bytecode(|| thread.new_array(class, length))
}

pub fn new_multi_array(thread: &Thread, class: ClassRef, lengths: &[i32]) -> Result<Handle> {
    if let Some(&length) = lengths.iter().find(|&&length| length < 0) {
        return Err(raise::negative_size(thread, length));
    }
    let array = new_array(thread, class, lengths[0])?;
    if let Some(inner) = class.element().filter(|_| lengths.len() > 1) {
        for index in 0..array.length() {
            thread.scope(|| {
                new_multi_array(thread, inner, &lengths[1..]).map(|row| array.set_element(index, Some(row)))
            })?;
        }
    }
    Ok(array)
}

//! `System.arraycopy`.

use super::exceptions::{ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE};
use super::known;
use crate::model::{Class, Handle, Result, Thread, Thrown};
use davit_abi::layout::{ARRAY_BASE, Shape};
use davit_abi::reference::slot_size;
use davit_abi::{ObjRef, barrier, untorn};

/// So many elements are copied between two chances of a safepoint.
pub const SLICE: i32 = 1 << 18;

/// Gives `false`, having changed nothing, if the copy needs its elements checked, is long, or must throw.
#[inline]
pub fn try_copy(source: Option<ObjRef>, from: i32, target: Option<ObjRef>, to: i32, count: i32) -> bool {
    let (Some(source), Some(target)) = (source, target) else { return false };
    let (class, target_class) = (Class::of(source), Class::of(target));
    if target_class.block.shape < Shape::References || !(class == target_class || class.is_subtype_of(target_class)) {
        return false;
    }
    // SAFETY: both are arrays, and every element of one fits the other.
    unsafe {
        let Some((from, to, size)) = locate(source, from, target, to, count).filter(|_| count <= SLICE) else {
            return false;
        };
        if class.block.shape == Shape::References {
            barrier::copy(from, target, to, size);
        } else {
            untorn::copy(from, to, size, class.block.element_shift);
        }
    }
    true
}

/// The addresses of the two ranges and their size, if they lie in their arrays.
///
/// # Safety
/// Both are arrays, whose elements have one size.
#[inline]
unsafe fn locate(source: ObjRef, from: i32, target: ObjRef, to: i32, count: i32) -> Option<(usize, usize, usize)> {
    // SAFETY: the caller's promise.
    let fits = |array: ObjRef, start: i32| start as usize + count as usize <= unsafe { array.length() };
    let shift = Class::of(source).block.element_shift;
    let address = |array: ObjRef, start: i32| array.address() + ARRAY_BASE + ((start as usize) << shift);
    ((from | to | count) >= 0 && fits(source, from) && fits(target, to))
        .then(|| (address(source, from), address(target, to), (count as usize) << shift))
}

impl Thread {
    /// Checks and copies.
    #[inline]
    pub fn copy_array(&self, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> Result<()> {
        if try_copy(Some(source.raw()), from, Some(target.raw()), to, count) {
            Ok(())
        } else {
            self.copy_or_throw(source, from, target, to, count)
        }
    }

    /// For what `try_copy` has declined.
    #[inline(never)]
    fn copy_or_throw(&self, source: Handle, from: i32, target: Handle, to: i32, count: i32) -> Result<()> {
        let (source_class, target_class) = (source.class(), target.class());
        let references = source_class.block.shape == Shape::References && target_class.block.shape == Shape::References;
        if !(references || source_class == target_class && source_class.is_array()) {
            return Err(self.mismatched_arrays(source_class, target_class));
        }
        // SAFETY: both are arrays, whose elements have one size.
        if unsafe { locate(source.raw(), from, target.raw(), to, count) }.is_none() {
            return Err(self.copy_out_of_bounds(source_class, [from, to], [source.length(), target.length()], count));
        }
        let is_backwards = source == target && from < to;
        for done in (0..count).step_by(SLICE as usize) {
            let length = SLICE.min(count - done);
            let offset = if is_backwards { count - done - length } else { done };
            if !try_copy(Some(source.raw()), from + offset, Some(target.raw()), to + offset, length) {
                // SAFETY: the ranges fit, so the arrays were declined for holding references of other classes.
                unsafe { self.copy_checking_elements(source.raw(), from + offset, target.raw(), to + offset, length)? };
            }
            self.yield_to_safepoint();
        }
        Ok(())
    }

    /// # Safety
    /// The ranges lie in two distinct arrays of references.
    unsafe fn copy_checking_elements(
        &self,
        source: ObjRef,
        from: i32,
        array: ObjRef,
        to: i32,
        count: i32,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        let (from, to, size) = unsafe { locate(source, from, array, to, count) }.expect("the ranges fit");
        let (source, target) = (Class::of(source), Class::of(array));
        let (Some(held), Some(wanted)) = (source.element(), target.element()) else { unreachable!() };
        for offset in (0..size).step_by(slot_size()) {
            // SAFETY: the caller's promise.
            let element = unsafe { barrier::load(from + offset) };
            if element.is_some_and(|element| !Class::of(element).is_subtype_of(wanted)) {
                let problem = if wanted.is_subtype_of(held) {
                    format!(
                        "element type mismatch: can not cast one of the elements of {held}[] to the type of the \
                         destination array, {wanted}"
                    )
                } else {
                    format!("type mismatch: can not copy {held}[] into {wanted}[]")
                };
                return Err(self.throw(&ARRAY_STORE, format!("arraycopy: {problem}")));
            }
            // SAFETY: the caller's promise, and the check above.
            unsafe { barrier::store(array, to + offset, element) };
        }
        Ok(())
    }

    #[cold]
    fn mismatched_arrays(&self, source: &Class, target: &Class) -> Thrown {
        let problem = if !source.is_array() {
            format!("source type {source} is not an array")
        } else if !target.is_array() {
            format!("destination type {target} is not an array")
        } else {
            format!("type mismatch: can not copy {}[] into {}[]", element_label(source), element_label(target))
        };
        self.throw(&ARRAY_STORE, format!("arraycopy: {problem}"))
    }

    #[cold]
    fn copy_out_of_bounds(&self, class: &Class, starts: [i32; 2], lengths: [usize; 2], count: i32) -> Thrown {
        let outside = |prefix: &str, side: usize, index: i64| {
            let (role, label) = (["source", "destination"][side], element_label(class));
            format!("{prefix}{role} index {index} out of bounds for {label}[{}]", lengths[side])
        };
        let end = |side: usize| i64::from(starts[side]) + i64::from(count);
        let problem = match starts.iter().position(|&start| start < 0) {
            Some(side) => outside("", side, starts[side].into()),
            None if count < 0 => format!("length {count} is negative"),
            None if end(0) > lengths[0] as i64 => outside("last ", 0, end(0)),
            None => outside("last ", 1, end(1)),
        };
        self.throw(&ARRAY_INDEX_OUT_OF_BOUNDS, format!("arraycopy: {problem}"))
    }
}

fn element_label(array: &Class) -> &'static str {
    array
        .element()
        .filter(|element| element.is_primitive())
        .map_or("object array", |element| element.value_type().name())
}

impl Class {
    pub fn is_cloneable(&self) -> bool {
        self.is_subtype_of(known::CLONEABLE.get())
    }
}

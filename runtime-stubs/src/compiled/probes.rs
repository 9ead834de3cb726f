//! The cells in which probing code counts a call's receivers.

use davit_abi::probe::{RECEIVER_CELLS, RECEIVER_HASH, RECEIVER_SHIFT};
use davit_runtime::{Class, ClassRef};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

/// Each a class's address or 0, and a count. The last has no class, and counts the others.
pub type ReceiverCells = [[AtomicU32; 2]; RECEIVER_CELLS as usize + 1];

/// `owner` has the code. A class that it does not keep loaded gets no cell.
pub(super) fn count_receiver(cells: &ReceiverCells, owner: ClassRef, class: ClassRef) {
    let (address, [named @ .., others]) = (class.address(), cells);
    let choices = named.iter().cycle().skip((address.wrapping_mul(RECEIVER_HASH) >> RECEIVER_SHIFT) as usize);
    let is_its_own = |[held, _]: &&[AtomicU32; 2]| match held.load(Relaxed) {
        0 => owner.keeps_alive(class) && held.compare_exchange(0, address, Relaxed, Relaxed).is_ok(),
        held => held == address,
    };
    let [_, count] = choices.take(named.len()).find(is_its_own).unwrap_or(others);
    count.store(count.load(Relaxed).wrapping_add(1), Relaxed);
}

/// Each class with its count, and then the count of the others.
pub(super) fn receivers(cells: &ReceiverCells) -> impl Iterator<Item = (Option<ClassRef>, u32)> {
    cells.iter().map(|[address, count]| {
        // SAFETY: the class that has the code keeps every class in its cells loaded.
        let class =
            Some(address.load(Relaxed)).filter(|&address| address != 0).map(|address| unsafe { Class::at(address) });
        (class, count.load(Relaxed))
    })
}

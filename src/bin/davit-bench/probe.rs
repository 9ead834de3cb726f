//! A fixed piece of work, whose time shows how fast and how busy the machine is. Stored results hold these times, so
//! the work must never change.

use std::hint::black_box;
use std::time::Instant;

const STEPS: u32 = 4_000_000;
const MOST_THREADS: usize = 4;

/// In seconds; about a hundredth. It runs on several cores at once, as a VM does.
pub fn time_the_machine() -> f64 {
    let threads = std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS);
    let started = Instant::now();
    std::thread::scope(|scope| (0..threads).for_each(|_| _ = scope.spawn(work)));
    started.elapsed().as_secs_f64()
}

/// Each step waits for a multiplication and a load, which no optimiser can change.
fn work() {
    let table: [u64; 4096] = black_box(std::array::from_fn(|index| (index as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15)));
    black_box((0..STEPS).fold(1, |state: u64, _| {
        state.wrapping_mul(0x2545_F491_4F6C_DD1D).wrapping_add(table[(state >> 52) as usize] | 1)
    }));
}

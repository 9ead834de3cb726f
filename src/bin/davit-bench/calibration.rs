//! A fixed piece of work, whose time tells how fast the machine is just now.

use std::hint::black_box;
use std::time::Instant;

/// About 10 ms of arithmetic, branches and accesses to the nearer caches, in the mix that programs have.
///
/// Results files hold this time, so a change to the work makes them incomparable.
pub fn seconds() -> f64 {
    const STEPS: u32 = 1_500_000;
    let (mut table, mut state, mut sum) = (vec![1u32; 1 << 15], 1u64, 0u32);
    let started = Instant::now();
    for _ in 0..STEPS {
        state = black_box(state).wrapping_mul(0x9E37_79B9_7F4A_7C15).wrapping_add(1);
        let cell = &mut table[(state >> 49) as usize];
        sum = if state >> 40 & 7 == 0 { black_box(sum ^ *cell) } else { sum.wrapping_add(*cell) };
        *cell = sum;
    }
    black_box(table);
    started.elapsed().as_secs_f64()
}

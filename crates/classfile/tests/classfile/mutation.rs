//! Damaged files are refused or behave: nothing panics, and the analyses agree on whatever is accepted.

use crate::builder::compile;
use crate::pipeline::load;

const MAJOR_VERSION_LOW_BYTE: usize = 7;

/// Returns how many mutants were accepted.
pub fn mutate(original: &[u8], mutants: u64) -> u64 {
    assert_eq!(load(original), Ok(()));
    let accepts = |&seed: &u64| {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut bytes = original.to_vec();
        for _ in 0..random.usize(1..=3) {
            // Code is in the second half.
            let from = if random.bool() { bytes.len() / 2 } else { 0 };
            let (at, other) = (random.usize(from..bytes.len()), random.usize(from..bytes.len()));
            match random.u8(..16) {
                0 => _ = bytes.remove(at),
                1 => bytes.insert(at, random.u8(..)),
                2..5 => bytes.swap(at, other),
                5..10 => bytes[at] = bytes[at].wrapping_add_signed(random.i8(-2..=2)),
                _ => bytes[at] = random.u8(..),
            }
        }
        std::panic::catch_unwind(|| load(&bytes).is_ok()).unwrap_or_else(|_| panic!("with seed {seed}"))
    };
    (0..mutants).filter(accepts).count() as u64
}

#[test]
fn mutants_of_a_plain_class_under_each_verifier() {
    let mut class = compile("Sample.java", "-g").remove(0);
    for major in [61, 50, 49, 45] {
        class[MAJOR_VERSION_LOW_BYTE] = major;
        assert!(mutate(&class, 5_000) > 200);
    }
    for length in 0..class.len() {
        assert!(load(&class[..length]).is_err());
    }
}

#[test]
fn mutants_of_records_nests_and_lambdas() {
    for class in compile("Modern.java", "-g") {
        assert!(mutate(&class, 5_000) > 100);
    }
}

//! What the VM chooses for itself. It goes into the flags, so that they tell what is in effect.

use crate::machine;
use crate::options::{Mode, Options};
use davit_flags::Flags;
use davit_heap::memory::LIMITS;
use davit_heap::{MAX_HEAP, MAX_NARROW_HEAP};

const MB: u64 = 1 << 20;
const SMALLEST_CHOSEN_HEAP: u64 = 8 * MB;
const PAUSE_GOAL_MILLIS: u64 = 20;
const OTHER_COLLECTORS: [&str; 5] = ["UseG1GC", "UseParallelGC", "UseZGC", "UseShenandoahGC", "UseEpsilonGC"];

pub fn conclude(options: &mut Options, release: u16) -> Result<(), String> {
    let flags = &mut options.flags;
    size_heap(flags)?;
    let threads = if flags.is_on("UseSerialGC") { Some(1) } else { flags.positive("ParallelGCThreads") };
    flags.conclude("ParallelGCThreads", threads.unwrap_or_else(|| processor_count(flags)() as u64));
    let marking = flags.positive("ConcGCThreads").unwrap_or(flags.number("ParallelGCThreads").div_ceil(4));
    flags.conclude("ConcGCThreads", marking);
    let goal = flags.positive("MaxGCPauseMillis").filter(|_| flags.is_set("MaxGCPauseMillis"));
    flags.conclude("MaxGCPauseMillis", goal.unwrap_or(PAUSE_GOAL_MILLIS));
    let may_be_narrow = flags.is_on("UseCompressedOops") || !flags.is_set("UseCompressedOops");
    flags.conclude("UseCompressedOops", may_be_narrow && flags.number("MaxHeapSize") <= MAX_NARROW_HEAP as u64);
    // The memory beans have its names.
    if !OTHER_COLLECTORS.iter().any(|name| flags.is_on(name)) {
        flags.conclude("UseSerialGC", true);
    }
    // Libraries compute objects' sizes from these, whatever has been asked for.
    flags.conclude("ObjectAlignmentInBytes", davit_abi::layout::OBJECT_ALIGNMENT as u64);
    for name in ["UseCompactObjectHeaders", "UseCompressedClassPointers"] {
        flags.conclude(name, true);
    }
    // A bias belongs to an OS thread, and a virtual thread's locks move between those.
    flags.conclude(
        "UseBiasedLocking",
        (flags.is_on("UseBiasedLocking") || !flags.is_set("UseBiasedLocking")) && release < 21,
    );
    flags.conclude("UseCompiler", options.mode != Mode::Interpret);
    flags.conclude("UseInterpreter", options.mode != Mode::Compile);
    Ok(())
}

/// Gives the count as it is at the time of each call.
pub fn processor_count(flags: &Flags) -> impl Fn() -> usize + use<> {
    let (fixed, in_container) = (flags.positive("ActiveProcessorCount"), flags.is_on("UseContainerSupport"));
    move || fixed.map_or_else(|| machine::processors(in_container), |count| count as usize)
}

fn size_heap(flags: &mut Flags) -> Result<(), String> {
    let memory = std::cell::LazyCell::new(|| {
        flags.positive("MaxRAM").unwrap_or_else(|| machine::memory(flags.is_on("UseContainerSupport")))
    });
    // A percentage that has been set wins over the older fractions.
    let share = |percentage: &str, fractions: &[&str]| {
        let parts = fractions.iter().find_map(|name| flags.positive(name)).filter(|_| !flags.is_set(percentage));
        parts.map_or_else(|| (*memory as f64 * flags.real(percentage) / 100.0) as u64, |parts| *memory / parts)
    };
    let least = flags.positive("InitialHeapSize").or(flags.positive("MinHeapSize"));
    let max = flags.positive("MaxHeapSize").unwrap_or_else(|| {
        // A machine is small if even the larger share, which is for such machines, is below the flag's default.
        let (modest, on_small_machine) = (flags.number("MaxHeapSize"), share("MinRAMPercentage", &["MinRAMFraction"]));
        let usual = share("MaxRAMPercentage", &["MaxRAMFraction", "DefaultMaxRAMFraction"]).max(modest);
        let chosen = if on_small_machine < modest { on_small_machine } else { usual };
        // The heap's reservation is about twice its size, and threads and the C library need theirs.
        let limit = flags.positive("ErgoHeapSizeLimit").unwrap_or(u64::MAX).min(LIMITS.ration(usize::MAX, 4) as u64);
        // Wide references take more room, so only a share that has been asked for brings them about.
        let is_asked = ["MaxRAMPercentage", "MaxRAMFraction", "MaxRAM"].iter().any(|name| flags.is_set(name));
        let largest = if is_asked { MAX_HEAP } else { MAX_NARROW_HEAP };
        chosen.min(limit).clamp(SMALLEST_CHOSEN_HEAP, largest as u64).max(least.unwrap_or(0))
    });
    if max > MAX_HEAP as u64 {
        return Err(format!("The heap can be at most {}g", MAX_HEAP >> 30));
    }
    let is_share_given = flags.is_set("InitialRAMPercentage") || flags.is_set("InitialRAMFraction");
    let initial = least.or_else(|| is_share_given.then(|| share("InitialRAMPercentage", &["InitialRAMFraction"])));
    flags.conclude("MaxHeapSize", max.next_multiple_of(MB));
    flags.conclude("InitialHeapSize", initial.unwrap_or(0).min(max));
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_heap_is_a_share_of_the_memory() {
        for (line, initial, max) in [
            ("MaxRAM=4g", 0, 1024),
            ("MaxRAM=400m", 0, 125),
            ("MaxRAM=200m", 0, 100),
            ("MaxRAM=200m MaxRAMPercentage=90", 0, 100),
            ("MaxRAM=200m MinRAMPercentage=20", 0, 40),
            ("MaxRAM=4g MaxRAMFraction=2 InitialRAMPercentage=25", 1024, 2048),
            ("MaxRAM=4g ErgoHeapSizeLimit=300m InitialRAMPercentage=25", 300, 300),
            ("MaxRAM=200m InitialHeapSize=150m", 150, 150),
        ] {
            let mut flags = Flags::default();
            for (name, value) in line.split(' ').filter_map(|word| word.split_once('=')) {
                let value = davit_flags::Flag::find(name).unwrap().parse(value.as_ref()).unwrap();
                flags.set(name, value, davit_flags::Origin::CommandLine);
            }
            size_heap(&mut flags).unwrap();
            assert_eq!(
                ["InitialHeapSize", "MaxHeapSize"].map(|name| flags.number(name) / MB),
                [initial, max],
                "{line}"
            );
        }
    }
}

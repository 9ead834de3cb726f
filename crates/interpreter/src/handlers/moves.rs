//! Copies between slots.

use crate::machine::handler;
use crate::operands::*;

handler!(copy(ip, fp, thread) {
    fp.set(ip.get(RESULT), fp.get::<u64>(ip.get(SOURCE)));
    ip.next(fp, thread)
});

handler!(copy_two(ip, fp, thread) {
    fp.set(ip.get(RESULT), fp.get::<u64>(ip.get(SOURCE)));
    fp.set(ip.get(SECOND_RESULT), fp.get::<u64>(ip.get(SECOND_SOURCE)));
    ip.next(fp, thread)
});

handler!(
    /// Linking may supply the bits.
    constant(ip, fp, thread) {
        fp.set(ip.get(RESULT), u64::from(ip.get(LOW_BITS)) | u64::from(ip.get(HIGH_BITS)) << 32);
        ip.next(fp, thread)
    }
);

handler!(shuffle(ip, fp, thread) {
    // Not an array: a local whose address reached a function that is not inlined would cost the sibling call.
    let (a, b) = (fp.get::<u64>(ip.home()), fp.get::<u64>(ip.home() + 8));
    let (c, d) = (fp.get::<u64>(ip.home() + 16), fp.get::<u64>(ip.home() + 24));
    let mut order = u64::from(ip.get(LOW_ORDER)) | u64::from(ip.get(HIGH_ORDER)) << 32;
    for slot in 0..ip.get(SLOTS_PUSHED) {
        let value = if order & 2 == 0 { if order & 1 == 0 { a } else { b } } else if order & 1 == 0 { c } else { d };
        fp.set(ip.home() + 8 * slot, value);
        order >>= 8;
    }
    ip.next(fp, thread)
});

handler!(nothing(ip, fp, thread) {
    ip.next(fp, thread)
});

handler!(own_mirror(ip, fp, thread) {
    fp.set(ip.get(RESULT), fp.running_method().holder().mirror().raw().address() as u64);
    ip.next(fp, thread)
});

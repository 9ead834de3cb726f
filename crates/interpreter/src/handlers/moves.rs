//! Copies between slots.

use crate::machine::handler;

handler!(copy(ip, fp, thread) {
    fp.set(ip.get(0), fp.get::<u64>(ip.get(1)));
    ip.next(fp, thread)
});

handler!(copy_two(ip, fp, thread) {
    fp.set(ip.get(0), fp.get::<u64>(ip.get(1)));
    fp.set(ip.get(2), fp.get::<u64>(ip.get(3)));
    ip.next(fp, thread)
});

handler!(
    /// The bits are in operands 2 and 3, where linking may put them.
    constant(ip, fp, thread) {
        fp.set(ip.get(0), u64::from(ip.get(2)) | u64::from(ip.get(3)) << 32);
        ip.next(fp, thread)
    }
);

handler!(
    /// Operand 1 has a byte for each slot pushed, saying which popped slot it is; operand 2 has two more.
    shuffle(ip, fp, thread) {
        // Not an array: a local whose address reached a function that is not inlined would cost the sibling call.
        let (a, b) = (fp.get::<u64>(ip.home()), fp.get::<u64>(ip.home() + 8));
        let (c, d) = (fp.get::<u64>(ip.home() + 16), fp.get::<u64>(ip.home() + 24));
        let mut order = u64::from(ip.get(1)) | u64::from(ip.get(2)) << 32;
        for slot in 0..ip.get(0) {
            let value = if order & 2 == 0 { if order & 1 == 0 { a } else { b } } else if order & 1 == 0 { c } else { d };
            fp.set(ip.home() + 8 * slot, value);
            order >>= 8;
        }
        ip.next(fp, thread)
    }
);

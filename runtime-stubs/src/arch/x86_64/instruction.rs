//! Just enough x86-64 decoding for a signal handler to step over a memory access.

/// The length of an instruction that has a ModRM byte with a memory operand. `byte` reads it, from offset 0.
pub fn length(byte: impl Fn(usize) -> u8) -> usize {
    let is_prefix = |at: &usize| matches!(byte(*at), 0x66 | 0xF0 | 0xF2 | 0xF3 | 0x40..=0x4F);
    let start = (0..).take_while(is_prefix).count();
    // Which table the opcode is in, numbered as VEX does, and where it is.
    let (table, at) = match (byte(start), byte(start + 1)) {
        (0xC5, _) => (1, start + 2),
        (0xC4, fields) => (fields & 0x1F, start + 3),
        (0x62, fields) => (fields & 0x7, start + 4),
        (0x0F, 0x38) => (2, start + 2),
        (0x0F, 0x3A) => (3, start + 2),
        (0x0F, _) => (1, start + 1),
        _ => (0, start),
    };
    let (mode, extension, base) = (byte(at + 1) >> 6, byte(at + 1) >> 3 & 7, byte(at + 1) & 7);
    let has_index = base == 4;
    let displacement = match (mode, if has_index { byte(at + 2) & 7 } else { base }) {
        (1, _) => 1,
        (2, _) | (0, 5) => 4,
        _ => 0,
    };
    let word = if (0..start).any(|at| byte(at) == 0x66) { 2 } else { 4 };
    let immediate = match (table, byte(at)) {
        (0, 0x6B | 0x80 | 0x83 | 0xC0 | 0xC1 | 0xC6) | (1, 0x70 | 0xBA | 0xC2 | 0xC4 | 0xC6) | (3, _) => 1,
        (0, 0x69 | 0x81 | 0xC7) => word,
        (0, 0xF6) if extension == 0 => 1,
        (0, 0xF7) if extension == 0 => word,
        _ => 0,
    };
    at + 2 + usize::from(has_index) + displacement + immediate
}

#[cfg(test)]
mod tests {
    #[test]
    fn accesses_of_every_form_are_measured() {
        let instructions: [&[u8]; _] = [
            b"\x48\x8b\x07",                                     // mov rax,qword ptr [rdi]
            b"\x45\x0f\xb6\x44\x34\x10",                         // movzx r8d,byte ptr [r12+rsi*1+0x10]
            b"\x66\xc7\x80\x00\x10\x00\x00\x07\x00",             // mov word ptr [rax+0x1000],0x7
            b"\x48\xc7\x04\xf5\x10\x00\x00\x00\x01\x00\x00\x00", // mov qword ptr [rsi*8+0x10],0x1
            b"\xf0\x41\x0f\xb1\x4d\x00",                         // lock cmpxchg dword ptr [r13+0x0],ecx
            b"\xc5\xfb\x10\x43\x08",                             // vmovsd xmm0,qword ptr [rbx+0x8]
            b"\xc4\xc3\x79\x16\x09\x02",                         // vpextrd dword ptr [r9],xmm1,0x2
            b"\xf6\x02\x01",                                     // test byte ptr [rdx],0x1
        ];
        for bytes in instructions {
            assert_eq!(super::length(|at| bytes[at]), bytes.len(), "{bytes:x?}");
        }
    }
}

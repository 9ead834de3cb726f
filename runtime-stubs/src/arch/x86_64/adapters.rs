//! Each `layout::Adapter`, through which the interpreter calls compiled code. Whole slots are passed, since a callee
//! reads only the part that its type uses.

use davit_abi::MethodBlock;
use davit_classfile::Type;
use davit_runtime::Method;
use std::arch::naked_asm;

/// After the method's own.
const INTEGER_REGISTERS: usize = 5;
const FLOAT_REGISTERS: usize = 8;

/// The argument registers after the method's.
#[repr(C)]
pub struct Registers {
    integers: [u64; INTEGER_REGISTERS],
    floats: [u64; FLOAT_REGISTERS],
}

impl Registers {
    /// The arguments of a call that has reached glue, each with its type.
    ///
    /// # Safety
    /// `glue` is the rbp of the glue that saved these registers, on a call of `method`.
    #[inline]
    pub unsafe fn arguments(&self, method: &Method, glue: usize) -> impl Iterator<Item = (Type, u64)> {
        let (mut integers, mut floats, mut on_stack) = (self.integers.iter(), self.floats.iter(), glue + 8);
        method.argument_types().map(move |argument| {
            let register = if is_float(argument) { floats.next() } else { integers.next() };
            let bits = register.copied().unwrap_or_else(|| {
                on_stack += 8;
                // SAFETY: the caller's promise. The other arguments lie above the return address.
                unsafe { *(on_stack as *const u64) }
            });
            (argument, bits)
        })
    }
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

/// For the method's own code, or for code that enters one of its loops.
pub fn adapter_for(method: &Method, enters_loop: bool) -> usize {
    macro_rules! by_longs {
        ($($longs:literal)*) => { [$(integers::<$longs> as unsafe extern "C" fn()),*] };
    }
    let is_plain = method.argument_types().count() <= INTEGER_REGISTERS && !method.argument_types().any(is_float);
    let adapter = match (enters_loop, is_float(method.result)) {
        (true, false) => slots::<0>,
        (true, true) => slots::<1>,
        (false, false) if is_plain => {
            let longs =
                method.argument_types().zip(0..4).map(|(ty, position)| usize::from(ty == Type::Long) << position);
            by_longs!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15)[longs.sum::<usize>()]
        }
        (false, false) => general::<0>,
        (false, true) => general::<1>,
    };
    adapter as usize
}

/// Bit `n` of `longs` says that argument `n` takes two slots.
const fn offset_of(argument: u32, longs: u32) -> u32 {
    8 * (argument + (longs & ((1 << argument) - 1)).count_ones())
}

/// It may read past the last argument, where the interpreter's stack has its reserve.
#[unsafe(naked)]
unsafe extern "C" fn integers<const LONGS: u32>() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "mov rdx, [rsi + {}]",
        "mov rcx, [rsi + {}]",
        "mov r8, [rsi + {}]",
        "mov r9, [rsi + {}]",
        "mov rsi, [rsi]",
        "call [rdi]",
        "pop rbp",
        "ret",
        const offset_of(1, LONGS),
        const offset_of(2, LONGS),
        const offset_of(3, LONGS),
        const offset_of(4, LONGS),
    )
}

/// Passes the slots' address on.
#[unsafe(naked)]
unsafe extern "C" fn slots<const RETURNS_FLOAT: u8>() {
    naked_asm!("push rbp", "mov rbp, rsp", "call [rdi]", ".if {}", "movq rax, xmm0", ".endif", "pop rbp", "ret", const RETURNS_FLOAT)
}

#[unsafe(naked)]
unsafe extern "C" fn general<const RETURNS_FLOAT: u8>() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "push rdi",
        "movzx eax, word ptr [rdi + {slots}]",
        "shl eax, 3",
        "sub rsp, rax",
        "and rsp, -16",
        "mov rcx, rsp",
        "sub rsp, {size}",
        "mov rdx, rsp",
        "call {spread}",
        "mov rdi, [rbp - 8]",
        "mov rsi, [rsp]",
        "mov rdx, [rsp + 8]",
        "mov rcx, [rsp + 16]",
        "mov r8, [rsp + 24]",
        "mov r9, [rsp + 32]",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, qword ptr [rsp + 40 + 8 * \\n]",
        ".endr",
        "add rsp, {size}",
        "call [rdi]",
        ".if {returns_float}",
        "movq rax, xmm0",
        ".endif",
        "leave",
        "ret",
        slots = const std::mem::offset_of!(Method, argument_slots),
        size = const size_of::<Registers>().next_multiple_of(16),
        spread = sym spread,
        returns_float = const RETURNS_FLOAT,
    )
}

/// # Safety
/// `slot` leads to the method's arguments, and `registers` and `stack` have room for them.
unsafe extern "C" fn spread(method: &Method, mut slot: *const u64, registers: *mut Registers, mut stack: *mut u64) {
    let (mut integers, mut floats) = (0..INTEGER_REGISTERS, INTEGER_REGISTERS..INTEGER_REGISTERS + FLOAT_REGISTERS);
    for argument in method.argument_types() {
        let register = if is_float(argument) { floats.next() } else { integers.next() };
        let place = register.map_or(stack, |index| registers.cast::<u64>().wrapping_add(index));
        // SAFETY: the caller's promise.
        unsafe { place.write(*slot) };
        (slot, stack) = (slot.wrapping_add(argument.slots()), stack.wrapping_add(register.is_none().into()));
    }
}

/// Stands for an adapter, and jumps to the code in place of the glue that called the interpreter's driver.
pub fn replacing_glue() -> usize {
    #[unsafe(naked)]
    unsafe extern "C" fn adapter() {
        naked_asm!("mov rbp, [rbp]", "leave", "jmp [rdi + {}]", const std::mem::offset_of!(MethodBlock, entry))
    }
    adapter as unsafe extern "C" fn() as usize
}

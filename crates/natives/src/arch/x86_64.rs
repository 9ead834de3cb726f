//! What depends on x86-64 and its System V calling convention.

use davit_runtime::Thread;
use smallvec::SmallVec;
use std::arch::{asm, naked_asm};

const INTEGER_REGISTERS: usize = 6;
const VECTOR_REGISTERS: usize = 8;

/// Both result registers, and so the result of a C function of any scalar type.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Returned {
    pub integer: u64,
    pub vector: f64,
}

impl Returned {
    pub fn in_both(bits: u64) -> Returned {
        Returned { integer: bits, vector: f64::from_bits(bits) }
    }
}

/// The arguments of a call to C.
#[derive(Default)]
#[repr(C)]
pub struct CArguments {
    integers: [u64; INTEGER_REGISTERS],
    vectors: [u64; VECTOR_REGISTERS],
    integer_count: usize,
    vector_count: usize,
    stack: SmallVec<[u64; 8]>,
}

impl CArguments {
    #[inline]
    pub fn push(&mut self, bits: u64, floating: bool) {
        let (registers, count) = match floating {
            true => (&mut self.vectors[..], &mut self.vector_count),
            false => (&mut self.integers[..], &mut self.integer_count),
        };
        match registers.get_mut(*count) {
            Some(register) => *register = bits,
            None => self.stack.push(bits),
        }
        *count += 1;
    }

    /// # Safety
    /// `function` is a C function that takes these arguments.
    #[inline]
    pub unsafe fn call(&self, function: usize) -> Returned {
        // SAFETY: the caller's promise.
        unsafe { trampoline(self, self.stack.as_ptr(), self.stack.len(), function) }
    }
}

#[unsafe(naked)]
unsafe extern "C" fn trampoline(registers: &CArguments, stack: *const u64, words: usize, function: usize) -> Returned {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        "mov r11, rcx",
        // An odd number of words needs padding.
        "test dl, 1",
        "jz 3f",
        "push rax",
        "2: push [rsi + 8 * rdx - 8]",
        "dec rdx",
        "3: test rdx, rdx",
        "jnz 2b",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
        "movq xmm\\n, [rdi + 48 + 8 * \\n]",
        ".endr",
        "mov r9, [rdi + 40]",
        "mov r8, [rdi + 32]",
        "mov rcx, [rdi + 24]",
        "mov rdx, [rdi + 16]",
        "mov rsi, [rdi + 8]",
        "mov rdi, [rdi]",
        "call r11",
        "leave",
        "ret",
    )
}

/// What a `va_list` points to. Only C code and `variadic!` make one.
#[repr(C)]
pub struct VaList {
    integer_offset: u32,
    vector_offset: u32,
    stack: *const u64,
    registers: *const u8,
}

// SAFETY: a shared one is only copied.
unsafe impl Sync for VaList {}

impl VaList {
    /// A copy that reads the same arguments, as `va_copy` makes.
    pub fn duplicate(&self) -> VaList {
        VaList { ..*self }
    }

    /// # Safety
    /// The list has another argument: a `double` if `floating`, and otherwise an integer or a pointer.
    pub unsafe fn next(&mut self, floating: bool) -> u64 {
        let (offset, size, end) = match floating {
            true => (&mut self.vector_offset, 16, 8 * INTEGER_REGISTERS + 16 * VECTOR_REGISTERS),
            false => (&mut self.integer_offset, 8, 8 * INTEGER_REGISTERS),
        };
        // SAFETY: the caller's promise. The argument is among the saved registers until those run out.
        unsafe {
            if (*offset as usize) < end {
                *offset += size;
                self.registers.add((*offset - size) as usize).cast::<u64>().read()
            } else {
                self.stack = self.stack.add(1);
                self.stack.sub(1).read()
            }
        }
    }
}

/// Defines a variadic C function with 2 to 4 fixed integer parameters, which passes them and a `VaList` to `$target`.
macro_rules! variadic {
    ($(#[$attribute:meta])* $visibility:vis fn $name:ident($fixed:tt, ...) => $target:path) => {
        $(#[$attribute])*
        #[unsafe(naked)]
        $visibility unsafe extern "C" fn $name() {
            std::arch::naked_asm!(
                "push rbp",
                "mov rbp, rsp",
                // The list, padding, and from offset 32 the saved registers.
                "sub rsp, 208",
                "mov [rsp + 32], rdi",
                "mov [rsp + 40], rsi",
                "mov [rsp + 48], rdx",
                "mov [rsp + 56], rcx",
                "mov [rsp + 64], r8",
                "mov [rsp + 72], r9",
                ".irp n, 0, 1, 2, 3, 4, 5, 6, 7",
                "movaps [rsp + 80 + 16 * \\n], xmm\\n",
                ".endr",
                "mov dword ptr [rsp], 8 * {fixed}",
                "mov dword ptr [rsp + 4], 48",
                "lea rax, [rbp + 16]",
                "mov [rsp + 8], rax",
                "lea rax, [rsp + 32]",
                "mov [rsp + 16], rax",
                concat!("mov ", $crate::arch::variadic!(@register_after $fixed), ", rsp"),
                "call {target}",
                "leave",
                "ret",
                fixed = const $fixed,
                target = sym $target,
            )
        }
    };
    (@register_after 2) => { "rdx" };
    (@register_after 3) => { "rcx" };
    (@register_after 4) => { "r8" };
}
pub(crate) use variadic;

/// Runs one instruction or call such that a bus error resumes after it, and says whether it completed.
macro_rules! recoverable {
    ($thread:expr, [$($instruction:literal),*], [$($afterwards:literal),*], $($operands:tt)*) => {{
        let completed: u64;
        asm!(
            "lea r14, [rip + 2f]",
            "mov [r13], r14",
            "xor r14d, r14d",
            $($instruction,)*
            "inc r14d",
            "2: mov qword ptr [r13], 0",
            $($afterwards,)*
            $($operands)*,
            in("r13") $thread.fault_recovery.as_ptr(),
            out("r14") completed,
        );
        completed != 0
    }};
}

/// Reads 1, 2, 4 or 8 bytes at once, at any alignment. `None` when they are in a mapped file that has shrunk.
///
/// # Safety
/// The address is mapped.
#[inline(always)]
pub unsafe fn load(thread: &Thread, address: usize, size: usize) -> Option<u64> {
    let bits: u64;
    // SAFETY: the caller's promise.
    let completed = unsafe {
        match size {
            1 => recoverable!(thread, ["movzx {:e}, byte ptr [{}]"], [], out(reg) bits, in(reg) address),
            2 => recoverable!(thread, ["movzx {:e}, word ptr [{}]"], [], out(reg) bits, in(reg) address),
            4 => recoverable!(thread, ["mov {:e}, [{}]"], [], out(reg) bits, in(reg) address),
            _ => recoverable!(thread, ["mov {}, [{}]"], [], out(reg) bits, in(reg) address),
        }
    };
    completed.then_some(bits)
}

/// The reverse of `load`.
///
/// # Safety
/// The address is mapped, and may be overwritten.
#[inline(always)]
pub unsafe fn store(thread: &Thread, address: usize, size: usize, bits: u64) -> Option<()> {
    // SAFETY: the caller's promise.
    let completed = unsafe {
        match size {
            1 => recoverable!(thread, ["mov [{}], {:l}"], [], in(reg) address, in(reg) bits),
            2 => recoverable!(thread, ["mov [{}], {:x}"], [], in(reg) address, in(reg) bits),
            4 => recoverable!(thread, ["mov [{}], {:e}"], [], in(reg) address, in(reg) bits),
            _ => recoverable!(thread, ["mov [{}], {}"], [], in(reg) address, in(reg) bits),
        }
    };
    completed.then_some(())
}

/// Calls `memmove` or `memset`, which leave the callee-saved registers alone. `None` is as for `load`.
///
/// # Safety
/// `function` is one of those two, and the arguments are right for it.
#[inline]
pub unsafe fn bulk_access(thread: &Thread, function: *const (), arguments: [usize; 3]) -> Option<()> {
    // SAFETY: the caller's promise.
    let completed = unsafe {
        recoverable!(
            thread,
            ["mov r12, rsp", "call rax"],
            ["mov rsp, r12"],
            in("rax") function,
            in("rdi") arguments[0],
            in("rsi") arguments[1],
            in("rdx") arguments[2],
            out("r12") _,
            clobber_abi("C")
        )
    };
    completed.then_some(())
}

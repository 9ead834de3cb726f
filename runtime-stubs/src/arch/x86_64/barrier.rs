//! The slow paths of compiled code's barriers: the twin of `Watch::claim`, and of what follows it.
//!
//! Each takes the object from the stack, pops it, and preserves every register but the flags.

use davit_abi::barrier::{self, IS_CLEARING, Written};
use davit_abi::space::{CARD_SHIFT, DIRTY_CARD};
use davit_abi::thread::LOG_CAPACITY;
use davit_abi::{Header, ThreadBlock};
use davit_runtime::Thread;
use std::arch::naked_asm;
use std::mem::offset_of;

const _: () = assert!(size_of::<Written>() == 16);

/// # Safety
/// Only compiled code calls this, after a store into an object that it has seen `WATCHED`.
#[unsafe(naked)]
pub unsafe extern "C" fn remember() {
    naked_asm!(
        "push rax",
        "push rcx",
        "mov rax, [rsp + 24]",
        "test byte ptr [rax], {carded}",
        "jz 3f",
        "mov rcx, [r15 + {slot}]",
        "add rcx, rax",
        "shr rcx, {card_shift}",
        "add rcx, [rip + {cards}]",
        "cmp byte ptr [rcx], {dirty}",
        "jne 4f",
        "2:",
        "pop rcx",
        "pop rax",
        "ret 8",
        "3:",
        "lock btr dword ptr [rax], {watched}",
        "jc 5f",
        "jmp 2b",
        "4:",
        "mov byte ptr [rcx], {dirty}",
        "5:",
        "mov rcx, [r15 + {logged}]",
        "add rcx, rcx",
        "mov [r15 + 8 * rcx + {log}], rax",
        "mov rax, [r15 + {slot}]",
        "mov [r15 + 8 * rcx + {log} + 8], rax",
        "inc qword ptr [r15 + {logged}]",
        "cmp rcx, 2 * {last}",
        "jne 2b",
        "mov rcx, r15",
        "lea rax, [rip + {hand_over}]",
        "call {call}",
        "jmp 2b",
        carded = const Header::CARDED,
        watched = const Header::WATCHED.ilog2(),
        card_shift = const CARD_SHIFT,
        cards = sym davit_abi::barrier::CARD_TABLE,
        dirty = const DIRTY_CARD,
        slot = const offset_of!(ThreadBlock, stored_slot),
        logged = const offset_of!(ThreadBlock, logged),
        log = const offset_of!(ThreadBlock, log),
        last = const LOG_CAPACITY - 1,
        hand_over = sym hand_over,
        call = sym call_preserving,
    )
}

/// # Safety
/// Only compiled code calls this, for an object that it has seen `SUSPECT`.
#[unsafe(naked)]
pub unsafe extern "C" fn settle() {
    naked_asm!(
        "cmp byte ptr [rip + {is_clearing}], 0",
        "je 2f",
        "push rax",
        "push rcx",
        "mov rcx, [rsp + 24]",
        "lea rax, [rip + {settle}]",
        "call {call}",
        "pop rcx",
        "pop rax",
        "2:",
        "ret 8",
        is_clearing = sym IS_CLEARING,
        settle = sym barrier::settle,
        call = sym call_preserving,
    )
}

/// Calls rax with rcx, on a stack of any alignment, and preserves all other registers.
#[unsafe(naked)]
unsafe extern "C" fn call_preserving() {
    naked_asm!(
        "push rbp",
        "mov rbp, rsp",
        ".irp register, r11, r10, r9, r8, rdx, rsi, rdi",
        "push \\register",
        ".endr",
        "sub rsp, 256",
        "and rsp, -16",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps [rsp + 16 * \\n], xmm\\n",
        ".endr",
        "mov rdi, rcx",
        "call rax",
        ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15",
        "movaps xmm\\n, [rsp + 16 * \\n]",
        ".endr",
        "lea rsp, [rbp - 56]",
        ".irp register, rdi, rsi, rdx, r8, r9, r10, r11, rbp",
        "pop \\register",
        ".endr",
        "ret",
    )
}

extern "C" fn hand_over(thread: &Thread) {
    thread.hand_over_log();
}

//! What a method has been translated to.

use crate::machine::{Instruction, Ip, expand};
use crate::operands::{CASE_COUNT, CASES};
use davit_runtime::MethodRef;
use davit_runtime::base::metadata::Array;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub enum Profiled {
    Branch,
    Switch,
    Receivers,
    Arrays,
}

/// Instructions at a fixed address, and what they point to.
pub struct Piece {
    pub instructions: Array<Instruction>,
    pub switches: Vec<Array<Case>>,
    pub profiled: Box<[(Profiled, u32)]>,
}

impl Piece {
    pub fn at(&self, index: u32) -> Ip {
        // SAFETY: the piece lasts until a safepoint at which its method has no frame.
        unsafe { Ip::at(std::ptr::from_ref(&self.instructions[index as usize]) as usize) }
    }
}

pub struct Translation {
    pub main: Piece,
    /// The instruction for each bci that can be jumped to, sorted.
    pub targets: Box<[(u16, u32)]>,
    /// How many instructions come before the first bytecode's.
    pub prologue: u32,
    /// The method is synchronized or has monitor instructions.
    pub locks: bool,
    /// Ways in at other bytecodes. Each runs to the next jump target, and joins the main piece there.
    pub resumptions: Mutex<BTreeMap<u16, Piece>>,
}

impl Translation {
    pub fn existing(method: MethodRef) -> Option<&'static Translation> {
        method.body_if_prepared()?.translation.get()?.downcast_ref()
    }

    pub fn start(&self) -> Ip {
        self.main.at(0)
    }

    /// No handler covers the prologue, although it has the first bytecode's index.
    pub fn is_prologue(&self, ip: Ip) -> bool {
        (self.start().address()..self.main.at(self.prologue).address()).contains(&ip.address())
    }

    pub fn target(&self, bci: u16) -> Ip {
        self.main.at(index_of(&self.targets, bci))
    }

    /// Those of the main piece that stand for one bytecode.
    pub fn instructions_of(&self, bci: u16) -> impl Iterator<Item = Ip> {
        let all = &self.main.instructions;
        let indexes = all.partition_point(|instruction| instruction.bci < bci) as u32..all.len() as u32;
        indexes.map(|index| self.main.at(index)).take_while(move |ip| ip.bci == bci)
    }

    pub fn for_each_profiled(&self, mut visit: impl FnMut(Profiled, Ip)) {
        for piece in [&self.main].into_iter().chain(self.resumptions.lock().values()) {
            piece.profiled.iter().for_each(|&(kind, index)| visit(kind, piece.at(index)));
        }
    }
}

pub fn index_of(targets: &[(u16, u32)], bci: u16) -> u32 {
    targets[targets.binary_search_by_key(&bci, |target| target.0).expect("it is a jump target")].1
}

/// One arm of a switch. The default comes after the others, which are sorted.
pub struct Case {
    pub key: i32,
    pub target: AtomicU32,
    pub count: AtomicU32,
}

impl Case {
    #[inline(always)]
    pub fn target(&self) -> Ip {
        // SAFETY: the translator has stored an instruction of the same method there.
        unsafe { Ip::at(expand(self.target.load(Relaxed))) }
    }
}

/// The arms of a switch.
#[inline(always)]
pub fn cases<'a>(ip: Ip) -> &'a [Case] {
    // SAFETY: the translation owns the table.
    unsafe { std::slice::from_raw_parts(expand(ip.get(CASES)) as *const Case, ip.get(CASE_COUNT) as usize) }
}

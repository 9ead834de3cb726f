//! What a method has been translated to.

use crate::machine::{Instruction, Ip, expand};
use crate::operands::{CASE_COUNT, CASES, IS_DIVERTED};
use davit_runtime::MethodRef;
use davit_runtime::base::metadata::Array;
use once_cell::race::OnceBox;
use parking_lot::{Mutex, MutexGuard};
use std::collections::BTreeMap;
use std::sync::OnceLock;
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
    pub switches: Box<[Array<Case>]>,
    pub profiled: Box<[(Profiled, u32)]>,
    /// Only if a debugger may look: the instructions before which the frame has every value in its own slot, each with the
    /// bytecode that comes next. There is one after each place at which a frame can wait. In an observed piece they are the
    /// probes. Both numbers ascend.
    pub joints: Box<[(u32, u16)]>,
}

impl Piece {
    pub fn at(&self, index: u32) -> Ip {
        // SAFETY: the piece lasts until a safepoint at which its method has no frame.
        unsafe { Ip::at(std::ptr::from_ref(&self.instructions[index as usize]) as usize) }
    }

    pub fn index_of(&self, ip: Ip) -> Option<u32> {
        let index = ip.address().checked_sub(self.at(0).address())? / size_of::<Instruction>();
        (index < self.instructions.len()).then_some(index as u32)
    }

    /// For an observed piece, which has one before each bytecode that can be reached.
    pub fn probe(&self, bci: u16) -> Ip {
        self.at(self.joints[self.joints.partition_point(|joint| joint.1 < bci)].0)
    }
}

#[derive(Clone, Copy)]
pub struct ExpectedLink {
    pub instruction: u32,
    /// If the image has it linked: the pool index of the class that it names. Otherwise 0.
    pub class: u16,
    pub is_static_field: bool,
}

pub struct Translation {
    pub main: Piece,
    /// The instruction for each bci that can be jumped to, sorted.
    pub targets: Box<[(u16, u32)]>,
    /// In one from a class image: the instructions that an earlier run linked, in order.
    pub expected_links: Box<[ExpectedLink]>,
    /// How many instructions come before the first bytecode's.
    pub prologue: u32,
    /// The method is synchronized or has monitor instructions.
    pub locks: bool,
    pub extras: OnceBox<Extras>,
    pub make_observed: fn(MethodRef) -> Piece,
}

/// The pieces that few methods have.
#[derive(Default)]
pub struct Extras {
    /// Ways in at other bytecodes. Each runs to the next jump target, and joins the main piece there.
    resumptions: Mutex<BTreeMap<u16, Piece>>,
    /// The whole method again, for debuggers, with a probe before each bytecode.
    observed: OnceLock<Piece>,
}

/// The method is running.
pub fn observed_piece(method: MethodRef) -> &'static Piece {
    let translation = Translation::existing(method).expect("it has a frame");
    translation.extras.get_or_init(Box::default).observed.get_or_init(|| (translation.make_observed)(method))
}

impl Translation {
    pub fn existing(method: MethodRef) -> Option<&'static Translation> {
        method.body_if_prepared()?.translation.get()?.downcast_ref()
    }

    pub fn start(&self) -> Ip {
        self.main.at(0)
    }

    pub fn resumptions(&self) -> MutexGuard<'_, BTreeMap<u16, Piece>> {
        self.extras.get_or_init(Box::default).resumptions.lock()
    }

    pub fn observed(&self) -> Option<&Piece> {
        self.extras.get()?.observed.get()
    }

    /// No handler covers the prologue, although it has the first bytecode's index.
    pub fn is_prologue(&self, ip: Ip) -> bool {
        let index = self.observed_with(ip).unwrap_or(&self.main).index_of(ip);
        index.is_some_and(|index| index < self.prologue)
    }

    /// The observed piece, if the instruction is in it.
    pub fn observed_with(&self, ip: Ip) -> Option<&Piece> {
        self.observed().filter(|piece| piece.index_of(ip).is_some())
    }

    /// Whether the joints of the other pieces lead to the observed one.
    pub fn is_diverted(&self) -> bool {
        self.start().get(IS_DIVERTED) != 0
    }

    pub fn target(&self, bci: u16) -> Ip {
        self.main.at(index_of(&self.targets, bci))
    }

    pub fn for_each_profiled(&self, mut visit: impl FnMut(Profiled, Ip)) {
        let resumptions = self.extras.get().map(|extras| extras.resumptions.lock());
        let resumptions = resumptions.iter().flat_map(|pieces| pieces.values());
        for piece in [&self.main].into_iter().chain(resumptions).chain(self.observed()) {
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

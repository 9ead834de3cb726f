//! Bytecode to instructions.

mod discard;
mod emit;
mod operands;

pub use discard::make_room;

use crate::handlers::branches::Case;
use crate::machine::{Instruction, Ip};
use davit_runtime::MethodRef;
use davit_runtime::classes::metadata::Array;
use parking_lot::Mutex;
use std::collections::BTreeMap;

#[derive(Clone, Copy)]
pub enum Profiled {
    Branch,
    Switch,
    Receivers,
}

/// Instructions at a fixed address, and what they point to.
struct Piece {
    instructions: Array<Instruction>,
    _switches: Vec<Array<Case>>,
    profiled: Box<[(Profiled, u32)]>,
}

impl Piece {
    fn at(&self, index: u32) -> Ip {
        Ip::at(self.instructions.as_ptr() as usize).offset(index as isize)
    }
}

pub struct Translation {
    main: Piece,
    /// The instruction for each bci that can be jumped to, sorted.
    targets: Box<[(u16, u32)]>,
    /// How many instructions come before the first bytecode's.
    prologue: u32,
    /// The method is synchronized or has monitor instructions.
    pub locks: bool,
    /// Ways in at other bytecodes. Each runs to the next jump target, and joins the main piece there.
    resumptions: Mutex<BTreeMap<u16, Piece>>,
}

impl Translation {
    /// The method must have bytecode. Unless it has a frame, this is good until the next safepoint.
    pub fn of(method: MethodRef) -> &'static Translation {
        let translation = &method.body().expect("it has bytecode").translation;
        translation.get_or_init(|| Box::new(emit::whole(method))).downcast_ref().expect("only this sets it")
    }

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

    /// An instruction that runs the bytecode at `bci` on a frame that has every value in its own slot.
    pub fn resumption(&self, method: MethodRef, bci: u16) -> Ip {
        self.resumptions.lock().entry(bci).or_insert_with(|| emit::fragment(method, self, bci)).at(0)
    }

    pub fn for_each_profiled(&self, mut visit: impl FnMut(Profiled, Ip)) {
        for piece in [&self.main].into_iter().chain(self.resumptions.lock().values()) {
            piece.profiled.iter().for_each(|&(kind, index)| visit(kind, piece.at(index)));
        }
    }
}

fn index_of(targets: &[(u16, u32)], bci: u16) -> u32 {
    targets[targets.binary_search_by_key(&bci, |target| target.0).expect("it is a jump target")].1
}

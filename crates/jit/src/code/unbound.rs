//! Code as it is installed and as it is kept, which names classes, methods and objects by key.

use davit_abi::code::FrameInfo;
use davit_abi::compiled::{Compilation, Relocation, Request, Source, Target};
use davit_abi::probe::Probe;
use davit_abi::query::{Constant, Fact, ObjectKey};
use davit_runtime_stubs::compiled::PackedExits;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

#[derive(Serialize, Deserialize)]
pub struct Unbound {
    pub request: Request,
    #[serde(with = "serde_bytes")]
    pub code: Vec<u8>,
    pub relocations: Vec<Relocation>,
    pub frame: FrameInfo,
    pub exits: PackedExits,
    /// The keys of the heap constants that the code or its exits use.
    pub objects: BTreeSet<u32>,
    pub cells: u32,
    pub probes: Vec<Probe>,
}

impl Unbound {
    /// Also gives what it rests on.
    pub fn new(compiled: Compilation) -> (Unbound, Vec<Fact>) {
        let Compilation { request, code, relocations, frame, exits, cells, probes, record } = compiled;
        let in_code = relocations.iter().filter_map(|relocation| match relocation.target {
            Target::Slot(ObjectKey(key)) => Some(key),
            _ => None,
        });
        let in_exits = exits.iter().flat_map(|exit| exit.sources()).filter_map(|source| match source {
            Source::Constant(Constant::Object(ObjectKey(key))) => Some(key),
            _ => None,
        });
        let (objects, exits) = (in_code.chain(in_exits).collect(), PackedExits::new(&exits));
        (Unbound { request, code, relocations, frame, exits, objects, cells, probes }, record)
    }
}

//! Turns Cranelift's output, and the notes made while lowering, into a `Compilation`.

use crate::fold::Unit;
use crate::tidy::{Annotations, Barrier, Call, Heat, Tidied, tidy};
use cranelift_codegen::ir::{ExternalName, SourceLoc, StackSlot, TrapCode};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler, FinalizedRelocTarget};
use davit_abi::code::{CALLEE_SAVED, Detour, FrameInfo, Landing, Site};
use davit_abi::compiled::{Compilation, Exit, Relocation, Request, Source, Target, Tier, When};
use davit_abi::query::Constant;
use smallvec::SmallVec;
use strum::VariantArray;

/// The encodings of the registers in `FrameInfo::saved_registers`.
const SAVED_REGISTERS: [u8; CALLEE_SAVED] = [3, 12, 13, 14];
/// Of a trap that has a site.
pub const TRAP_MARK: TrapCode = TrapCode::unwrap_user(1);
/// On a load that never traps, these have Cranelift report where the instruction is.
pub const POLL_MARK: TrapCode = TrapCode::unwrap_user(2);
pub const POINT_MARK: TrapCode = TrapCode::unwrap_user(3);
pub const REMEMBER_MARK: TrapCode = TrapCode::unwrap_user(4);
pub const SETTLE_MARK: TrapCode = TrapCode::unwrap_user(5);

/// A `Source` whose offset in the frame is not known yet.
#[derive(Clone, Copy)]
pub enum Spot {
    Constant(Constant),
    Frame(StackSlot, u32),
    Root(StackSlot),
    Virtual(u32),
}

pub struct PendingSite {
    pub scope: u32,
    pub landing: Landing,
    pub roots: SmallVec<[StackSlot; 8]>,
    pub exit: Option<Exit<Spot>>,
}

/// What has to be known of an instruction once it has been encoded.
pub enum Note {
    Call {
        site: Option<PendingSite>,
        integer_arguments: usize,
        preserves_registers: bool,
    },
    Trap(PendingSite),
    /// A jump through a table with this many entries.
    Table(usize),
}

impl Note {
    pub fn site(&self) -> Option<&PendingSite> {
        match self {
            Note::Call { site, .. } => site.as_ref(),
            Note::Trap(site) => Some(site),
            Note::Table(_) => None,
        }
    }
}

#[derive(Default)]
pub struct Notes {
    pub instructions: Vec<Note>,
    pub has_lukewarm_code: bool,
    pub may_widen_vectors: bool,
    /// In all of those.
    pub root_count: usize,
    /// By the index of their names.
    pub targets: Vec<Target>,
}

impl Notes {
    /// An instruction's location has how many notes there are by then, and its block's heat.
    pub fn location(&self, heat: Heat) -> SourceLoc {
        SourceLoc::new((self.instructions.len() * Heat::VARIANTS.len()) as u32 + heat as u32)
    }

    pub fn last_before(&self, location: SourceLoc) -> &Note {
        &self.instructions[location.bits() as usize / Heat::VARIANTS.len() - 1]
    }

    /// Cranelift puts conditional traps after the function, where they keep their locations.
    fn at(&self, code: &CompiledCode, offset: u32) -> &Note {
        let locations = code.buffer.get_srclocs_sorted();
        self.last_before(locations[locations.partition_point(|range| range.end <= offset)].loc)
    }

    fn tidy(&self, code: &CompiledCode, frame_size: u32, tier: Tier, listing: Option<&mut String>) -> Tidied {
        let buffer = &code.buffer;
        let symbols = buffer.relocs().iter().map(|relocation| match relocation.target {
            FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => (relocation.offset, name.as_u32()),
            ref other => unreachable!("templates name nothing but targets, not {other:?}"),
        });
        let calls = buffer.call_sites().map(|call| {
            let &Note::Call { ref site, integer_arguments, preserves_registers } = self.at(code, call.ret_addr - 1)
            else {
                unreachable!("each call has a note")
            };
            let pad = call.exception_handlers.iter().find_map(|handler| match *handler {
                FinalizedMachExceptionHandler::Default(offset) => Some(offset),
                _ => None,
            });
            let is_exit = site.iter().flat_map(|site| &site.exit).any(|exit| exit.when == When::Leaving);
            Call { return_offset: call.ret_addr, integer_arguments, preserves_registers, is_exit, pad }
        });
        let marks = buffer.traps().iter().filter(|trap| [POLL_MARK, POINT_MARK].contains(&trap.code));
        let barriers = buffer.traps().iter().filter_map(|trap| match trap.code {
            REMEMBER_MARK => Some((trap.offset, Barrier::Remember)),
            SETTLE_MARK => Some((trap.offset, Barrier::Settle)),
            _ => None,
        });
        let located =
            buffer.get_srclocs_sorted().iter().filter(|stretch| self.has_lukewarm_code && !stretch.loc.is_default());
        let annotations = Annotations {
            heats: located
                .map(|it| (it.start..it.end, Heat::VARIANTS[it.loc.bits() as usize % Heat::VARIANTS.len()]))
                .collect(),
            code: buffer.data(),
            frame_size,
            may_widen_vectors: self.may_widen_vectors,
            symbols: symbols.collect(),
            calls: calls.collect(),
            barriers: barriers.collect(),
            invalidations: marks.map(|mark| (mark.offset, mark.code == POLL_MARK)).collect(),
            table_length: &|offset| match *self.at(code, offset) {
                Note::Table(length) => length,
                _ => unreachable!("each table has a note"),
            },
        };
        tidy(&annotations, tier >= Tier::Optimised, listing)
    }
}

pub fn describe(
    code: &CompiledCode,
    notes: Notes,
    unit: Unit,
    request: Request,
    listing: Option<&mut String>,
) -> Compilation {
    let layout = code.buffer.frame_layout().expect("a function has a frame");
    let offset_of = |slot: StackSlot| layout.stackslots[slot].offset as i32 - layout.frame_to_fp_offset as i32;
    let tidied = notes.tidy(code, layout.frame_to_fp_offset, request.tier, listing);
    let traps = code.buffer.traps();
    let is_marked = |origin| {
        traps.binary_search_by_key(&origin, |trap| trap.offset).is_ok_and(|index| traps[index].code == TRAP_MARK)
    };
    let mut places = Vec::from_iter(tidied.calls.iter().chain(tidied.traps.iter().filter(|trap| is_marked(trap.0))));
    places.sort_unstable_by_key(|place| place.1);

    let (graph, mut exits) = (unit.graph, Vec::new());
    let (frame_size, saved_registers) = (layout.frame_to_fp_offset, saved_registers(code));
    let (null_checks, patch_points) = (tidied.null_checks, tidied.patch_points);
    let mut frame = FrameInfo {
        frame_size,
        saved_registers,
        scopes: graph.scopes,
        null_checks,
        patch_points,
        ..FrameInfo::default()
    };
    for &(origin, offset) in places {
        let Some(site) = notes.at(code, origin).site() else { continue };
        let pad = Detour::find(&tidied.pads, offset).map(Landing::Pad);
        let roots: SmallVec<[i32; 8]> = site.roots.iter().map(|&slot| offset_of(slot)).collect();
        if !frame.roots.ends_with(&roots) {
            frame.roots.extend_from_slice(&roots);
        }
        let (first_root, root_count) = ((frame.roots.len() - roots.len()) as u32, roots.len() as u32);
        frame.sites.push(Site {
            offset,
            scope: site.scope,
            first_root,
            root_count,
            landing: pad.unwrap_or(site.landing),
        });
        let source = |spot| match spot {
            Spot::Constant(constant) => Source::Constant(constant),
            Spot::Frame(slot, offset) => Source::Frame(offset_of(slot) + offset as i32),
            Spot::Root(slot) => Source::Root(offset_of(slot)),
            Spot::Virtual(index) => Source::Virtual(index),
        };
        exits.extend(site.exit.as_ref().map(|exit| Exit { offset, ..exit.map(source) }));
    }
    frame.sites.shrink_to_fit();
    frame.scopes.shrink_to_fit();
    frame.roots.shrink_to_fit();
    let relocations = tidied
        .relocations
        .iter()
        .map(|&(offset, symbol)| Relocation { offset, target: notes.targets[symbol as usize] });
    let (code, relocations) = (tidied.code, relocations.collect());
    Compilation {
        request,
        code,
        relocations,
        frame,
        exits,
        cells: graph.cells,
        probes: graph.probes,
        record: unit.vm.finish(),
    }
}

fn saved_registers(code: &CompiledCode) -> [i32; CALLEE_SAVED] {
    let (mut offsets, mut area_size) = ([0; CALLEE_SAVED], 0);
    for (_, instruction) in &code.buffer.unwind_info {
        match *instruction {
            UnwindInst::DefineNewFrame { offset_downward_to_clobbers, .. } => area_size = offset_downward_to_clobbers,
            UnwindInst::SaveReg { clobber_offset, reg } => {
                let index = SAVED_REGISTERS.iter().position(|&saved| saved == reg.hw_enc());
                offsets[index.expect("System V saves no other register")] = clobber_offset as i32 - area_size as i32;
            }
            _ => {}
        }
    }
    offsets
}

//! Turns Cranelift's output, and the notes made while lowering, into a `Compilation`.

use crate::fold::Unit;
use cranelift_codegen::ir::{ExternalName, StackSlot, TrapCode};
use cranelift_codegen::isa::unwind::UnwindInst;
use cranelift_codegen::{CompiledCode, FinalizedMachExceptionHandler, FinalizedRelocTarget};
use davit_abi::code::{CALLEE_SAVED, FrameInfo, Landing, Site};
use davit_abi::compiled::{Compilation, Exit, Relocation, Request, Source, Target};
use davit_abi::query::Constant;
use smallvec::SmallVec;

/// The encodings of the registers in `FrameInfo::saved_registers`.
const SAVED_REGISTERS: [u8; CALLEE_SAVED] = [3, 12, 13, 14];
const TRAP_CODES: u32 = 128;
/// On a load that never traps, this has Cranelift report where the instruction is.
pub const PATCH_MARK: TrapCode = TrapCode::unwrap_user(TRAP_CODES as u8 + 1);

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

#[derive(Default)]
pub struct Notes {
    /// By source location. `None` for a call that needs no site.
    pub sites: Vec<Option<PendingSite>>,
    /// In all of those.
    pub root_count: usize,
    /// By the index of their names.
    pub targets: Vec<Target>,
}

/// A load that is fused into a later instruction takes that one's location, so its code tells its site from the
/// few just before.
pub fn trap_code(site: u32) -> TrapCode {
    TrapCode::unwrap_user((site % TRAP_CODES + 1) as u8)
}

pub fn describe(code: &CompiledCode, notes: Notes, unit: Unit, request: Request) -> Compilation {
    let buffer = &code.buffer;
    let layout = buffer.frame_layout().expect("a function has a frame");
    let offset_of = |slot: StackSlot| layout.stackslots[slot].offset as i32 - layout.frame_to_fp_offset as i32;
    let locations = buffer.get_srclocs_sorted();
    let location = |offset: u32| locations[locations.partition_point(|range| range.end <= offset)].loc.bits();

    let calls = buffer.call_sites().map(|call| {
        let pad = call.exception_handlers.iter().find_map(|handler| match *handler {
            FinalizedMachExceptionHandler::Default(offset) => Some(Landing::Pad(offset)),
            _ => None,
        });
        (call.ret_addr, location(call.ret_addr - 1), pad)
    });
    // Cranelift puts conditional traps after the function, where they keep their locations.
    let traps = buffer.traps().iter().filter(|trap| u32::from(trap.code.as_raw().get()) <= TRAP_CODES).map(|trap| {
        let site = (0..=location(trap.offset)).rfind(|&site| trap_code(site) == trap.code);
        (trap.offset + 1, site.expect("a trap follows its site"), None)
    });
    let mut places: Vec<_> = calls.chain(traps).collect();
    places.sort_unstable_by_key(|place| place.0);

    let (graph, mut exits) = (unit.graph, Vec::new());
    let (frame_size, saved_registers) = (layout.frame_to_fp_offset, saved_registers(code));
    let mut frame = FrameInfo { frame_size, saved_registers, scopes: graph.scopes, ..FrameInfo::default() };
    for (offset, site, pad) in places {
        let Some(site) = &notes.sites[site as usize] else { continue };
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
    let relocations = buffer.relocs().iter().map(|relocation| match relocation.target {
        FinalizedRelocTarget::ExternalName(ExternalName::User(name)) => {
            Relocation { offset: relocation.offset, target: notes.targets[name.as_u32() as usize] }
        }
        ref other => unreachable!("templates name nothing but targets, not {other:?}"),
    });
    let (code, relocations) = (buffer.data().to_vec(), relocations.collect());
    let patch_points = buffer.traps().iter().filter(|trap| trap.code == PATCH_MARK).map(|trap| trap.offset).collect();
    Compilation { request, code, relocations, frame, exits, patch_points, cells: graph.cells, record: unit.vm.finish() }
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

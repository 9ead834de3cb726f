//! Lays the lines out, with short jumps where they reach and with small loops aligned, and encodes them.

use super::Program;
use super::line::{Flow, Line, Unknown};
use davit_abi::code::Detour;
use iced_x86::{Code, Decoder, DecoderOptions, Encoder};
use std::fmt::Write;

/// What the processor fetches at once. Code starts at a multiple of this.
const FETCH: u32 = 64;
/// In lines. Alignment is lost on a longer loop.
const SMALL_LOOP: usize = 64;
const MOST_PADDING: u32 = 40;
const POOL_ALIGNMENT: u32 = 16;
const NO_OPERATIONS: [&[u8]; 9] = [
    b"",
    b"\x90",
    b"\x66\x90",
    b"\x0f\x1f\x00",
    b"\x0f\x1f\x40\x00",
    b"\x0f\x1f\x44\x00\x00",
    b"\x66\x0f\x1f\x44\x00\x00",
    b"\x0f\x1f\x80\x00\x00\x00\x00",
    b"\x0f\x1f\x84\x00\x00\x00\x00\x00",
];

#[derive(Default)]
pub struct Tidied {
    pub code: Vec<u8>,
    /// Where 32 bits need a symbol's address added, and the symbol's number.
    pub relocations: Vec<(u32, u32)>,
    pub null_checks: Vec<Detour>,
    pub patch_points: Vec<Detour>,
    /// From a call's return address to where its exception lands.
    pub pads: Vec<Detour>,
    /// For each, in order: its offset in Cranelift's code, and the offset that its site has now.
    pub calls: Vec<(u32, u32)>,
    pub traps: Vec<(u32, u32)>,
}

/// A line's bytes, unless it is a jump.
#[derive(Clone, Copy, Default)]
struct Piece {
    /// In the scratch buffer.
    start: u32,
    /// With its jump table, if it has one.
    length: u32,
    /// Where in it the four bytes lie that `Line::unknown` is about.
    unknown_at: u8,
    /// For the start of a small loop, the index of its last line.
    loop_end: u32,
    /// In the finished code.
    offset: u32,
}

pub fn encode(program: &Program, original: &[u8], aligns_loops: bool, listing: Option<&mut String>) -> Tidied {
    let (mut pieces, scratch) = encode_apart(program, original);
    if aligns_loops {
        find_loops(program, &mut pieces);
    }
    let end = lay_out(program, &mut pieces);
    let kept_pool = program.pool.start / POOL_ALIGNMENT * POOL_ALIGNMENT;
    let pool_shift = end.next_multiple_of(POOL_ALIGNMENT).wrapping_sub(kept_pool);
    let mut tidied = Tidied { code: Vec::with_capacity(original.len()), ..Tidied::default() };
    for (index, (line, piece)) in program.lines.iter().zip(&pieces).enumerate() {
        pad(&mut tidied.code, piece.offset);
        let offset_of = |target: u32| pieces[target as usize].offset;
        if let Some(detour) = line.detour {
            let list = if detour.is_patched { &mut tidied.patch_points } else { &mut tidied.null_checks };
            list.push(Detour { from: piece.offset, to: offset_of(detour.target) });
        }
        match line.flow {
            Flow::Jump(target) | Flow::Branch(target) => write_jump(&mut tidied.code, line, piece, offset_of(target)),
            Flow::Table { first, end } => {
                let jump = &scratch[piece.start as usize..][..(piece.length - 4 * (end - first)) as usize];
                let table = piece.offset + jump.len() as u32;
                let entries = program.tables[first as usize..end as usize].iter();
                tidied.code.extend(jump);
                tidied.code.extend(entries.flat_map(|&target| offset_of(target).wrapping_sub(table).to_le_bytes()));
            }
            _ => tidied.code.extend(&scratch[piece.start as usize..][..piece.length as usize]),
        }
        let (unknown_at, next) = (piece.offset + u32::from(piece.unknown_at), piece.offset + piece.length);
        match line.unknown {
            Unknown::Nothing => {}
            Unknown::Immediate(symbol) | Unknown::Displacement(symbol) => tidied.relocations.push((unknown_at, symbol)),
            Unknown::Data(old) => {
                let new = if program.pool.contains(&old) {
                    old.wrapping_add(pool_shift)
                } else {
                    table_after(program, &pieces, index)
                };
                tidied.code[unknown_at as usize..][..4].copy_from_slice(&new.wrapping_sub(next).to_le_bytes());
            }
        }
        if matches!(line.flow, Flow::Call { .. }) {
            tidied.calls.push((line.origin, next));
        } else if line.instruction.code() == Code::Ud2 {
            tidied.traps.push((line.origin, piece.offset + 1));
        }
        if let Flow::Call { pad: Some(pad), .. } = line.flow {
            tidied.pads.push(Detour { from: next, to: offset_of(pad) });
        }
    }
    if let Some(listing) = listing {
        list(program, &pieces, &tidied, listing);
    }
    if !program.pool.is_empty() {
        tidied.code.resize(program.pool.start.wrapping_add(pool_shift) as usize, 0);
        tidied.code.extend(&original[program.pool.start as usize..]);
    }
    tidied
}

fn encode_apart(program: &Program, original: &[u8]) -> (Vec<Piece>, Vec<u8>) {
    let mut encoder = Encoder::try_with_capacity(64, original.len()).expect("64 is a bitness");
    let mut start = 0;
    let pieces = program.lines.iter().enumerate().map(|(index, line)| {
        let mut piece = Piece { start, ..Piece::default() };
        let mut copy = |bytes: &[u8]| bytes.iter().inspect(|&&byte| encoder.write_u8(byte)).count() as u32;
        piece.length = match (line.flow, line.original_length, line.unknown) {
            (Flow::Jump(_) | Flow::Branch(_), ..) => return Piece { length: 2, ..piece },
            _ if line.is_gone() => return piece,
            // A patch needs a byte that only this way leads to.
            _ if line.is_blank() => {
                let is_shared = program.successor(index).is_none_or(|next| {
                    program.lines[next].is_blank() || program.lines[next].instruction.code() == Code::Ud2
                });
                copy(NO_OPERATIONS[usize::from(is_shared)])
            }
            (_, Some(length), Unknown::Nothing) => copy(&original[line.origin as usize..][..length.into()]),
            _ => {
                let length = encoder
                    .encode(&line.instruction, 0)
                    .unwrap_or_else(|error| panic!("{:?}: {error}", line.instruction.code()));
                let offsets = encoder.get_constant_offsets();
                let is_immediate = matches!(line.unknown, Unknown::Immediate(_));
                piece.unknown_at =
                    if is_immediate { offsets.immediate_offset() } else { offsets.displacement_offset() } as u8;
                length as u32
            }
        };
        start += piece.length;
        if let Flow::Table { first, end } = line.flow {
            piece.length += 4 * (end - first);
        }
        piece
    });
    (pieces.collect(), encoder.take_buffer())
}

fn find_loops(program: &Program, pieces: &mut [Piece]) {
    for (index, line) in program.lines.iter().enumerate() {
        let (Flow::Jump(target) | Flow::Branch(target)) = line.flow else { continue };
        let Some(body) = program.lines.get(target as usize..index) else { continue };
        let mut present = body.iter().filter(|line| !line.is_gone());
        if present.clone().nth(SMALL_LOOP).is_none()
            && present.all(|line| !matches!(line.flow, Flow::Call { .. } | Flow::Stop))
        {
            pieces[target as usize].loop_end = index as u32;
        }
    }
}

/// Gives each piece its offset, and the end of the last. Jumps only ever grow, so this ends.
fn lay_out(program: &Program, pieces: &mut [Piece]) -> u32 {
    loop {
        let (mut offset, mut aligned_until) = (0u32, 0);
        for index in 0..pieces.len() {
            let loop_end = pieces[index].loop_end as usize;
            if loop_end > 0 && index >= aligned_until {
                let size: u32 = pieces[index..=loop_end].iter().map(|piece| piece.length).sum();
                let padding = offset.next_multiple_of(FETCH) - offset;
                if (offset % FETCH + size).div_ceil(FETCH) > size.div_ceil(FETCH) && padding <= MOST_PADDING {
                    offset += padding;
                }
                aligned_until = loop_end;
            }
            pieces[index].offset = offset;
            offset += pieces[index].length;
        }
        let mut has_grown = false;
        for (index, line) in program.lines.iter().enumerate() {
            let (Flow::Jump(target) | Flow::Branch(target)) = line.flow else { continue };
            let distance = pieces[target as usize].offset.wrapping_sub(pieces[index].offset + 2) as i32;
            if pieces[index].length == 2 && i8::try_from(distance).is_err() {
                pieces[index].length = if line.flow == Flow::Jump(target) { 5 } else { 6 };
                has_grown = true;
            }
        }
        if !has_grown {
            return offset;
        }
    }
}

fn pad(code: &mut Vec<u8>, offset: u32) {
    while let missing @ 1.. = offset as usize - code.len() {
        code.extend(NO_OPERATIONS[missing.min(NO_OPERATIONS.len() - 1)]);
    }
}

fn write_jump(code: &mut Vec<u8>, line: &Line, piece: &Piece, target: u32) {
    // iced numbers conditions as the processor does, but from 1.
    let condition = (line.instruction.condition_code() as u8).wrapping_sub(1);
    let distance = target.wrapping_sub(piece.offset + piece.length).to_le_bytes();
    match (line.flow, piece.length) {
        (Flow::Jump(_), 2) => code.extend([0xeb, distance[0]]),
        (Flow::Jump(_), _) => code.extend([0xe9].into_iter().chain(distance)),
        (_, 2) => code.extend([0x70 + condition, distance[0]]),
        _ => code.extend([0x0f, 0x80 + condition].into_iter().chain(distance)),
    }
}

fn table_after(program: &Program, pieces: &[Piece], index: usize) -> u32 {
    let table = program.lines.iter().zip(pieces).skip(index).find_map(|(line, piece)| match line.flow {
        Flow::Table { first, end } => Some(piece.offset + piece.length - 4 * (end - first)),
        _ => None,
    });
    table.expect("a table follows the instruction that takes its address")
}

fn list(program: &Program, pieces: &[Piece], tidied: &Tidied, listing: &mut String) {
    for (line, piece) in program.lines.iter().zip(pieces).filter(|(line, _)| !line.is_gone()) {
        let bytes = &tidied.code[piece.offset as usize..];
        let instruction = Decoder::with_ip(64, bytes, piece.offset.into(), DecoderOptions::NONE).decode();
        let mut text = if line.is_blank() { String::new() } else { instruction.to_string() };
        if let Unknown::Immediate(symbol) | Unknown::Displacement(symbol) = line.unknown {
            _ = write!(text, " ; plus symbol {symbol}");
        }
        if let Some(detour) = line.detour {
            let cause = if detour.is_patched { "invalid" } else { "null" };
            _ = write!(text, " ; if {cause}, to {:X}h", pieces[detour.target as usize].offset);
        }
        _ = writeln!(listing, "{:5X}  {}", piece.offset, text.trim_start());
    }
}

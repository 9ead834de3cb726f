//! Places fields. One rule serves every class, since libraries find private fields through look-alike classes.

use crate::model::vm;
use davit_abi::layout::{FIRST_FIELD, OBJECT_ALIGNMENT};
use davit_abi::reference::slot_size;
use davit_classfile::{ClassFile, Field, Type, access};
use std::ops::Range;
use std::sync::LazyLock;

/// Fields that the VM adds to the JDK's classes. Reflection and resolution do not see them.
static INJECTED: LazyLock<Vec<(&[u8], Field)>> = LazyLock::new(|| {
    let table: [(&[u8], &[u8], &[u8]); 15] = [
        // The first two are `MIRRORED_CLASS` and `MIRROR_SIZE`.
        (b"java/lang/Class", b"vmclass", b"I"),
        (b"java/lang/Class", b"vmsize", b"I"),
        (b"java/lang/Class", b"vmconstants", b"Ljava/lang/Object;"),
        (b"java/lang/Class", b"vmdomain", b"Ljava/lang/Object;"),
        (b"java/lang/Class", b"vmsigners", b"Ljava/lang/Object;"),
        (b"java/lang/ClassLoader", b"vmloader", b"J"),
        (b"java/lang/ClassLoader", b"vmdependencies", b"Ljava/lang/Object;"),
        (b"java/lang/Module", b"vmmodule", b"J"),
        (b"java/lang/Thread", b"vmscopedvalues", b"Ljava/lang/Object;"),
        (b"java/lang/invoke/MemberName", b"vmtarget", b"I"),
        (b"java/lang/invoke/MemberName", b"vmindex", b"I"),
        (b"java/lang/StackFrameInfo", b"vmmethod", b"I"),
        (b"java/lang/StackFrameInfo", b"vmsource", b"Ljava/lang/Object;"),
        (b"jdk/internal/vm/StackChunk", b"vmbytes", b"[B"),
        (b"jdk/internal/vm/StackChunk", b"vmreferences", b"[Ljava/lang/Object;"),
    ];
    table.map(|(class, name, descriptor)| (class, Field::new(access::PRIVATE, name, descriptor))).to_vec()
});

pub fn injected_fields<'a>(boot_class: &[u8]) -> impl Iterator<Item = &'a Field<'a>> {
    INJECTED.iter().filter(move |(class, _)| *class == boot_class).map(|(_, field)| field)
}

/// What `@Contended` asks for: fields that different threads write are kept out of each other's cache lines.
#[derive(Default)]
pub struct Padding {
    width: u32,
    surrounds_class: bool,
    /// The positions of the fields that may share a line.
    groups: Vec<Vec<usize>>,
}

impl Padding {
    pub fn of(file: &ClassFile, is_privileged: bool) -> Padding {
        const CONTENDED: &[u8] = b"Ljdk/internal/vm/annotation/Contended;";
        let config = &vm().config;
        if config.restricts_contended && !is_privileged {
            return Padding::default();
        }
        let (mut names, mut groups) = (Vec::new(), Vec::<Vec<usize>>::new());
        for (index, field) in file.fields.iter().enumerate().filter(|(_, field)| !field.is_static()) {
            let Some(name) = field.annotation_text(&file.pool, CONTENDED) else { continue };
            // A field that names no group is alone.
            match names.iter().position(|&other| other == name && !name.is_empty()) {
                Some(group) => groups[group].push(index),
                None => {
                    names.push(name);
                    groups.push(vec![index]);
                }
            }
        }
        Padding { width: config.contended_padding, surrounds_class: file.has_annotation(CONTENDED), groups }
    }

    /// Counted from 1. The fields in no group have 0.
    fn group_of(&self, field: usize) -> usize {
        self.groups.iter().position(|group| group.contains(&field)).map_or(0, |group| group + 1)
    }
}

pub struct Layout {
    /// For each field, in the order given.
    pub offsets: Vec<u32>,
    pub fields_end: u32,
    pub static_references: Range<u32>,
    pub mirror_size: u32,
}

impl Layout {
    /// `mirror_start` is the size of a `java.lang.Class`, after which the static fields go.
    pub fn new(fields: &[&Field], inherited_end: Option<u32>, mirror_start: u32) -> Layout {
        Layout::padded(fields, inherited_end, mirror_start, &Padding::default())
    }

    pub fn padded(fields: &[&Field], inherited_end: Option<u32>, mirror_start: u32, padding: &Padding) -> Layout {
        let mut offsets = vec![0; fields.len()];
        let mut instance = Packer { end: inherited_end.unwrap_or(FIRST_FIELD as u32), gaps: Vec::new() };
        let mut statics = Packer { end: mirror_start, gaps: Vec::new() };
        let mut order: Vec<_> = (0..fields.len()).collect();
        order.sort_by_key(|&index| {
            let (field, value_type) = (fields[index], Type::of(fields[index].descriptor));
            let is_mirror_header = matches!(field.name, b"vmclass" | b"vmsize") && inherited_end == Some(8);
            // Static references lie side by side at the start; an instance's come last.
            let is_late = (value_type == Type::Reference) != field.is_static();
            (!is_mirror_header, padding.group_of(index), is_late, 8 - value_type.size_with(slot_size()))
        });
        let mut static_references = mirror_start..mirror_start;
        if padding.surrounds_class {
            instance.pad(padding.width);
        }
        let mut group = 0;
        for index in order {
            if std::mem::replace(&mut group, padding.group_of(index)) != group {
                instance.pad(padding.width);
            }
            let (field, value_type) = (fields[index], Type::of(fields[index].descriptor));
            offsets[index] = if field.is_static() { &mut statics } else { &mut instance }
                .place(value_type.size_with(slot_size()) as u32);
            if field.is_static() && value_type == Type::Reference {
                static_references.end = offsets[index] + slot_size() as u32;
            }
        }
        if padding.surrounds_class || group != 0 {
            instance.pad(padding.width);
        }
        Layout { offsets, fields_end: instance.end, static_references, mirror_size: object_size(statics.end) }
    }
}

pub fn object_size(fields_end: u32) -> u32 {
    fields_end.next_multiple_of(OBJECT_ALIGNMENT as u32)
}

struct Packer {
    end: u32,
    /// What alignment has skipped.
    gaps: Vec<Range<u32>>,
}

impl Packer {
    /// No later field goes into the padding, or before it.
    fn pad(&mut self, width: u32) {
        self.gaps.clear();
        self.end += width;
    }

    fn place(&mut self, size: u32) -> u32 {
        for gap in &mut self.gaps {
            // A gap ends on a boundary, so filling it from there keeps everything aligned.
            if gap.len() >= size as usize && gap.end % size == 0 {
                gap.end -= size;
                return gap.end;
            }
        }
        let offset = self.end.next_multiple_of(size);
        if offset > self.end {
            self.gaps.push(self.end..offset);
        }
        self.end = offset + size;
        offset
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn small_fields_fill_the_gap_before_a_long() {
        let fields = [b"B", b"J", b"S", b"I"].map(|descriptor| Field::new(0, b"f", descriptor));
        let layout = Layout::new(&fields.each_ref(), Some(9), 0);
        assert_eq!(layout.offsets, [9, 16, 10, 12]);
        assert_eq!(layout.fields_end, 24);
    }

    #[test]
    fn static_references_lie_side_by_side() {
        let fields = [&b"J"[..], b"[I", b"I", b"La;"].map(|descriptor| Field::new(access::STATIC, b"f", descriptor));
        let layout = Layout::new(&fields.each_ref(), None, 96);
        assert_eq!((layout.offsets, layout.static_references), (vec![104, 96, 112, 100], 96..104));
    }
}

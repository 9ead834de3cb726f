//! Writes the small classes that a VM makes for itself. The caller keeps within the format's limits.

use crate::bytecode::op;
use crate::pool::tag;
use crate::{Kind, Type, access, descriptor};
use std::ops::Range;

/// The first with nestmates.
const MAJOR: u16 = 55;
const SAME_FRAME_EXTENDED: u8 = 251;

/// Instructions are added to the current method, until `end_method`.
#[derive(Default)]
pub struct Assembler {
    pool: Vec<u8>,
    entries: Vec<Range<usize>>,
    fields: Table,
    methods: Table,
    code: Vec<u8>,
    frames: Table,
    last_frame: Option<usize>,
    /// A text or a slot has been too large to write.
    has_overflowed: bool,
}

/// A branch that has no target yet.
pub struct Jump(usize);

#[derive(Default)]
struct Table {
    rows: u16,
    bytes: Vec<u8>,
}

impl Table {
    fn add(&mut self, parts: &[&[u8]]) {
        self.rows += 1;
        parts.iter().for_each(|part| self.bytes.extend(*part));
    }

    fn to_bytes(&self) -> Vec<u8> {
        [&self.rows.to_be_bytes()[..], &self.bytes].concat()
    }
}

fn words<const N: usize>(values: [u16; N]) -> [[u8; 2]; N] {
    values.map(u16::to_be_bytes)
}

impl Assembler {
    fn entry(&mut self, tag: u8, parts: &[&[u8]]) -> u16 {
        let start = self.pool.len();
        self.pool.push(tag);
        parts.iter().for_each(|part| self.pool.extend(*part));
        match self.entries.iter().position(|entry| self.pool[entry.clone()] == self.pool[start..]) {
            Some(position) => {
                self.pool.truncate(start);
                position as u16 + 1
            }
            None => {
                self.entries.push(start..self.pool.len());
                self.entries.len() as u16
            }
        }
    }

    fn utf8(&mut self, text: &[u8]) -> u16 {
        self.has_overflowed |= text.len() > u16::MAX.into();
        self.entry(tag::UTF8, &[&(text.len() as u16).to_be_bytes(), text])
    }

    fn named(&mut self, tag: u8, text: &[u8]) -> u16 {
        let text = self.utf8(text);
        self.entry(tag, &[&text.to_be_bytes()])
    }

    fn member(&mut self, tag: u8, class: &[u8], name: &[u8], descriptor: &[u8]) -> u16 {
        let parts = words([self.utf8(name), self.utf8(descriptor)]);
        let parts = words([self.named(tag::CLASS, class), self.entry(tag::NAME_AND_TYPE, &[parts.as_flattened()])]);
        self.entry(tag, &[parts.as_flattened()])
    }

    fn attribute(&mut self, table: &mut Table, name: &[u8], body: &[u8]) {
        table.add(&[&self.utf8(name).to_be_bytes(), &(body.len() as u32).to_be_bytes(), body]);
    }

    pub fn op(&mut self, opcode: u8) {
        self.code.push(opcode);
    }

    fn op_with(&mut self, opcode: u8, operand: u16) {
        self.op(opcode);
        self.code.extend(operand.to_be_bytes());
    }

    pub fn int(&mut self, value: u8) {
        self.op_with(op::SIPUSH, value.into());
    }

    pub fn string(&mut self, text: &[u8]) {
        let index = self.named(tag::STRING, text);
        self.op_with(op::LDC_W, index);
    }

    /// `new`, `checkcast`, `ldc_w` and the like.
    pub fn with_class(&mut self, opcode: u8, class: &[u8]) {
        let index = self.named(tag::CLASS, class);
        self.op_with(opcode, index);
    }

    pub fn with_field(&mut self, opcode: u8, class: &[u8], name: &[u8], descriptor: &[u8]) {
        let index = self.member(tag::FIELD, class, name, descriptor);
        self.op_with(opcode, index);
    }

    /// Calls a method of a class.
    pub fn call(&mut self, opcode: u8, class: &[u8], name: &[u8], descriptor: &[u8]) {
        let index = self.member(tag::METHOD, class, name, descriptor);
        self.op_with(opcode, index);
    }

    pub fn call_interface(&mut self, opcode: u8, interface: &[u8], name: &[u8], descriptor: &[u8]) {
        let index = self.member(tag::INTERFACE_METHOD, interface, name, descriptor);
        self.op_with(opcode, index);
        if opcode == op::INVOKEINTERFACE {
            self.code.extend([descriptor::parameter_slots(descriptor) as u8 + 1, 0]);
        }
    }

    pub fn load(&mut self, value_type: Type, slot: usize) {
        self.with_local(op::ILOAD, value_type, slot);
    }

    pub fn store(&mut self, value_type: Type, slot: usize) {
        self.with_local(op::ISTORE, value_type, slot);
    }

    fn with_local(&mut self, for_int: u8, value_type: Type, slot: usize) {
        let kind = value_type.kind().expect("a local has a value");
        self.has_overflowed |= slot > u8::MAX.into();
        self.code.extend([for_int + kind as u8, slot as u8]);
    }

    pub fn give(&mut self, result: Type) {
        self.op(result.kind().map_or(op::RETURN, |kind: Kind| op::IRETURN + kind as u8));
    }

    pub fn jump(&mut self, opcode: u8) -> Jump {
        self.op_with(opcode, 0);
        Jump(self.code.len() - 3)
    }

    /// Makes the branches lead here, where the locals are the method's arguments and the stack is empty.
    pub fn land(&mut self, jumps: impl IntoIterator<Item = Jump>) {
        let here = self.code.len();
        for Jump(from) in jumps {
            self.code[from + 1..from + 3].copy_from_slice(&((here - from) as u16).to_be_bytes());
        }
        let distance = self.last_frame.replace(here).map_or(here, |last| here - last - 1);
        self.frames.add(&[&[SAME_FRAME_EXTENDED], &(distance as u16).to_be_bytes()]);
    }

    /// `annotation` is the descriptor of one without elements.
    pub fn end_method(&mut self, flags: u16, name: &[u8], descriptor: &[u8], room: Room, annotation: Option<&[u8]>) {
        let (code, frames) = (std::mem::take(&mut self.code), std::mem::take(&mut self.frames));
        let (mut of_code, mut of_method) = (Table::default(), Table::default());
        if self.last_frame.take().is_some() {
            self.attribute(&mut of_code, b"StackMapTable", &frames.to_bytes());
        }
        let arguments = descriptor::parameter_slots(descriptor) + usize::from(flags & access::STATIC == 0);
        let sizes = words([room.stack as u16, (arguments + room.locals) as u16]);
        let body = [sizes.as_flattened(), &(code.len() as u32).to_be_bytes(), &code, &[0, 0], &of_code.to_bytes()];
        self.attribute(&mut of_method, b"Code", &body.concat());
        if let Some(annotation) = annotation {
            let body = words([1, self.utf8(annotation), 0]);
            self.attribute(&mut of_method, b"RuntimeVisibleAnnotations", body.as_flattened());
        }
        let head = words([flags, self.utf8(name), self.utf8(descriptor)]);
        self.methods.add(&[head.as_flattened(), &of_method.to_bytes()]);
    }

    pub fn field(&mut self, flags: u16, name: &[u8], descriptor: &[u8]) {
        let row = words([flags, self.utf8(name), self.utf8(descriptor), 0]);
        self.fields.add(&[row.as_flattened()]);
    }

    /// The file of a final, synthetic subclass of `Object`. `None` if something has not fitted.
    pub fn finish<'n>(mut self, name: &[u8], interfaces: impl IntoIterator<Item = &'n [u8]>) -> Option<Vec<u8>> {
        let mut listed = Table::default();
        interfaces.into_iter().for_each(|name| listed.add(&[&self.named(tag::CLASS, name).to_be_bytes()]));
        let flags = access::FINAL | access::SUPER | access::SYNTHETIC;
        let class = words([flags, self.named(tag::CLASS, name), self.named(tag::CLASS, b"java/lang/Object")]);
        let head = words([0xcafe, 0xbabe, 0, MAJOR, self.entries.len() as u16 + 1]);
        let tables = [listed, self.fields, self.methods, Table::default()].map(|table| table.to_bytes()).concat();
        (!self.has_overflowed).then(|| [head.as_flattened(), &self.pool, class.as_flattened(), &tables].concat())
    }
}

/// The slots that a method needs beyond its arguments.
#[derive(Clone, Copy)]
pub struct Room {
    pub stack: usize,
    pub locals: usize,
}

impl Room {
    pub fn stack(stack: usize) -> Room {
        Room { stack, locals: 0 }
    }
}

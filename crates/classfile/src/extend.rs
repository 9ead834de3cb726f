//! Small changes to a class file that has been parsed.

use crate::access::NATIVE;
use crate::bytecode::op;
use crate::pool::tag;
use crate::reader::{Reader, Truncated};
use crate::{ClassFile, Field, Method};
use std::ops::Range;

const POOL_COUNT: usize = 8;

/// Where the fields' and the methods' tables lie, each from its count on, and where each method starts.
struct Tables {
    pool_end: usize,
    fields: Range<usize>,
    methods: Range<usize>,
    method_starts: Vec<usize>,
}

fn locate(file: &ClassFile) -> Result<Tables, Truncated> {
    let pool_end = POOL_COUNT + 2 + file.pool.encoded().len();
    let mut at = pool_end + 8 + 2 * file.interfaces.len();
    let mut table = || {
        let (start, mut starts, mut reader) = (at, Vec::new(), Reader::new(&file.bytes[at..]));
        at += 2;
        for _ in 0..reader.u16()? {
            starts.push(at);
            let [_, _, _, attributes] = reader.row()?;
            at += 8;
            for _ in 0..attributes {
                let length = reader.u16().and_then(|_| reader.u32())? as usize;
                at += 6 + reader.take(length)?.len();
            }
        }
        Ok((start..at, starts))
    };
    let ((fields, _), (methods, method_starts)) = (table()?, table()?);
    Ok(Tables { pool_end, fields, methods, method_starts })
}

fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

pub fn without_method_flags(file: &ClassFile, flags: u16) -> Option<Vec<u8>> {
    let mut bytes = file.bytes.to_vec();
    for (start, method) in locate(file).ok()?.method_starts.into_iter().zip(&file.methods) {
        bytes[start..start + 2].copy_from_slice(&(method.access & !flags).to_be_bytes());
    }
    Some(bytes)
}

/// Takes the code away from the first method of this name. `None` if there is none.
pub fn with_native_method(file: &ClassFile, name: &[u8]) -> Option<Vec<u8>> {
    let (tables, index) = (locate(file).ok()?, file.methods.iter().position(|method| method.name == name)?);
    let (start, end) =
        (tables.method_starts[index], *tables.method_starts.get(index + 1).unwrap_or(&tables.methods.end));
    let (access, names) = (words(&[file.methods[index].access | NATIVE]), &file.bytes[start + 2..start + 6]);
    Some([&file.bytes[..start], &access, names, &words(&[0]), &file.bytes[end..]].concat())
}

/// Changes a text in the constant pool. `None` if it is not there.
pub fn with_text(file: &ClassFile, old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut texts = (1..file.pool.len() as u16).filter(|&index| file.pool.tag(index) == tag::UTF8);
    let found = texts.find_map(|index| Some(file.pool.utf8(index)).filter(|&text| text == old))?;
    let start = found.as_ptr() as usize - file.bytes.as_ptr() as usize;
    Some([&file.bytes[..start - 2], &words(&[new.len() as u16]), new, &file.bytes[start + old.len()..]].concat())
}

/// Adds those that it lacks. The methods take no arguments, and return nothing or `false`. `None` if they do not fit.
pub fn with_members(file: &ClassFile, fields: &[Field], methods: &[Method]) -> Option<Vec<u8>> {
    let tables = locate(file).ok()?;
    let (mut pool, mut count) = (Vec::new(), u16::try_from(file.pool.len()).ok()?);
    let mut text = |text: &[u8]| {
        pool.extend([&[tag::UTF8][..], &words(&[text.len() as u16]), text].concat());
        count = count.checked_add(1)?;
        Some(count - 1)
    };
    let (mut new_fields, mut new_methods, code_name) = (Vec::new(), Vec::new(), text(b"Code")?);
    for field in fields
        .iter()
        .filter(|new| !file.fields.iter().any(|old| (old.name, old.descriptor) == (new.name, new.descriptor)))
    {
        new_fields.push(words(&[field.access, text(field.name)?, text(field.descriptor)?, 0]));
    }
    let is_declared =
        |new: &Method| file.methods.iter().any(|old| (old.name, old.descriptor) == (new.name, new.descriptor));
    for method in methods.iter().filter(|new| !is_declared(new)) {
        let code: &[u8] = if method.descriptor.ends_with(b"V") { &[op::RETURN] } else { &[op::ICONST_0, op::IRETURN] };
        let body = [&words(&[1, 1, 0, code.len() as u16]), code, &words(&[0, 0])].concat();
        let head = [method.access, text(method.name)?, text(method.descriptor)?, 1, code_name, 0, body.len() as u16];
        new_methods.push([words(&head), body].concat());
    }
    let longer = |table: &Range<usize>, old: usize, rows: Vec<Vec<u8>>| {
        let count = u16::try_from(old + rows.len()).ok()?;
        Some([&words(&[count]), &file.bytes[table.start + 2..table.end], &rows.concat()].concat())
    };
    let parts: [&[u8]; 8] = [
        &file.bytes[..POOL_COUNT],
        &words(&[count]),
        file.pool.encoded(),
        &pool,
        &file.bytes[tables.pool_end..tables.fields.start],
        &longer(&tables.fields, file.fields.len(), new_fields)?,
        &longer(&tables.methods, file.methods.len(), new_methods)?,
        &file.bytes[tables.methods.end..],
    ];
    Some(parts.concat())
}

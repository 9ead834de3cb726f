//! A place in a method's bytecode.

use super::MethodRef;
use davit_classfile::mutf8;

#[derive(Clone, Copy)]
pub struct JavaFrame {
    pub method: MethodRef,
    pub bci: u16,
}

/// As in `a.B.run(B.java:12)`.
impl std::fmt::Display for JavaFrame {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let class = self.method.holder();
        write!(out, "{class}.{}", mutf8::to_string(self.method.name))?;
        match (self.method.source().file.source_file.map(mutf8::to_string), self.method.line_number(self.bci)) {
            (_, -2) => write!(out, "(Native Method)"),
            (None, _) => write!(out, "(Unknown Source)"),
            (Some(file), -1) => write!(out, "({file})"),
            (Some(file), line) => write!(out, "({file}:{line})"),
        }
    }
}

//! Class files to test with.

use std::path::{Path, PathBuf};
use std::process::Command;

/// A class `X` with one method, `static f`.
#[derive(Clone)]
pub struct OneMethod {
    pub major: u16,
    pub descriptor: &'static str,
    pub max_stack: u16,
    pub max_locals: u16,
    pub code: Vec<u8>,
    /// Start, end and handler. Each catches everything.
    pub handlers: Vec<[u16; 3]>,
    /// The encoded entries of the stack map.
    pub frames: Vec<Vec<u8>>,
}

/// Pool indices: the class itself, and `Object`'s constructor.
pub const CLASS_X: u8 = 2;
pub const CLASS_OBJECT: u8 = 4;
pub const OBJECT_INIT: u8 = 12;

fn words(values: &[u16]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_be_bytes()).collect()
}

fn sized(body: &[u8]) -> Vec<u8> {
    [&(body.len() as u32).to_be_bytes(), body].concat()
}

impl OneMethod {
    pub fn new(major: u16, code: &[u8]) -> OneMethod {
        let (handlers, frames) = Default::default();
        OneMethod { major, descriptor: "(I)I", max_stack: 4, max_locals: 4, code: code.to_vec(), handlers, frames }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let text = |text: &str| [&[1], &words(&[text.len() as u16])[..], text.as_bytes()].concat();
        let pool = [
            text("X"),
            vec![7, 0, 1],
            text("java/lang/Object"),
            vec![7, 0, 3],
            text("f"),
            text(self.descriptor),
            text("Code"),
            text("StackMapTable"),
            text("<init>"),
            text("()V"),
            vec![12, 0, 9, 0, 10],
            vec![10, 0, CLASS_OBJECT, 0, 11],
        ];
        let code = [
            words(&[self.max_stack, self.max_locals]),
            sized(&self.code),
            words(&[self.handlers.len() as u16]),
            self.handlers.iter().flat_map(|&[start, end, handler]| words(&[start, end, handler, 0])).collect(),
            words(&[1, 8]),
            sized(&[words(&[self.frames.len() as u16]), self.frames.concat()].concat()),
        ];
        [
            words(&[0xcafe, 0xbabe, 0, self.major, pool.len() as u16 + 1]),
            pool.concat(),
            words(&[0x21, CLASS_X.into(), CLASS_OBJECT.into(), 0, 0]),
            words(&[1, 0x8, 5, 6, 1, 7]),
            sized(&code.concat()),
            words(&[0]),
        ]
        .concat()
    }
}

/// The class files that javac makes of a source in `java/`, sorted by name.
pub fn compile(source: &str, debug_option: &str) -> Vec<Vec<u8>> {
    let output = tempfile::tempdir().unwrap();
    let javac = std::env::var_os("JAVA_HOME").map_or("javac".into(), |home| PathBuf::from(home).join("bin/javac"));
    let status = Command::new(javac)
        .args(["-J-XX:TieredStopAtLevel=1", "--release", "17", debug_option, "-d"])
        .arg(output.path())
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/classfile/java").join(source))
        .status();
    assert!(status.expect("these tests need javac").success());
    let mut files: Vec<_> = output.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    files.iter().map(|file| std::fs::read(file).unwrap()).collect()
}

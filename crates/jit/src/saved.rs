//! Compiled methods as files, for `-XX:SaveCompiledCode` and `-XX:LoadCompiledCode`.
//!
//! A file is trusted as a native library would be, and is good only for the build and processor that made it.
//! Whether it suits the loading process is for its record to say.

use crate::policy::jit;
use davit_abi::compiled::{CompiledMethod, Request};
use davit_runtime::MethodRef;
use std::path::{Path, PathBuf};
use xxhash_rust::xxh3::xxh3_128;

const CHECKSUM_SIZE: usize = size_of::<u128>();

fn path(folder: &Path, method: MethodRef, request: Request) -> Option<PathBuf> {
    let key = (jit().hierarchy.content(method.holder()), method.name, method.descriptor, request);
    Some(folder.join(format!("{:032x}.code", xxh3_128(&postcard::to_stdvec(&key).ok()?))))
}

/// `None` if the file could not be written.
pub fn save(folder: &Path, method: MethodRef, compiled: &CompiledMethod) -> Option<()> {
    let mut bytes = postcard::to_stdvec(compiled).ok()?;
    bytes.extend(xxh3_128(&bytes).to_le_bytes());
    std::fs::write(path(folder, method, compiled.request)?, bytes).ok()
}

pub fn load(folder: &Path, method: MethodRef, request: Request) -> Option<CompiledMethod> {
    let bytes = std::fs::read(path(folder, method, request)?).ok()?;
    let (bytes, checksum) = bytes.split_last_chunk::<CHECKSUM_SIZE>()?;
    (xxh3_128(bytes).to_le_bytes() == *checksum).then(|| postcard::from_bytes(bytes).ok())?
}

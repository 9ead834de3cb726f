//! What generated code and the runtime agree on: the address space, object and class layout, the thread block,
//! and the description of compiled frames.

pub mod barrier;
pub mod code;
pub mod compiled;
pub mod header;
pub mod layout;
pub mod probe;
pub mod query;
pub mod reference;
pub mod space;
pub mod stub;
pub mod thread;
pub mod untorn;

pub use header::Header;
pub use layout::{ClassBlock, MethodBlock, ObjRef};
pub use thread::ThreadBlock;

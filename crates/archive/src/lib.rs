//! Keyed, checksummed entries that outlast a process: code, profiles, notes and volumes. It knows no VM, and reads no entry.
//!
//! Each program has a file, and one more holds code that involves only the JDK, for programs that have none of their
//! own for a method. A key proves nothing: whoever reads an entry checks that it suits. Any failure to read or write
//! means only that there is less in the archive.

mod archive;
mod code;
mod file;
mod folder;
mod limits;
mod news;
mod notes;
mod seal;
mod tally;
mod volume;
mod writing;

pub use archive::Archive;
pub use code::{Candidate, NewCode};
pub use folder::{CAPACITY, Folder};
pub use seal::Seal;
pub use volume::Volume;

//! Flight Recorder. The JDK's own classes manage recordings, describe every type, and write the program's events. This
//! supplies the VM's events, the constants that events refer to, and the files.
//!
//! Each part uses only those before it: `schema`, `constants`, `chunk`, `store`, `writers`, `classes`, `interrupt`,
//! `sampler`, `listener`, `periodic`, `natives`.

mod chunk;
mod classes;
mod constants;
mod interrupt;
mod listener;
mod natives;
mod periodic;
mod sampler;
mod schema;
mod store;
mod writers;

pub use natives::NATIVES;

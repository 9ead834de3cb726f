//! What knows nothing of classes, objects' contents or Java's threads: memory, the operating system, the JDK's files,
//! settings and counters.

pub mod arch;
pub mod boot_path;
pub mod config;
pub mod console;
pub mod fences;
pub mod history;
pub mod host;
pub mod image;
pub(crate) mod jar;
pub mod metadata;
pub mod os;
pub mod parker;
pub mod prebuilt;
pub mod protocol;
pub(crate) mod roots;
pub mod standby;
pub mod stats;

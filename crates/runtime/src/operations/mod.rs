//! What is done to the whole VM, mostly with the world stopped. No other layer names these.

pub mod boot_layer;
pub mod census;
mod collect;
pub mod create;
pub mod exit;
pub mod prebuild;
pub mod redefine;
mod roots;
mod snapshot;
pub mod twins;
mod unload;

//! How classes are loaded, linked and initialised.

pub mod accounting;
pub(crate) mod adoption;
mod arrays;
pub(crate) mod blueprint;
mod class_path;
pub mod constraints;
pub mod define;
pub mod definition;
mod initialise;
mod layout;
mod link;
pub mod linker;
mod loading;
mod mirror;
mod modules;
pub mod recordable;
pub mod transform;
pub(crate) mod verification;

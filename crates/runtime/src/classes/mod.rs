//! Classes: their metadata, and how they are loaded, linked, initialised and unloaded.

mod arrays;
mod blueprint;
pub mod boot_layer;
mod boot_path;
mod class;
pub mod constraints;
mod define;
mod dispatch;
mod field;
mod image;
mod initialise;
mod layout;
mod link;
mod loader;
pub mod metadata;
mod method;
mod mirror;
pub mod module;
pub mod redefine;
pub mod transform;
pub(crate) mod unload;
mod verification;

pub use arrays::primitive;
pub use boot_path::BootPath;
pub use class::{Class, ClassKind, ClassRef, State};
pub use define::{ClassBytes, Definition, bootstrap};
pub use field::{Field, FieldRef};
pub use image::Image;
pub use loader::{Loader, LoaderKind, LoaderRef};
pub use method::{Annotation, Body, Method, MethodRef, NativeCall, Special};
pub use mirror::ConstantSlot;
pub use unload::{all_classes, metaspace_used};

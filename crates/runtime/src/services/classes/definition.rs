//! How a class is to be defined.

use crate::model::{ClassRef, Handle, Loader, LoaderKind};

#[derive(Clone, Copy, Default)]
pub struct Definition<'a> {
    /// The name that the file must have. A hidden class gets this name, whatever the file says.
    pub name: Option<&'a [u8]>,
    pub protection_domain: Option<Handle>,
    /// Where the bytes came from, for the log.
    pub source: Option<&'a str>,
    pub hidden: bool,
    /// A hidden class lives as long as its loader.
    pub strong: bool,
    /// The nest that a hidden class joins.
    pub nest_host: Option<ClassRef>,
    /// The VM honours its annotations, whatever its loader.
    pub privileged: bool,
    pub class_data: Option<Handle>,
    /// If another thread defines it first, take that class.
    pub racing: bool,
}

impl Definition<'_> {
    pub(super) fn is_permanent_in(&self, loader: &Loader) -> bool {
        loader.is_permanent() && (self.strong || !self.hidden)
    }

    pub(super) fn is_privileged_in(&self, loader: &Loader) -> bool {
        self.privileged || matches!(loader.kind, LoaderKind::Boot | LoaderKind::Platform)
    }
}

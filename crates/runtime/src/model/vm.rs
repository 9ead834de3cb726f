//! The one VM of this process.

use super::{Debugging, Engine, Events, Tables, Thread, TierPolicy};
use crate::base::boot_path::BootPath;
use crate::base::config::Config;
use crate::base::image::Image;
use crate::base::prebuilt::Store;
use davit_archive::Archive;
use davit_heap::{Collection, Heap, Progress};
use std::sync::OnceLock;
use std::time::Instant;

/// Collecting uses every service, so this is how the services that allocate reach it.
pub(crate) struct Collector {
    pub pause: Pause,
    /// Goes on with the cycle until the deadline, if any, or until a safepoint is wanted.
    pub step: fn(&Thread, Option<Instant>) -> Progress,
}

/// Runs each kind of collection in turn, until `attempt` succeeds in getting `needed` bytes. That runs before other
/// threads can take the room, and is told whether there has been a full collection.
type Pause = fn(&Thread, &[Collection], needed: usize, cause: &str, attempt: &mut dyn FnMut(bool) -> bool);

pub struct Vm {
    pub config: Config,
    pub engine: Engine,
    /// `None` when the VM only interprets.
    pub policy: Option<&'static dyn TierPolicy>,
    pub events: Events,
    pub debugging: Debugging,
    /// Set before the first class is loaded, if anything is kept between runs.
    pub archive: OnceLock<Archive>,
    /// Likewise, if there is a class image.
    pub prebuilt: OnceLock<Store>,
    pub heap: Heap,
    pub image: Image,
    pub boot_path: BootPath,
    pub started: Instant,
    pub tables: Tables,
    pub(crate) collector: Collector,
}

static VM: OnceLock<Vm> = OnceLock::new();

#[inline]
pub fn vm() -> &'static Vm {
    VM.get().expect("the VM has been created")
}

impl Vm {
    /// `None` if the process has one already.
    pub(crate) fn install(self) -> Option<&'static Vm> {
        VM.set(self).ok().map(|()| vm())
    }

    pub fn get() -> Option<&'static Vm> {
        VM.get()
    }
}

//! Makes the VM.

use super::collect;
use crate::base::boot_path::BootPath;
use crate::base::config::Config;
use crate::base::image::Image;
use crate::base::metadata;
use crate::model::{Collector, Engine, Tables, TierPolicy, Vm, log_store, vm};
use davit_abi::barrier;
use davit_heap::Heap;
use davit_heap::memory::LIMITS;
use std::sync::OnceLock;
use std::time::Instant;

/// With a sentence for the user. Nothing has been made, so the process may try again.
pub enum Failure {
    Jdk(String),
    Memory(String),
}

impl Vm {
    /// Reserves the address space and opens the JDK. `define::bootstrap` comes next, on an attached thread.
    pub fn create(
        config: Config,
        engine: Engine,
        policy: Option<&'static dyn TierPolicy>,
    ) -> std::result::Result<&'static Vm, Failure> {
        let image = Image::open(&config.java_home.join("lib/modules")).map_err(Failure::Jdk)?;
        let refuse = |what: String| Failure::Memory(format!("Could not reserve {what}{}", LIMITS.note()));
        let size = config.heap.max_size >> 20;
        let heap =
            Heap::new(config.heap).map_err(|error| refuse(format!("memory for a heap of {size} MB: {error}")))?;
        metadata::prepare().ok_or_else(|| refuse("memory for classes among the lowest 2 GB of addresses".into()))?;
        barrier::COLLECTOR.get_or_init(|| barrier::Collector { log: log_store, settle: |it| vm().heap.settle(it) });
        let boot_path = BootPath::new(&config);
        let created = Vm {
            config,
            engine,
            policy,
            events: Default::default(),
            debugging: Default::default(),
            archive: OnceLock::new(),
            prebuilt: OnceLock::new(),
            tables: Tables::default(),
            collector: Collector { pause: collect::pause, step: collect::step },
            heap,
            image,
            boot_path,
            started: Instant::now(),
        };
        Ok(created.install().expect("a process holds one VM"))
    }
}

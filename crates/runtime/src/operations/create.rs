//! Makes the VM.

use super::collect;
use crate::base::boot_path::BootPath;
use crate::base::config::Config;
use crate::base::image::Image;
use crate::model::{Collector, Engine, Tables, TierPolicy, Vm, log_store, vm};
use davit_abi::barrier;
use davit_heap::Heap;
use std::sync::OnceLock;
use std::time::Instant;

impl Vm {
    /// Reserves the address space and opens the JDK. `define::bootstrap` comes next, on an attached thread.
    pub fn create(
        config: Config,
        engine: Engine,
        policy: Option<&'static dyn TierPolicy>,
    ) -> std::result::Result<&'static Vm, String> {
        let reserving = |error| format!("Could not reserve the address space for the heap: {error}");
        let heap = Heap::new(config.heap).map_err(reserving)?;
        davit_heap::memory::reserve(davit_abi::space::METADATA).map_err(reserving)?;
        barrier::COLLECTOR.get_or_init(|| barrier::Collector { log: log_store, settle: |it| vm().heap.settle(it) });
        let image = Image::open(&config.java_home.join("lib/modules"))?;
        let boot_path = BootPath::new(&config);
        let created = Vm {
            config,
            engine,
            policy,
            events: Default::default(),
            debugging: Default::default(),
            archive: OnceLock::new(),
            tables: Tables::default(),
            collector: Collector { pause: collect::pause, step: collect::step },
            heap,
            image,
            boot_path,
            started: Instant::now(),
        };
        created.install().ok_or_else(|| "A process can hold one VM only".to_string())
    }
}

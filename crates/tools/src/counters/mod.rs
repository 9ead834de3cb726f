//! The counters that `jps` and `jstat` read, and those that the JDK adds.
//!
//! They live in private memory, and a thread copies them to the file. A mapped file would make whoever counts wait for the disk.

mod file;
mod table;
mod values;

use crate::java::IO_EXCEPTION;
use davit_natives::builtin::system::nano_time;
use davit_natives::settings::settings;
use davit_natives::support::{direct_buffer, illegal_argument};
use davit_natives::typed::{Native, native};
use davit_runtime::base::os::spawn_native;
use davit_runtime::services::objects::strings;
use davit_runtime::{Handle, Result, Thread};
use file::Shared;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::time::Duration;
use table::TABLE;

/// A run that is shorter is over before a tool could start, and never makes the file.
pub const DELAY: Duration = Duration::from_millis(40);
const STACK_SIZE: usize = 128 << 10;

enum Publication {
    NotYet,
    Open(Shared),
    Withdrawn,
}

static PUBLICATION: Mutex<Publication> = Mutex::new(Publication::NotYet);
/// Other processes' files, by address.
static MAPPED: Mutex<BTreeMap<usize, memmap2::Mmap>> = Mutex::new(BTreeMap::new());

/// Keeps the file up to date from now on. The program does not depend on it, so a failure is let be.
pub fn publish() {
    let flags = settings().flags.read();
    let period = Duration::from_millis(flags.number("PerfDataSamplingInterval").max(1));
    if flags.is_on("UsePerfData") && !flags.is_on("PerfDisableSharedMem") {
        _ = spawn_native("counters", STACK_SIZE, move || {
            while copy_to_file() {
                std::thread::sleep(period);
            }
        });
    }
}

fn copy_to_file() -> bool {
    values::refresh();
    let mut publication = PUBLICATION.lock();
    if matches!(*publication, Publication::NotYet) {
        *publication = Shared::create(table::SIZE).map_or(Publication::Withdrawn, Publication::Open);
    }
    let Publication::Open(shared) = &*publication else { return false };
    let bytes = TABLE.lock().copy();
    shared.update(&bytes, table::HEADER);
    true
}

/// The process is about to end.
pub fn withdraw() {
    *PUBLICATION.lock() = Publication::Withdrawn;
}

type This = Handle;

pub(crate) static NATIVES: &[Native] = &[
    native("createLong", |thread: &Thread, _: This, name: Handle, variability: i32, units: i32, value: i64| {
        let place =
            TABLE.lock().add(&strings::to_rust(name), [units as u8, variability as u8], &value.to_ne_bytes(), false);
        direct_buffer(thread, place, 8)
    }),
    native(
        "createByteArray",
        |thread: &Thread, _: This, name: Handle, variability: i32, units: i32, value: Handle, size: i32| {
            let mut bytes = value.to_vec::<u8>();
            bytes.resize(size.max(1) as usize, 0);
            let place = TABLE.lock().add(&strings::to_rust(name), [units as u8, variability as u8], &bytes, true);
            direct_buffer(thread, place, size.into())
        },
    ),
    native("attach", |thread: &Thread, _: This, _user: Option<Handle>, process: i32, _mode: i32| {
        attach(thread, process)
    }),
    native("attach0", |thread: &Thread, _: This, process: i32| attach(thread, process)),
    native("detach", |_: This, buffer: Handle| drop(MAPPED.lock().remove(&(buffer.get(&ADDRESS) as usize)))),
    native("highResCounter", |_: This| nano_time()),
    native("highResFrequency", |_: This| table::TICKS_PER_SECOND),
];

davit_runtime::known! {
    BUFFER = "java/nio/Buffer" { ADDRESS: i64 = "address" }
}

fn attach(thread: &Thread, process: i32) -> Result<Handle> {
    if process == 0 || process as u32 == std::process::id() {
        values::refresh();
        let address = TABLE.lock().address();
        return direct_buffer(thread, address, table::SIZE as i64);
    }
    let found = thread.blocking(|| file::map(process)).ok_or_else(|| illegal_argument(thread, "Process not found"))?;
    let mapping = found.map_err(|error| thread.throw(&IO_EXCEPTION, error.to_string()))?;
    let (address, size) = (mapping.as_ptr() as usize, mapping.len());
    MAPPED.lock().insert(address, mapping);
    direct_buffer(thread, address, size as i64)
}

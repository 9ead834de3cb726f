//! Heap dumps, in the hprof format. They hold what a program could still reach, and are written with the world stopped.

mod output;
mod records;

use davit_flags::Flags;
use davit_heap::Collection;
use davit_runtime::Thread;
use davit_runtime::base::console;
use davit_runtime::model::World;
use output::{BLOCKS_IN_FLIGHT, Output, write_blocks};
use std::fs::File;
use std::io;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;
use std::time::Instant;

pub struct Dump {
    pub path: PathBuf,
    /// Of gzip; 0 for none.
    pub level: u32,
    pub overwrites: bool,
    /// Whether what only weak references reach is collected first.
    pub collects: bool,
}

impl Dump {
    pub fn to(path: impl Into<PathBuf>) -> Dump {
        Dump { path: path.into(), level: 0, overwrites: false, collects: true }
    }

    /// Gives the file's size. Half a dump is removed, since the program may need the room.
    pub fn write(&self, thread: &Thread) -> io::Result<u64> {
        let mut options = File::options();
        options.write(true).mode(0o600).create_new(!self.overwrites).create(true).truncate(true);
        let file = thread.blocking(|| options.open(&self.path))?;
        let is_plain = file.metadata()?.is_file();
        if self.collects {
            thread.collect(Collection::Full, "Heap Dump Initiated GC");
        }
        let ((full, to_write), (written, empty)) = (sync_channel(BLOCKS_IN_FLIGHT), sync_channel(BLOCKS_IN_FLIGHT));
        let level = self.level;
        let writer = std::thread::Builder::new()
            .name("heap dump".into())
            .spawn(move || write_blocks(file, level, to_write, written));
        let outcome = writer.and_then(|writer| {
            thread.scope(|| {
                let mut world = World::stop(thread);
                world.purpose = "HeapDumper";
                records::write(&world, Output::new(full, empty));
            });
            thread.blocking(|| writer.join()).expect("it does not panic")
        });
        outcome.inspect_err(|_| _ = is_plain.then(|| std::fs::remove_file(&self.path)))
    }

    /// Writes it, and says how that has gone, as HotSpot does.
    pub fn write_and_tell(&self, thread: &Thread, tell: &mut dyn FnMut(String)) {
        let (path, started) = (self.path.display(), Instant::now());
        tell(format!("Dumping heap to {path} ..."));
        tell(match self.write(thread) {
            Ok(size) => format!("Heap dump file created [{size} bytes in {:.3} secs]", started.elapsed().as_secs_f64()),
            Err(error) => format!("Unable to create {path}: {error}"),
        });
    }
}

/// For `HeapDumpOnOutOfMemoryError`.
pub fn as_flags_ask(thread: &Thread, flags: &Flags) {
    let (level, process) = (flags.number("HeapDumpGzipLevel") as u32, std::process::id().to_string());
    let name = format!("java_pid{process}.hprof{}", if level > 0 { ".gz" } else { "" });
    let path = match flags.text("HeapDumpPath") {
        Some(folder) if Path::new(&folder).is_dir() => Path::new(&folder).join(name),
        Some(path) => path.to_str().map_or(path.clone().into(), |path| path.replace("%p", &process).into()),
        None => name.into(),
    };
    Dump { level, collects: false, ..Dump::to(path) }.write_and_tell(thread, &mut console::out);
}

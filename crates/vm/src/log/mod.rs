//! Writes the lines that `-Xlog` has asked for.

mod file;

use crate::options::log::{Destination, LogOptions, Output, tags};
use davit_runtime::base::config::LogTopic;
use davit_runtime::base::console;
use davit_runtime::vm;
use file::LogFile;
use parking_lot::Mutex;
use std::ffi::CStr;
use std::fmt::Arguments;
use std::time::{Duration, SystemTime};

/// By their long and short names, in the order in which a line has them.
#[expect(clippy::type_complexity, reason = "it is named only here")]
const DECORATORS: [([&str; 2], fn(LogTopic) -> String); 12] = [
    (["time", "t"], |_| timestamp(libc::localtime_r)),
    (["utctime", "utc"], |_| timestamp(libc::gmtime_r)),
    (["uptime", "u"], |_| format!("{:.3}s", vm().started.elapsed().as_secs_f64())),
    (["timemillis", "tm"], |_| format!("{}ms", since_epoch().as_millis())),
    (["uptimemillis", "um"], |_| format!("{}ms", vm().started.elapsed().as_millis())),
    (["timenanos", "tn"], |_| format!("{}ns", davit_natives::builtin::system::nano_time())),
    (["uptimenanos", "un"], |_| format!("{}ns", vm().started.elapsed().as_nanos())),
    (["hostname", "hn"], |_| host_name()),
    (["pid", "p"], |_| std::process::id().to_string()),
    // SAFETY: it has no preconditions.
    (["tid", "ti"], |_| unsafe { libc::gettid() }.to_string()),
    (["level", "l"], |_| "info".into()),
    (["tags", "tg"], |topic| tags(topic).join(",")),
];

pub struct Log(Vec<(Output, Option<Mutex<LogFile>>)>);

impl Log {
    /// A log that cannot be written is no reason to stop the program.
    pub fn open(options: &LogOptions) -> Log {
        let open = |output: &Output| {
            let Destination::File(pattern) = &output.destination else { return Some((output.clone(), None)) };
            let name = pattern
                .replace("%p", &std::process::id().to_string())
                .replace("%t", &format_time(since_epoch(), libc::localtime_r, c"%Y-%m-%d_%H-%M-%S"))
                .replace("%hn", &host_name());
            let file = LogFile::open(name.as_ref(), output.file_count, output.file_size);
            let file = file.inspect_err(|error| console::warn(format_args!("cannot log to {name}: {error}"))).ok()?;
            Some((output.clone(), Some(file.into())))
        };
        Log(options.outputs.iter().filter_map(open).collect())
    }

    pub fn write(&self, topic: LogTopic, message: Arguments) {
        for (output, file) in self.0.iter().filter(|(output, _)| output.topics.contains(&topic)) {
            let chosen =
                DECORATORS.iter().filter(|(names, _)| output.decorators.iter().any(|it| names.contains(&&**it)));
            let decorations: String = chosen.map(|(_, decorate)| format!("[{}]", decorate(topic))).collect();
            let line = format!("{decorations}{}{message}", if decorations.is_empty() { "" } else { " " });
            match (file, &output.destination) {
                (Some(file), _) => _ = file.lock().write_line(&line),
                (None, Destination::Stderr) => console::error(line),
                (None, _) => console::out(line),
            }
        }
    }
}

fn since_epoch() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// `localtime_r` or `gmtime_r`.
type Zone = unsafe extern "C" fn(*const libc::time_t, *mut libc::tm) -> *mut libc::tm;

fn timestamp(zone: Zone) -> String {
    let now = since_epoch();
    format_time(now, zone, c"%Y-%m-%dT%H:%M:%S.#%z").replace('#', &format!("{:03}", now.subsec_millis()))
}

fn format_time(time: Duration, zone: Zone, format: &CStr) -> String {
    let mut text = [0u8; 64];
    // SAFETY: zero is a valid time, and the pointers and the size are good for the calls.
    let length = unsafe {
        let mut parts = std::mem::zeroed();
        zone(&(time.as_secs() as libc::time_t), &mut parts);
        libc::strftime(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), &parts)
    };
    String::from_utf8_lossy(&text[..length]).into()
}

fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}

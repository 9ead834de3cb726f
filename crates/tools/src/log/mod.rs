//! Writes the lines that `-Xlog` has asked for.

mod file;
mod lines;
pub mod options;

pub use options::Subject;

use davit_runtime::base::console;
use davit_runtime::model::{Event, Listener};
use davit_runtime::vm;
use file::LogFile;
use options::{Destination, LogOptions, Output};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::CStr;
use std::fmt::Arguments;
use std::sync::LazyLock;
use std::time::{Duration, SystemTime};

/// By their long and short names, in the order in which a line has them.
#[expect(clippy::type_complexity, reason = "it is named only here")]
const DECORATORS: [([&str; 2], fn(Subject) -> String); 12] = [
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
    (["tags", "tg"], |subject| subject.tags().join(",")),
];

#[derive(Default)]
struct Log {
    options: LogOptions,
    /// By the names that the options give them.
    files: BTreeMap<String, LogFile>,
}

static LOG: LazyLock<Mutex<Log>> = LazyLock::new(Mutex::default);

struct Logger(Subject);

/// Takes up whatever `change` makes of the options, and gives what it could not do.
pub fn configure(change: impl FnOnce(&mut LogOptions)) -> Vec<String> {
    static LOGGERS: [Logger; 5] = {
        use Subject::*;
        [Logger(Collections), Logger(Spaces), Logger(Safepoints), Logger(ClassLoading), Logger(ClassUnloading)]
    };
    let Log { options, files } = &mut *LOG.lock();
    change(options);
    let unmatched =
        options.unmatched.drain(..).map(|it| format!("{it} selects nothing that davit logs; see -Xlog:help"));
    let (mut problems, mut earlier) = (Vec::from_iter(unmatched), std::mem::take(files));
    options.outputs.retain(|output| {
        let Destination::File(name) = &output.destination else { return true };
        let file = earlier.remove(name).map_or_else(|| open(name, output), Ok);
        file.map(|file| files.insert(name.clone(), file)).map_err(|problem| problems.push(problem)).is_ok()
    });
    for logger in &LOGGERS {
        let topics = lines::topics(logger.0);
        if options.has(logger.0) || topics.iter().any(|&topic| vm().events.wants(topic)) {
            vm().events.subscribe(logger, topics.iter().copied().filter(|_| options.has(logger.0)));
        }
    }
    problems
}

/// Whether it goes to standard output.
pub fn is_shown(subject: Subject) -> bool {
    LOG.lock().options.outputs.iter().any(|it| it.destination == Destination::Stdout && it.subjects.contains(&subject))
}

/// For standard output.
pub fn switch(subject: Subject, is_on: bool) {
    configure(|options| options.apply(&format!("{}={}", subject.tags().join("+"), if is_on { "info" } else { "off" })));
}

pub fn outputs() -> Vec<Output> {
    LOG.lock().options.outputs.clone()
}

fn open(pattern: &str, output: &Output) -> Result<LogFile, String> {
    let name = pattern
        .replace("%p", &std::process::id().to_string())
        .replace("%t", &format_time(since_epoch(), libc::localtime_r, c"%Y-%m-%d_%H-%M-%S"))
        .replace("%hn", &host_name());
    let file = LogFile::open(name.as_ref(), output.file_count, output.file_size);
    file.map_err(|error| format!("cannot log to {name}: {error}"))
}

pub fn write(subject: Subject, message: Arguments) {
    let Log { options, files } = &mut *LOG.lock();
    for output in options.outputs.iter().filter(|output| output.subjects.contains(&subject)) {
        let chosen = DECORATORS.iter().filter(|(names, _)| output.decorators.iter().any(|it| names.contains(&&**it)));
        let decorations: String = chosen.map(|(_, decorate)| format!("[{}]", decorate(subject))).collect();
        let line = format!("{decorations}{}{message}", if decorations.is_empty() { "" } else { " " });
        match &output.destination {
            Destination::File(name) => _ = files.get_mut(name).map(|it| it.write_line(&line)),
            Destination::Stderr => console::error(line),
            Destination::Stdout => console::out(line),
        }
    }
}

impl Listener for Logger {
    fn hear(&self, event: Event) {
        lines::describe(self.0, event, &mut |line| write(self.0, line));
    }
}

/// As the `time` decorator has it.
pub fn local_time() -> String {
    timestamp(libc::localtime_r)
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

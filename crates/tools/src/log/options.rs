//! `-Xlog`: what is logged, where, and with which decorations. Whatever is not understood logs nothing, and draws a warning.

use davit_flags::parse_size;
use strum::VariantArray;

pub const HELP: &str = "\
-Xlog[:[selections][:[output][:[decorators][:output-options]]]]

  selections      gc, gc+heap, safepoint, class+load, class+unload, jfr+startup or all, each with an optional
                  * and =level
  output          stdout, stderr or file=<name>, where %p is the process id, %t the time and %hn the host
  decorators      none, or any of time, utctime, uptime, timemillis, uptimemillis, timenanos, uptimenanos,
                  hostname, pid, tid, level and tags
  output-options  filecount=<older files to keep> (5) and filesize=<size of each> (20m)

-Xlog:disable undoes the earlier options.";

/// What a line is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, VariantArray)]
pub enum Subject {
    Collections,
    Spaces,
    Safepoints,
    ClassLoading,
    ClassUnloading,
    RecorderStart,
}

impl Subject {
    pub fn tags(self) -> &'static [&'static str] {
        match self {
            Subject::Collections => &["gc"],
            Subject::Spaces => &["gc", "heap"],
            Subject::Safepoints => &["safepoint"],
            Subject::ClassLoading => &["class", "load"],
            Subject::ClassUnloading => &["class", "unload"],
            Subject::RecorderStart => &["jfr", "startup"],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Stdout,
    Stderr,
    /// The name still has its `%` escapes.
    File(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Output {
    pub destination: Destination,
    pub subjects: Vec<Subject>,
    /// Their long or short names.
    pub decorators: Vec<String>,
    /// How many older files are kept. With none, the file is started afresh and never rotated.
    pub file_count: u32,
    /// 0 for no limit.
    pub file_size: u64,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LogOptions {
    pub outputs: Vec<Output>,
    /// The selections that have asked for lines which davit never writes.
    pub unmatched: Vec<String>,
}

impl Default for LogOptions {
    fn default() -> LogOptions {
        let mut options = LogOptions { outputs: Vec::new(), unmatched: Vec::new() };
        options.output(Destination::Stdout).subjects.push(Subject::RecorderStart);
        options
    }
}

impl LogOptions {
    pub fn has(&self, subject: Subject) -> bool {
        self.outputs.iter().any(|output| output.subjects.contains(&subject))
    }

    /// `specification` is what follows `-Xlog:`.
    pub fn apply(&mut self, specification: &str) {
        let mut is_quoted = false;
        let mut parts = specification.split(|character| {
            is_quoted ^= character == '"';
            character == ':' && !is_quoted
        });
        let [selections, destination, decorators, limits] = std::array::from_fn(|_| parts.next().unwrap_or_default());
        if selections == "disable" {
            return self.outputs.clear();
        }
        let mut files = self.outputs.iter().map(|it| &it.destination).filter(|it| matches!(it, Destination::File(_)));
        let output = self.output(match destination {
            "" | "stdout" | "#0" => Destination::Stdout,
            "stderr" | "#1" => Destination::Stderr,
            // The files are numbered after those two.
            number if number.starts_with('#') => {
                match number[1..].parse::<usize>().ok().and_then(|number| files.nth(number.checked_sub(2)?)) {
                    Some(file) => file.clone(),
                    None => return self.unmatched.push(number.into()),
                }
            }
            file => Destination::File(file.strip_prefix("file=").unwrap_or(file).trim_matches('"').into()),
        });
        let selections = selections.to_ascii_lowercase();
        let unmatched = Vec::from_iter(selections.split(',').filter(|it| !output.select(it)).map(String::from));
        if !decorators.is_empty() {
            output.decorators = decorators.to_ascii_lowercase().split(',').map(String::from).collect();
        }
        for limit in limits.split(',').filter_map(|limit| limit.split_once('=')) {
            match limit {
                ("filecount", count) => output.file_count = count.parse().unwrap_or(output.file_count),
                ("filesize", size) => output.file_size = parse_size(size).unwrap_or(output.file_size),
                _ => {}
            }
        }
        self.unmatched.extend(unmatched);
    }

    fn output(&mut self, destination: Destination) -> &mut Output {
        let position = self.outputs.iter().position(|output| output.destination == destination).unwrap_or_else(|| {
            let decorators = ["uptime", "level", "tags"].map(String::from).into();
            self.outputs.push(Output {
                destination,
                subjects: Vec::new(),
                decorators,
                file_count: 5,
                file_size: 20 << 20,
            });
            self.outputs.len() - 1
        });
        &mut self.outputs[position]
    }
}

impl Output {
    /// Gives `false` if it asks for lines in vain.
    fn select(&mut self, selection: &str) -> bool {
        let (wanted, level) = selection.split_once('=').unwrap_or((selection, "info"));
        let names: Vec<_> = wanted.trim_end_matches('*').split('+').collect();
        let is_on = matches!(level, "info" | "debug" | "trace");
        let mut is_met = matches!(level, "off" | "warning" | "error");
        for &subject in Subject::VARIANTS {
            let is_complete = wanted.ends_with('*') || names.len() == subject.tags().len();
            if matches!(wanted, "" | "all") || is_complete && names.iter().all(|name| subject.tags().contains(name)) {
                self.subjects.retain(|&other| other != subject);
                self.subjects.extend(is_on.then_some(subject));
                is_met |= is_on;
            }
        }
        is_met
    }
}

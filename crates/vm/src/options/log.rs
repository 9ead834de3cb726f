//! `-Xlog`: what is logged, where, and with which decorations. Whatever is not understood logs nothing, and is no error.

use davit_flags::parse_size;
use davit_runtime::base::config::LogTopic;

pub const HELP: &str = "\
-Xlog[:[selections][:[output][:[decorators][:output-options]]]]

  selections      gc, class+load or all, each with an optional * and =level; other tags log nothing
  output          stdout, stderr or file=<name>, where %p is the process id, %t the time and %hn the host
  decorators      none, or any of time, utctime, uptime, timemillis, uptimemillis, timenanos, uptimenanos,
                  hostname, pid, tid, level and tags
  output-options  filecount=<older files to keep> (5) and filesize=<size of each> (20m)

-Xlog:disable undoes the earlier options.";

const TOPICS: [LogTopic; 2] = [LogTopic::Collections, LogTopic::ClassLoading];

pub fn tags(topic: LogTopic) -> &'static [&'static str] {
    match topic {
        LogTopic::Collections => &["gc"],
        LogTopic::ClassLoading => &["class", "load"],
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
    pub topics: Vec<LogTopic>,
    /// Their long or short names.
    pub decorators: Vec<String>,
    /// How many older files are kept. With none, the file is started afresh and never rotated.
    pub file_count: u32,
    /// 0 for no limit.
    pub file_size: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LogOptions {
    pub outputs: Vec<Output>,
}

impl LogOptions {
    pub fn has(&self, topic: LogTopic) -> bool {
        self.outputs.iter().any(|output| output.topics.contains(&topic))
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
        let output = self.output(match destination {
            "" | "stdout" | "#0" => Destination::Stdout,
            "stderr" | "#1" => Destination::Stderr,
            file => Destination::File(file.strip_prefix("file=").unwrap_or(file).trim_matches('"').into()),
        });
        selections.to_ascii_lowercase().split(',').for_each(|selection| output.select(selection));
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
    }

    fn output(&mut self, destination: Destination) -> &mut Output {
        let position = self.outputs.iter().position(|output| output.destination == destination).unwrap_or_else(|| {
            let decorators = ["uptime", "level", "tags"].map(String::from).into();
            self.outputs.push(Output {
                destination,
                topics: Vec::new(),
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
    fn select(&mut self, selection: &str) {
        let (wanted, level) = selection.split_once('=').unwrap_or((selection, "info"));
        let names: Vec<_> = wanted.trim_end_matches('*').split('+').collect();
        for topic in TOPICS {
            let is_complete = wanted.ends_with('*') || names.len() == tags(topic).len();
            if matches!(wanted, "" | "all") || is_complete && names.iter().all(|name| tags(topic).contains(name)) {
                self.topics.retain(|&other| other != topic);
                self.topics.extend(matches!(level, "info" | "debug" | "trace").then_some(topic));
            }
        }
    }
}

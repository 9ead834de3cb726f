//! What `--stats`, `-XX:+PrintCompilation` and Linux perf are told about compilations.

use crate::settings::Settings;
use davit_abi::compiled::Request;
use davit_compiler::{Bailout, Listing};
use davit_runtime::base::stats::Counter;
use davit_runtime::model::{Effort, Event};
use davit_runtime::{Method, MethodRef, vm};
use parking_lot::Mutex;
use std::fs::File;
use std::io::Write;
use std::ops::Range;
use std::sync::LazyLock;
use std::time::Duration;

#[derive(Debug)]
pub enum Failure {
    Bailout(Bailout),
    NoMemory,
    /// Classes were redefined meanwhile, or a new one has broken an assumption.
    Outdated,
}

const TIERS: [&str; 5] = ["baseline", "quick", "optimised", "probing", "refined"];
const FAILURES: [&str; 4] = ["unbalanced monitors", "too large", "back end", "no memory"];

static COMPILATIONS: [Counter; TIERS.len()] = [const { Counter::new() }; TIERS.len()];
static MICROSECONDS: [Counter; TIERS.len()] = [const { Counter::new() }; TIERS.len()];
static BAILOUTS: [Counter; 4] = [const { Counter::new() }; 4];
static LOOP_ENTRIES: Counter = Counter::new();
static CODE_BYTES: Counter = Counter::new();
pub static FREED_BYTES: Counter = Counter::new();
pub static REVOKED: Counter = Counter::new();
static CACHE_LOADED: Counter = Counter::new();
pub static CACHE_REFUSED: Counter = Counter::new();

static PERF_MAP: LazyLock<Option<Mutex<File>>> =
    LazyLock::new(|| File::create(format!("/tmp/perf-{}.map", std::process::id())).ok().map(Mutex::new));

fn total(counters: &[Counter]) -> u64 {
    counters.iter().map(Counter::get).sum()
}

pub fn effort() -> Effort {
    let time = Duration::from_micros(total(&MICROSECONDS));
    Effort { compilations: total(&COMPILATIONS), failures: total(&BAILOUTS), time }
}

/// Labels and values.
pub fn counters() -> Vec<(String, u64)> {
    let each = |prefix: &str, names: &[&str], counters: &[Counter]| -> Vec<(String, u64)> {
        names.iter().zip(counters).map(|(name, counter)| (format!("{prefix} {name}"), counter.get())).collect()
    };
    let totals = [
        ("compilations", total(&COMPILATIONS)),
        ("compilations for on-stack replacement", LOOP_ENTRIES.get()),
        ("compilation microseconds", total(&MICROSECONDS)),
        ("compiled code bytes", CODE_BYTES.get()),
        ("replaced code bytes freed", FREED_BYTES.get()),
        ("methods invalidated by new classes", REVOKED.get()),
        ("cached methods used", CACHE_LOADED.get()),
        ("cached methods refused", CACHE_REFUSED.get()),
        ("bail-outs", total(&BAILOUTS)),
    ];
    [
        totals.map(|(label, value)| (label.to_owned(), value)).into(),
        each("compilations", &TIERS, &COMPILATIONS),
        each("compilation microseconds", &TIERS, &MICROSECONDS),
        each("bail-outs", &FAILURES, &BAILOUTS),
        davit_runtime_stubs::compiled::counters(),
    ]
    .concat()
}

fn name_of(method: &Method, osr_bci: Option<u16>) -> String {
    let at = osr_bci.map(|bci| format!(" @ {bci}")).unwrap_or_default();
    format!("{}::{}{at}", method.holder(), davit_classfile::mutf8::to_string(method.name))
}

pub fn is_listed(settings: &Settings, method: &Method) -> bool {
    settings.listed.as_ref().is_some_and(|suffix| name_of(method, None).ends_with(suffix))
}

pub fn list(method: &Method, request: Request, listing: &Listing) {
    let ir = listing.stages.last().map_or("", |(_, ir)| ir);
    let text = format!(
        "{} [{}]\n{ir}{}\n",
        name_of(method, request.osr_bci),
        TIERS[request.tier as usize],
        listing.machine_code
    );
    _ = std::io::stderr().write_all(text.as_bytes());
}

pub fn compiled(
    settings: &Settings,
    method: MethodRef,
    request: Request,
    outcome: &Result<Range<usize>, Failure>,
    time: Duration,
) {
    let tier = request.tier;
    MICROSECONDS[tier as usize].add(time.as_micros() as u64);
    match outcome {
        Ok(addresses) => {
            COMPILATIONS[tier as usize].add(1);
            LOOP_ENTRIES.add(request.osr_bci.is_some().into());
            CODE_BYTES.add(addresses.len() as u64);
        }
        Err(Failure::Bailout(Bailout::UnbalancedMonitors)) => BAILOUTS[0].add(1),
        Err(Failure::Bailout(Bailout::TooLarge)) => BAILOUTS[1].add(1),
        Err(Failure::Bailout(Bailout::Backend(_))) => BAILOUTS[2].add(1),
        Err(Failure::NoMemory) => BAILOUTS[3].add(1),
        Err(Failure::Outdated) => {}
    }
    vm().events.post(Event::Compiled { method, request, size: outcome.as_ref().ok().map(Range::len), time });
    announce(settings, method, request, outcome.as_ref().ok(), || match outcome {
        Ok(addresses) => format!("{} bytes of code in {} us", addresses.len(), time.as_micros()),
        Err(failure) => format!("not compiled: {failure:?}"),
    });
}

pub fn reused(settings: &Settings, method: &Method, request: Request, addresses: &Range<usize>) {
    CACHE_LOADED.add(1);
    announce(settings, method, request, Some(addresses), || {
        format!("{} bytes of code from the cache", addresses.len())
    });
}

/// Neither report is worth failing the program for.
fn announce(
    settings: &Settings,
    method: &Method,
    request: Request,
    addresses: Option<&Range<usize>>,
    result: impl FnOnce() -> String,
) {
    let (name, tier) = (|| name_of(method, request.osr_bci), TIERS[request.tier as usize]);
    if settings.prints_compilations {
        let size = method.body().map_or(0, |body| body.code.bytes.len());
        let line =
            format!("{:7} {tier:9} {} ({size} bytes)  {}\n", vm().started.elapsed().as_millis(), name(), result());
        _ = std::io::stdout().write_all(line.as_bytes());
    }
    if let (true, Some(addresses)) = (settings.writes_perf_map, addresses)
        && let Some(map) = &*PERF_MAP
    {
        let line = format!("{:x} {:x} {} [{tier}]\n", addresses.start, addresses.len(), name());
        _ = map.lock().write_all(line.as_bytes());
    }
}

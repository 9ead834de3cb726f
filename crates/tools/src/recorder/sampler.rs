//! The recorder's own thread, which samples the others, and moves events on to the chunk.

use super::constants::{Datum, Frame, Tier};
use super::store::{STORE, frames_of};
use super::{interrupt, writers};
use davit_classfile::access;
use davit_natives::attachment::attach_service_thread;
use davit_natives::builtin::system::nano_time;
use davit_runtime::base::os::spawn_native;
use davit_runtime::base::parker::Parker;
use davit_runtime::frames::PhysicalFrame;
use davit_runtime::model::{Status, with_threads};
use davit_runtime::services::objects::known;
use davit_runtime::services::release::THREAD_STATUS;
use davit_runtime::{Thread, vm};
use std::sync::Once;
use std::time::{Duration, Instant};

const NAME: &str = "JFR Recorder Thread";
const TIDYING_PERIOD: i64 = 200_000_000;
/// Each event, and how many threads are sampled for it in one period. They take turns.
const SAMPLES: [(&str, usize); 2] = [("jdk.ExecutionSample", 5), ("jdk.NativeMethodSample", 1)];

static CHANGES: Parker = Parker::new();

/// Has it look at the settings again.
pub fn rouse() {
    static START: Once = Once::new();
    if STORE.lock().is_recording {
        START.call_once(|| _ = spawn_native(NAME, vm().config.stack_size, || attach_service_thread(NAME).map(run)));
        CHANGES.unpark();
    }
}

fn run(thread: &'static Thread) {
    let (mut last, mut turns, mut collected) = ([0; SAMPLES.len()], [0; SAMPLES.len()], 0);
    loop {
        let mut nap = TIDYING_PERIOD;
        for (index, (event, most)) in SAMPLES.into_iter().enumerate() {
            let Some(setting) = STORE.lock().setting(event) else { continue };
            if nano_time() - last[index] >= setting.period {
                last[index] = nano_time();
                thread.scope(|| sample_some(thread, event, index == 0, most, &mut turns[index]));
            }
            nap = nap.min(last[index] + setting.period - nano_time());
        }
        if nano_time() - collected >= TIDYING_PERIOD {
            // An idle thread's events would outlast their constants.
            writers::collect();
            collected = nano_time();
        }
        _ = thread.scope(|| writers::tidy(thread).map_err(|thrown| _ = thread.take_exception(thrown)));
        let deadline = STORE.lock().is_recording.then(|| Instant::now() + Duration::from_nanos(nap.max(0) as u64));
        thread.blocking(|| CHANGES.park(deadline));
    }
}

fn sample_some(thread: &Thread, event: &str, is_in_java: bool, most: usize, turn: &mut usize) {
    let is_runnable = |other: &Thread| {
        thread.scope(|| other.java_thread().is_some_and(|it| THREAD_STATUS.get(it) == Status::Runnable as i32))
    };
    let is_candidate = |&other: &&Thread| other != thread && other.is_running() == is_in_java && is_runnable(other);
    let candidates: Vec<&Thread> = with_threads(thread, |all| all.iter().copied().filter(is_candidate).collect());
    for _ in 0..most.min(candidates.len()) {
        *turn = (*turn + 1) % candidates.len();
        thread.scope(|| sample(thread, candidates[*turn], event, is_in_java));
    }
}

/// The signal gives the newest frames. The older ones do not change before the thread stops, which it does at its next poll.
fn sample(thread: &Thread, target: &Thread, event: &str, is_in_java: bool) {
    let locate = |all: &[&Thread]| {
        (is_in_java && all.contains(&target) && target.is_running()).then(|| interrupt::locate(target))?
    };
    let (newest, base) = with_threads(thread, locate).unzip();
    let scopes = newest.into_iter().flatten().flat_map(|(code, scope)| {
        let caller = move |&scope: &u32| code.frame.scopes[scope as usize].caller;
        let tier = move |scope| if caller(&scope).is_some() { Tier::Inlined } else { Tier::Compiled };
        std::iter::successors(Some(scope), caller).map(move |scope| Frame(code.java_frame(scope), tier(scope)))
    });
    let newest = Vec::from_iter(scopes);
    newest
        .iter()
        .filter(|frame| !frame.0.method.source().permanent)
        .for_each(|it| _ = it.0.method.source().held_by(thread));
    thread.with_stopped(target, || {
        let Some(object) = target.running_java_thread().filter(|it| it.get(&known::THREAD_NAME).is_some()) else {
            return;
        };
        let is_base =
            |frame: PhysicalFrame| matches!(frame, PhysicalFrame::Compiled(frame) if Some(frame.base) == base);
        let mut store = STORE.lock();
        // If the signal's frames have all returned meanwhile, an interpreted frame had called them.
        let is_interpreted = |frame: PhysicalFrame| matches!(frame, PhysicalFrame::Interpreted(_));
        let below = || target.own_physical_frames().position(is_base).map(|it| it + 1);
        let known =
            base.and_then(|_| below().or_else(|| target.own_physical_frames().position(is_interpreted))).unwrap_or(0);
        let mut frames = newest.into_iter().chain(frames_of(target.own_physical_frames().skip(known))).peekable();
        let is_due = frames.peek().is_some_and(|top| is_in_java || top.0.method.has(access::NATIVE));
        if is_due && !store.excluded_threads.contains(&object.get(&known::THREAD_ID)) {
            let depth = store.stack_depth;
            let trace = Datum::Number(store.encoder().trace(frames, depth) as i64);
            let given = [
                ("sampledThread", Datum::Thread(object)),
                ("stackTrace", trace),
                ("state", Datum::Text("STATE_RUNNABLE")),
            ];
            store.record(event, 0, &given);
        }
    });
}

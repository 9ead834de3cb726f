//! Loads native agents, and takes them through the VM's phases.

use super::capability::Can;
use super::delivery::{self, audience, jni, pointer};
use super::environment::Environment;
use super::event::{Kind, Phase};
use super::{control, listener, service, table};
use davit_natives::java_vm;
use davit_natives::library::Library as Opened;
use davit_natives::outbound::{Word, call_back};
use davit_runtime::model::Event;
use davit_runtime::{Thread, vm};
use parking_lot::Mutex;
use std::ffi::{CStr, CString, OsStr, OsString, c_char};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

static LOADED: Mutex<Vec<Opened>> = Mutex::new(Vec::new());

pub struct Library {
    name: OsString,
    opened: Opened,
}

/// An agent may keep and change its options.
fn lasting(options: &[u8]) -> *mut c_char {
    CString::new(options).unwrap_or_default().into_raw()
}

impl Library {
    /// A mere name is looked for among the JDK's libraries, and then where the system looks.
    pub fn open(name: &OsStr, is_path: bool) -> Result<Library, String> {
        let file = OsString::from_vec([b"lib", name.as_bytes(), b".so"].concat());
        let in_jdk = vm().config.java_home.join("lib").join(&file);
        let path = if is_path {
            name.into()
        } else if in_jdk.exists() {
            in_jdk.into()
        } else {
            file
        };
        let opened = CString::new(path.into_vec()).map_err(|error| error.to_string()).and_then(|it| Opened::open(&it));
        let place = if is_path { "in absolute path" } else { "on the library path" };
        let failure = |error| format!("Could not find agent library {} {place}, with error: {error}", name.display());
        Ok(Library { name: name.into(), opened: opened.map_err(failure)? })
    }

    fn function(&self, symbol: &CStr) -> Result<usize, String> {
        let (name, function) = (self.name.display(), symbol.to_string_lossy());
        self.opened
            .symbol(symbol)
            .ok_or_else(|| format!("Could not find {function} function in the agent library: {name}"))
    }

    /// Gives what `Agent_OnAttach` returns.
    pub fn attach(self, thread: &Thread, options: &[u8]) -> Result<i32, String> {
        let function = self.function(c"Agent_OnAttach")?;
        let words = [Word::Bits(java_vm() as u64), pointer(lasting(options)), Word::Bits(0)];
        // SAFETY: the specification gives its parameters.
        let status = unsafe { call_back(thread, function, &words) } as i32;
        LOADED.lock().extend((status == 0).then_some(self.opened));
        Ok(status)
    }
}

/// Runs `Agent_OnLoad` for a whole `-agentlib`, `-agentpath` or `-Xrun` option. No class has been loaded yet.
pub fn load_at_start(option: &OsStr) -> Result<(), String> {
    let forms = [(&b"-agentlib:"[..], b'=', false), (b"-agentpath:", b'=', true), (b"-Xrun", b':', false)];
    let split = |(prefix, separator, is_path)| {
        Some((option.as_bytes().strip_prefix(prefix)?.splitn(2, move |&byte| byte == separator), is_path))
    };
    let (mut parts, is_path) =
        forms.into_iter().find_map(split).ok_or(format!("{} names no agent", option.display()))?;
    let library = Library::open(OsStr::from_bytes(parts.next().unwrap_or_default()), is_path)?;
    type OnLoad = extern "C" fn(usize, *mut c_char, usize) -> i32;
    // SAFETY: the specification gives its type.
    let on_load = unsafe { std::mem::transmute::<usize, OnLoad>(library.function(c"Agent_OnLoad")?) };
    Phase::OnLoad.begin();
    let status = on_load(java_vm(), parts.next().map_or(std::ptr::null_mut(), lasting), 0);
    Phase::Primordial.begin();
    LOADED.lock().push(library.opened);
    if status == 0 { Ok(()) } else { Err(format!("agent library failed to init: {}", library.name.display())) }
}

pub fn find_symbol(name: &CStr) -> Option<usize> {
    LOADED.lock().iter().find_map(|library| library.symbol(name))
}

/// For `GetEnv`.
pub fn new_environment(version: i32) -> Option<usize> {
    let (interface, major, minor) = (version >> 28, (version >> 16) & 0xfff, (version >> 8) & 0xff);
    let is_known =
        matches!((major, minor), (1, 0..=2) | (9 | 11, 0)) || (13..=vm().config.release.into()).contains(&major);
    (interface == 3 && is_known && Phase::now() != Phase::Dead).then(|| {
        let environment = Environment::create(table::functions());
        listener::subscribe();
        environment.address() as usize
    })
}

/// It comes early, before the module system has started, and then again after that.
pub fn announce_start(thread: &Thread, is_early: bool) {
    if is_early { Phase::EarlyStart } else { Phase::Start }.begin();
    let due = audience(Kind::VmStart, None).filter(|(environment, _)| environment.can(Can::EarlyVmStart) == is_early);
    due.for_each(|(environment, callback)| delivery::call(environment, callback, &[jni(thread)]));
}

pub fn announce_init(thread: &Thread) {
    Phase::Live.begin();
    if Environment::all().next().is_some() {
        thread.scope(|| delivery::send(Kind::VmInit, &[jni(thread), Word::Object(thread.java_thread())]));
        control::update_threads(thread);
        vm().events.post(Event::ThreadStarted);
    }
}

/// Only the first call does anything.
pub fn announce_death(thread: &Thread) {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if HAS_BEGUN.swap(true, SeqCst) {
        return;
    }
    if Environment::all().next().is_some() {
        service::catch_up(thread);
        delivery::send(Kind::VmDeath, &[jni(thread)]);
    }
    Phase::Dead.begin();
    let loaded = LOADED.lock().clone();
    for on_unload in loaded.into_iter().filter_map(|library| library.symbol(c"Agent_OnUnload")) {
        // SAFETY: the specification gives its parameter.
        unsafe { call_back(thread, on_unload, &[Word::Bits(java_vm() as u64)]) };
    }
}

pub fn request_data_dump() {
    delivery::send(Kind::DataDumpRequest, &[]);
}

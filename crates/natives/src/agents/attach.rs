//! The target's side of the Attach API.
//!
//! A client makes a file named `.attach_pid<N>` and sends SIGQUIT. The VM then listens on `/tmp/.java_pid<N>`. A request
//! is five strings that end in NUL: a version, a command and three arguments. The reply starts with a status line.

use super::{Origin, Package, call};
use crate::jni::invocation::attach_service_thread;
use crate::settings::settings;
use davit_runtime::{KnownClass, Thread, console, known, threads, vm};
use std::ffi::OsStr;
use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

const LISTENER: &str = "Attach Listener";
const LONGEST_REQUEST: u64 = 16 << 10;
/// A client that stalls must not keep others out.
const PATIENCE: Duration = Duration::from_secs(10);

static SUPPORT: KnownClass = KnownClass::new("jdk/internal/vm/VMSupport");
static IS_LISTENING: AtomicBool = AtomicBool::new(false);

fn socket_path() -> PathBuf {
    format!("/tmp/.java_pid{}", std::process::id()).into()
}

/// Attaching runs code in this process, so it is for its own user and root.
fn is_trusted(user: libc::uid_t) -> bool {
    // SAFETY: it has no preconditions.
    user == 0 || user == unsafe { libc::geteuid() }
}

/// A process that had this id and was killed may have left one, which clients would take for this one's.
pub fn remove_stale_socket() {
    if !IS_LISTENING.load(SeqCst) {
        _ = std::fs::remove_file(socket_path());
    }
}

/// The process is about to end.
pub fn detach_listener() {
    if IS_LISTENING.load(SeqCst) {
        _ = std::fs::remove_file(socket_path());
    }
}

/// Gives whether a SIGQUIT was a client's.
pub fn listen_if_asked() -> bool {
    let is_asked_in = |folder| {
        std::fs::metadata(format!("{folder}/.attach_pid{}", std::process::id()))
            .is_ok_and(|file| is_trusted(file.uid()))
    };
    let is_asked = settings().attach && [".", "/tmp"].into_iter().any(is_asked_in);
    // Something may have cleaned /tmp since the last time.
    if is_asked && !socket_path().exists() {
        start_listener();
    }
    is_asked
}

pub fn start_listener() {
    _ = listen()
        .inspect_err(|error| console::warn(format_args!("cannot listen on {}: {error}", socket_path().display())));
}

fn listen() -> io::Result<()> {
    // A client refuses a socket that others can use, so it gets its name last.
    let draft = socket_path().with_extension("tmp");
    _ = std::fs::remove_file(&draft);
    let listener = UnixListener::bind(&draft)?;
    std::fs::set_permissions(&draft, Permissions::from_mode(0o600))?;
    IS_LISTENING.store(true, SeqCst);
    std::fs::rename(draft, socket_path())?;
    let serve_all = move || {
        let Some(thread) = attach_service_thread(LISTENER) else { return };
        while let Ok((client, _)) = thread.blocking(|| listener.accept()) {
            // A client that has gone needs no reply.
            _ = serve(thread, client);
        }
        thread.terminate();
        thread.detach();
    };
    threads::spawn_native(LISTENER, vm().config.stack_size, serve_all).map(drop)
}

fn peer(client: &UnixStream) -> Option<libc::uid_t> {
    let (mut peer, mut size) = (libc::ucred { pid: 0, uid: 0, gid: 0 }, size_of::<libc::ucred>() as libc::socklen_t);
    // SAFETY: the pointers are good for the call, and the size is the structure's.
    let status = unsafe {
        libc::getsockopt(client.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut size)
    };
    (status == 0).then_some(peer.uid)
}

fn serve(thread: &Thread, mut client: UnixStream) -> io::Result<()> {
    if !peer(&client).is_some_and(is_trusted) {
        return Ok(());
    }
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    let read = || BufReader::new((&client).take(LONGEST_REQUEST)).split(0).take(5).collect::<io::Result<Vec<_>>>();
    let request = thread.blocking(read)?;
    let reply = match thread.scope(|| perform(thread, &request.iter().map(Vec::as_slice).collect::<Vec<_>>())) {
        Ok(output) => [b"0\n", &output[..]].concat(),
        Err(problem) => format!("-1\n{problem}\n").into(),
    };
    thread.blocking(|| client.write_all(&reply))
}

fn perform(thread: &Thread, request: &[&[u8]]) -> Result<Vec<u8>, String> {
    /// The codes by which the JDK says that a jar is no agent, and that an agent did not start.
    const BAD_JAR: u32 = 100;
    const START_FAILED: u32 = 102;
    let report = |thrown| {
        let exception = thread.take_exception(thrown);
        _ = call(thread, known::THROWABLE.get(), "printStackTrace", &[exception.into()])
            .map_err(|it| thread.take_exception(it));
        exception.class().to_string()
    };
    let serialized = |method: &str| {
        let support = SUPPORT.initialised(thread).map_err(report)?;
        let bytes = call(thread, support, method, &[]).map_err(report)?;
        Ok(bytes.reference().map(|bytes| bytes.to_vec()).unwrap_or_default())
    };
    match *request {
        [b"1", b"load", b"instrument", ..] if settings().dynamic_agents == Some(false) => {
            Err("Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM.".into())
        }
        [b"1", b"load", b"instrument", _, agent] => {
            let status = match Package::open(thread, OsStr::from_bytes(agent), Origin::Attach).map_err(report) {
                Ok(package) => package.start(thread).map_err(report).map_or(START_FAILED, |()| 0),
                Err(_) => BAD_JAR,
            };
            Ok(format!("return code: {status}\n").into())
        }
        [b"1", b"load", ..] => Err("davit has no JVM TI, so it cannot load native agents".into()),
        [b"1", b"threaddump", ..] => Ok(crate::management::thread_dump(thread).into()),
        [b"1", b"properties", ..] => serialized("serializePropertiesToByteArray"),
        [b"1", b"agentProperties", ..] => serialized("serializeAgentPropertiesToByteArray"),
        [b"1", command, ..] => Err(format!("davit does not implement the operation {}", command.escape_ascii())),
        _ => Err("The request is not one of version 1".into()),
    }
}

//! The target's side of the Attach API.
//!
//! A client makes a file named `.attach_pid<N>` and sends SIGQUIT. The VM then listens on `/tmp/.java_pid<N>`. A request
//! is five strings that end in NUL: a version, a command and three arguments. The reply starts with a status line.

mod commands;

use davit_natives::attachment::attach_service_thread;
use davit_natives::settings::settings;
use davit_runtime::base::console;
use davit_runtime::base::os::spawn_native;
use davit_runtime::{Thread, vm};
use std::fs::Permissions;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

const LISTENER: &str = "Attach Listener";
const LONGEST_REQUEST: u64 = 16 << 10;
/// A client that stalls must not keep others out.
const PATIENCE: Duration = Duration::from_secs(10);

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
    if let Err(error) = listen() {
        console::warn(format_args!("cannot listen on {}: {error}", socket_path().display()));
    }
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
    spawn_native(LISTENER, vm().config.stack_size, serve_all).map(drop)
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
    let reply = match thread.scope(|| commands::perform(thread, &request.iter().map(Vec::as_slice).collect::<Vec<_>>()))
    {
        Ok(output) => [b"0\n", &output[..]].concat(),
        Err(problem) => format!("-1\n{problem}\n").into(),
    };
    thread.blocking(|| client.write_all(&reply))
}

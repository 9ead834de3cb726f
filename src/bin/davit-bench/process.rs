//! One timed run of a command.

use anyhow::{Context, Result};
use std::io::{Read, Seek};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

pub struct Finished {
    /// `None` when it ran out of time.
    pub status: Option<ExitStatus>,
    pub wall: Duration,
    pub cpu: Duration,
    pub peak_bytes: u64,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub fn measure(mut command: Command, limit: Duration) -> Result<Finished> {
    // Files, unlike pipes, need no reader that would compete for the processors.
    let mut outputs = [tempfile::tempfile()?, tempfile::tempfile()?];
    command.stdin(Stdio::null()).stdout(outputs[0].try_clone()?).stderr(outputs[1].try_clone()?).process_group(0);
    // SAFETY: the call is async-signal-safe. In a group of its own, the child would outlive an interrupt without it.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
    let started = Instant::now();
    let child =
        command.spawn().with_context(|| format!("cannot start {}", command.get_program().display()))?.id() as i32;
    // SAFETY: it has no preconditions.
    let kill_group = move || unsafe { libc::killpg(child, libc::SIGKILL) };
    let (done, watched) = mpsc::channel::<()>();
    let watchdog =
        std::thread::spawn(move || (watched.recv_timeout(limit) == Err(RecvTimeoutError::Timeout)).then(kill_group));

    let mut status = 0;
    // SAFETY: all zeroes are a valid `rusage`, and the child is this process's own.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        anyhow::ensure!(libc::wait4(child, &mut status, 0, &mut usage) == child, std::io::Error::last_os_error());
        usage
    };
    let wall = started.elapsed();
    drop(done);
    let timed_out = watchdog.join().is_ok_and(|killed| killed.is_some());
    kill_group();

    let duration = |time: libc::timeval| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000);
    let [stdout, stderr] = outputs.each_mut().map(|file| {
        let mut bytes = Vec::new();
        file.rewind().and_then(|()| file.read_to_end(&mut bytes)).map(|_| bytes)
    });
    Ok(Finished {
        status: (!timed_out).then(|| ExitStatus::from_raw(status)),
        wall,
        cpu: duration(usage.ru_utime) + duration(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as u64 * 1024,
        stdout: stdout?,
        stderr: stderr?,
    })
}

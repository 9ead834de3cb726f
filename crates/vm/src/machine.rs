//! The memory, processors and open files that this process may use.

use parking_lot::Mutex;
use std::path::Path;
use std::time::{Duration, Instant};

const MOUNT: &str = "/sys/fs/cgroup";

/// The process's control groups, if `in_container` allows.
fn groups(in_container: bool) -> String {
    in_container.then(|| std::fs::read_to_string("/proc/self/cgroup").ok()).flatten().unwrap_or_default()
}

/// Physical memory, or a control group's limit where that is lower.
pub fn memory(in_container: bool) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    memory_limit(&groups(in_container), MOUNT.as_ref()).map_or(physical, |limit| limit.min(physical))
}

/// Those of the affinity mask, or a control group's quota where that is lower. Either may change at any time.
pub fn processors(in_container: bool) -> usize {
    /// Some programs ask in their inner loops.
    const SHELF_LIFE: Duration = Duration::from_millis(20);
    static QUOTA: Mutex<Option<(Instant, u64)>> = Mutex::new(None);
    let known = &mut *QUOTA.lock();
    known.take_if(|(read, _)| read.elapsed() > SHELF_LIFE);
    let read = || (Instant::now(), processor_quota(&groups(in_container), MOUNT.as_ref()).unwrap_or(u64::MAX));
    allowed_processors().min(known.get_or_insert_with(read).1 as usize).max(1)
}

fn allowed_processors() -> usize {
    // The kernel refuses a mask that is shorter than its own, which has 8,192 bits at most.
    let mut mask = [0u64; 128];
    // SAFETY: the size is the mask's.
    unsafe { libc::sched_getaffinity(0, size_of_val(&mask), mask.as_mut_ptr().cast()) };
    mask.iter().map(|word| word.count_ones() as usize).sum()
}

fn memory_limit(groups: &str, mount: &Path) -> Option<u64> {
    lowest_limit(groups, mount, "memory", |version, read| {
        read(if version == 2 { "memory.max" } else { "memory.limit_in_bytes" })?.trim().parse().ok()
    })
}

/// A part of a processor counts as one.
fn processor_quota(groups: &str, mount: &Path) -> Option<u64> {
    lowest_limit(groups, mount, "cpu", |version, read| {
        let text = if version == 2 { read("cpu.max")? } else { read("cpu.cfs_quota_us")? };
        let mut numbers = text.split_whitespace().map(str::parse::<u64>);
        let quota = numbers.next()?.ok()?;
        let period = if version == 2 { numbers.next()? } else { read("cpu.cfs_period_us")?.trim().parse() };
        period.ok().filter(|&period| period > 0).map(|period| quota.div_ceil(period))
    })
}

/// Of the process's group and those above it. `limit` gets the version of control groups, and a way to read a group's files.
fn lowest_limit(
    groups: &str,
    mount: &Path,
    controller: &str,
    limit: impl Fn(u8, &dyn Fn(&str) -> Option<String>) -> Option<u64>,
) -> Option<u64> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, version) = match controllers {
            "" => (mount.to_path_buf(), 2),
            _ if controllers.split(',').any(|name| name == controller) => (mount.join(controller), 1),
            _ => return None,
        };
        let of_group = |group: &Path| limit(version, &|file| std::fs::read_to_string(root.join(group).join(file)).ok());
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(of_group).min()
    });
    limits.min()
}

/// The soft limit is low for the sake of `select`, which Java does not use.
pub fn raise_open_file_limit() {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointers are good for the calls.
    unsafe {
        if libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) == 0 && limit.rlim_cur < limit.rlim_max {
            libc::setrlimit(libc::RLIMIT_NOFILE, &libc::rlimit { rlim_cur: limit.rlim_max, ..limit });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_lowest_limit_on_the_way_up_counts() {
        let mount = tempfile::tempdir().unwrap();
        let write = |path: &str, text: &str| {
            let path = mount.path().join(path);
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        };
        write("pod/memory.max", "1000\n");
        write("pod/app/memory.max", "max\n");
        write("memory/memory.limit_in_bytes", "700\n");
        assert_eq!(memory_limit("0::/pod/app\n", mount.path()), Some(1000));
        assert_eq!(memory_limit("4:cpu:/x\n3:memory:/not/mounted\n", mount.path()), Some(700));
        assert_eq!(memory_limit("0::/other\n", mount.path()), None);

        write("pod/cpu.max", "150000 100000\n");
        write("pod/app/cpu.max", "max 100000\n");
        write("cpu/cpu.cfs_quota_us", "-1\n");
        write("cpu/x/cpu.cfs_quota_us", "20000\n");
        write("cpu/x/cpu.cfs_period_us", "100000\n");
        assert_eq!(processor_quota("0::/pod/app\n", mount.path()), Some(2));
        assert_eq!(processor_quota("4:cpu,cpuacct:/x\n", mount.path()), Some(1));
        assert_eq!(processor_quota("4:cpu,cpuacct:/\n5:cpuset:/x\n", mount.path()), None);
    }
}

//! The memory and processors that this process may use.

use std::path::Path;

/// Physical memory, or a control group's limit where that is lower and `in_container` allows.
pub fn memory(in_container: bool) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    let physical = unsafe { libc::sysconf(libc::_SC_PHYS_PAGES) * libc::sysconf(libc::_SC_PAGESIZE) } as u64;
    let groups = std::fs::read_to_string("/proc/self/cgroup").ok().filter(|_| in_container);
    groups
        .and_then(|groups| memory_limit(&groups, Path::new("/sys/fs/cgroup")))
        .map_or(physical, |limit| limit.min(physical))
}

/// The lowest limit of the process's group and those above it, in version 1 or 2 of control groups.
fn memory_limit(groups: &str, mount: &Path) -> Option<u64> {
    let limits = groups.lines().filter_map(|line| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_path_buf(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => (mount.join("memory"), "memory.limit_in_bytes"),
            _ => return None,
        };
        let read = |group: &Path| std::fs::read_to_string(root.join(group).join(file)).ok()?.trim().parse().ok();
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(read).min()
    });
    limits.min()
}

pub fn processors(in_container: bool) -> usize {
    if in_container {
        // This heeds the affinity mask and the control group's quota.
        return std::thread::available_parallelism().map_or(1, usize::from);
    }
    // SAFETY: an all-zero set is valid, and the call fills it.
    unsafe {
        let mut set = std::mem::zeroed();
        libc::sched_getaffinity(0, size_of::<libc::cpu_set_t>(), &mut set);
        libc::CPU_COUNT(&set).max(1) as usize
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
    }
}

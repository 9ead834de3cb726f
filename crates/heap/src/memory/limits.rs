//! The limits of `ulimit -v` and `ulimit -d`, which count memory that is reserved and never touched.

use std::sync::LazyLock;

/// In bytes, as they were when the VM started.
pub struct Limits {
    pub address_space: Option<usize>,
    /// Private memory that can be written.
    pub data: Option<usize>,
}

pub static LIMITS: LazyLock<Limits> =
    LazyLock::new(|| Limits { address_space: limit(libc::RLIMIT_AS), data: limit(libc::RLIMIT_DATA) });

fn limit(resource: libc::__rlimit_resource_t) -> Option<usize> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
    // SAFETY: the pointer is good for the call.
    unsafe { libc::getrlimit(resource, &mut limit) };
    Some(limit.rlim_cur as usize).filter(|_| limit.rlim_cur != libc::RLIM_INFINITY)
}

impl Limits {
    pub fn lowest(&self) -> Option<usize> {
        self.address_space.into_iter().chain(self.data).min()
    }

    /// `wanted`, or one of `parts` of the lowest limit if that is less.
    pub fn ration(&self, wanted: usize, parts: usize) -> usize {
        self.lowest().map_or(wanted, |limit| wanted.min(limit / parts))
    }

    /// To append to the message of a failure that they may have caused. It is empty if there are none.
    pub fn note(&self) -> String {
        let limits = [("address space", 'v', self.address_space), ("data", 'd', self.data)];
        let describe = |(what, option, limit): (_, _, Option<usize>)| {
            Some(format!(" ({what} is limited to {} MB by ulimit -{option})", limit? >> 20))
        };
        limits.into_iter().filter_map(describe).collect()
    }
}

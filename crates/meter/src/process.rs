//! What the system says of this process and its machine.
#![allow(unsafe_code)]

use std::fs;
use std::io::Read;
use std::path::Path;

use crate::clock::Clock;
use crate::worker::account_of;

/// One thread's CPU time.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ThreadCpu {
    /// The kernel's id, which a later thread may get again.
    pub id: u32,
    /// The name, which the kernel cuts to 15 bytes.
    pub name: String,
    /// The account of the [`Worker`](crate::Worker) that it belongs to.
    pub account: Option<&'static str>,
    /// CPU time since the thread started.
    pub cpu_ns: u64,
}

/// Every thread of the process, whoever started it. Empty on systems other than Linux.
pub fn threads() -> Vec<ThreadCpu> {
    threads_where(|_| true)
}

/// The [`threads`] whose id is `wanted`. Each costs four system calls and the others none, which
/// matters when thousands of threads keep their own accounts.
pub fn threads_where(mut wanted: impl FnMut(u32) -> bool) -> Vec<ThreadCpu> {
    if !cfg!(target_os = "linux") {
        return Vec::new();
    }
    let tasks = fs::read_dir("/proc/self/task").into_iter().flatten().flatten();
    let ids = tasks.filter_map(|task| task.file_name().to_str()?.parse().ok());
    ids.filter(|&id| wanted(id)).filter_map(thread).collect()
}

/// `None` if the thread has exited.
fn thread(id: u32) -> Option<ThreadCpu> {
    let mut name = [0; 64];
    let mut file = fs::File::open(format!("/proc/self/task/{id}/comm")).ok()?;
    let length = file.read(&mut name).ok()?;
    let name = String::from_utf8_lossy(name[..length].trim_ascii_end()).into_owned();
    Some(ThreadCpu { id, name, account: account_of(id), cpu_ns: Clock::of_thread(id).read_ns()? })
}

/// The process's memory that is in RAM. Zero on systems without Linux's `/proc`.
pub fn resident_bytes() -> u64 {
    let sizes = fs::read_to_string("/proc/self/statm").unwrap_or_default();
    let pages = sizes.split(' ').nth(1).and_then(|pages| pages.parse().ok()).unwrap_or(0u64);
    pages * system_value(libc::_SC_PAGESIZE)
}

/// The machine's memory, or the limit of the process's cgroup if that is less.
pub fn machine_memory_bytes() -> u64 {
    let physical = system_value(libc::_SC_PHYS_PAGES) * system_value(libc::_SC_PAGESIZE);
    let memberships = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
    cgroup_limit(&memberships, Path::new("/sys/fs/cgroup")).unwrap_or(u64::MAX).min(physical)
}

/// The least memory limit of the groups in `memberships` and of their ancestors.
fn cgroup_limit(memberships: &str, mount: &Path) -> Option<u64> {
    let limit_of = |membership: &str| {
        let (controllers, group) = membership.split_once(':')?.1.split_once(':')?;
        let (root, file) = match controllers {
            "" => (mount.to_owned(), "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes")
            }
            _ => return None,
        };
        // The root counts too: a container sees its own group there, under any name.
        let groups = Path::new(group.trim_start_matches('/')).ancestors();
        let limits =
            groups.filter_map(|group| fs::read_to_string(root.join(group).join(file)).ok());
        limits.filter_map(|limit| limit.trim().parse::<u64>().ok()).min()
    };
    memberships.lines().filter_map(limit_of).min()
}

fn system_value(name: libc::c_int) -> u64 {
    // SAFETY: `sysconf` has no preconditions.
    unsafe { libc::sysconf(name) }.try_into().unwrap_or(0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_limit_on_the_way_to_the_root_applies() {
        let mount = tempfile::tempdir().unwrap();
        for (file, limit) in [
            ("a/b/memory.max", "max\n"),
            ("a/memory.max", "2000\n"),
            ("free/memory.max", "max\n"),
            ("memory/memory.limit_in_bytes", "3000\n"),
        ] {
            let path = mount.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, limit).unwrap();
        }
        let limit = |memberships| cgroup_limit(memberships, mount.path());
        assert_eq!(limit("0::/a/b\n"), Some(2000));
        assert_eq!(limit("0::/free\n"), None);
        assert_eq!(limit("5:cpu:/a\n4:memory:/container/1\n0::/\n"), Some(3000));
        assert_eq!(limit(""), None);
    }
}

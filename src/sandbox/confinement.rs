//! What the kernel enforces on confined code: Landlock, seccomp and resource limits.

mod syscalls;

use std::{
    fs, io,
    os::fd::{AsRawFd, OwnedFd},
    path::{Path, PathBuf},
    sync::Arc,
};

use landlock::{
    ABI, Access, AccessFs, Ruleset, RulesetAttr, RulesetCreatedAttr, RulesetError, Scope, path_beneath_rules,
};
use nix::{
    errno::Errno,
    sys::{
        prctl,
        resource::{Resource, getrlimit, setrlimit},
        signal::Signal,
    },
};
use seccompiler::BpfProgram;
use tokio::process::Command;

use super::Error;
use crate::api;

const MAX_FILE_SIZE: u64 = 1 << 30;
const MAX_OPEN_FILES: u64 = 1024;
/// The kernel counts all the threads of a user, so this many are allowed beyond those that the machine has.
const MORE_THREADS: u64 = 4096;

/// Prepared in the parent, because a child may not allocate between fork and exec.
pub struct Confinement(Arc<Rules>);

struct Rules {
    files: OwnedFd,
    filters: [BpfProgram; 2],
    resources: [(Resource, u64); 5],
}

impl Confinement {
    pub fn new(folder: &Path, readable: &[PathBuf], settings: &api::Sandbox) -> Result<Self, Error> {
        let refuse = |cause: String| Error::Unavailable(format!("cannot confine code that a model wrote: {cause}"));
        let files = file_rules(folder, readable).map_err(|error| refuse(error.to_string()))?.ok_or_else(|| {
            refuse("Landlock is missing or forbidden; use Linux 5.13 or later with landlock among its modules".into())
        })?;
        let filters =
            syscalls::filters(settings.network, landlock_version()).map_err(|error| refuse(error.to_string()))?;
        let resources = [
            (Resource::RLIMIT_CORE, 0),
            // Not the address space, of which many runtimes reserve far more than they use.
            (Resource::RLIMIT_DATA, settings.memory.0),
            (Resource::RLIMIT_FSIZE, MAX_FILE_SIZE),
            (Resource::RLIMIT_NOFILE, MAX_OPEN_FILES),
            (Resource::RLIMIT_NPROC, threads_on_machine().map_or(u64::MAX, |threads| threads + MORE_THREADS)),
        ];
        Ok(Self(Arc::new(Rules { files, filters, resources })))
    }

    /// If any part cannot be imposed, the command fails to start.
    pub fn impose_on(&self, command: &mut Command) {
        let rules = self.0.clone();
        // SAFETY: `enter` only makes system calls.
        unsafe { command.pre_exec(move || rules.enter()) };
    }
}

impl Rules {
    fn enter(&self) -> io::Result<()> {
        for (resource, limit) in self.resources {
            let limit = limit.min(getrlimit(resource)?.1);
            setrlimit(resource, limit, limit)?;
        }
        prctl::set_pdeathsig(Signal::SIGKILL)?;
        // This also keeps root from regaining its capabilities at exec.
        prctl::set_no_new_privs()?;
        const CAPABILITY_VERSION_3: u32 = 0x2008_0522;
        let (mut this_process, no_capabilities) = ([CAPABILITY_VERSION_3, 0], [0_u32; 6]);
        // SAFETY: the two arrays have the layout that capset(2) reads, and the other arguments are numbers.
        unsafe {
            Errno::result(libc::syscall(libc::SYS_capset, this_process.as_mut_ptr(), no_capabilities.as_ptr()))?;
            // Landlock does not cover files that are already open, such as those that the worker inherited.
            Errno::result(libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC))?;
            Errno::result(libc::syscall(libc::SYS_landlock_restrict_self, self.files.as_raw_fd(), 0))?;
        }
        let install = |filter: &BpfProgram| seccompiler::apply_filter(filter).map_err(|_| Errno::ENOSYS.into());
        self.filters.iter().try_for_each(install)
    }
}

/// `None` if the kernel has no Landlock. What an older one lacks is left out here, and made up for in `syscalls`.
fn file_rules(folder: &Path, readable: &[PathBuf]) -> Result<Option<OwnedFd>, RulesetError> {
    let (all, read) = (AccessFs::from_all(ABI::V6), AccessFs::from_read(ABI::V6));
    let rules = Ruleset::default()
        .handle_access(all)?
        .scope(Scope::from_all(ABI::V6))?
        .create()?
        .add_rules(path_beneath_rules(readable, read))?
        .add_rules(path_beneath_rules([folder, Path::new("/dev/null")], all))?;
    Ok(rules.into())
}

fn landlock_version() -> i64 {
    const ASK_VERSION: u32 = 1;
    // SAFETY: with this flag the call reads no memory.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0_usize, 0_usize, ASK_VERSION) }
}

fn threads_on_machine() -> Option<u64> {
    fs::read_to_string("/proc/loadavg").ok()?.split(['/', ' ']).nth(4)?.parse().ok()
}

//! The system calls that confined code may not make.

use std::{collections::BTreeMap, env::consts::ARCH};

use libc::*;
use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen,
    SeccompCmpOp::{self, Eq, MaskedEq, Ne},
    SeccompCondition, SeccompFilter, SeccompRule, sock_filter,
};

/// The versions of Landlock from which it governs these.
const GOVERNS_TRUNCATION: i64 = 3;
const GOVERNS_SIGNALS: i64 = 6;

#[rustfmt::skip]
const FORBIDDEN: &[c_long] = &[
    // Other processes' memory and files.
    SYS_ptrace, SYS_process_vm_readv, SYS_process_vm_writev, SYS_process_madvise, SYS_pidfd_getfd, SYS_kcmp,
    SYS_migrate_pages, SYS_move_pages, SYS_perf_event_open, SYS_ioprio_set,
    // Ways around this filter or around Landlock.
    SYS_io_uring_setup, SYS_io_uring_enter, SYS_io_uring_register, SYS_open_by_handle_at, SYS_fanotify_init,
    SYS_unshare, SYS_setns, SYS_bpf, SYS_userfaultfd, SYS_syslog,
    // What all of a user's processes share, and which outlives them.
    SYS_add_key, SYS_request_key, SYS_keyctl, SYS_mq_open, SYS_mq_unlink,
    SYS_shmget, SYS_shmat, SYS_shmctl, SYS_semget, SYS_semop, SYS_semtimedop, SYS_semctl,
    SYS_msgget, SYS_msgsnd, SYS_msgrcv, SYS_msgctl,
    // Memory that belongs to no process, and the names of files that it may not list.
    SYS_memfd_create, SYS_inotify_add_watch,
    // The session is how an execution's processes are found.
    SYS_setsid,
];

/// These take a process first, where 0 is the caller.
const ONLY_ON_ITSELF: [c_long; 5] =
    [SYS_prlimit64, SYS_sched_setaffinity, SYS_sched_setattr, SYS_sched_setparam, SYS_sched_setscheduler];

const SIGNALLING: [c_long; 6] =
    [SYS_kill, SYS_tkill, SYS_tgkill, SYS_rt_sigqueueinfo, SYS_rt_tgsigqueueinfo, SYS_pidfd_send_signal];

/// The position of an argument, and what it is compared with.
type Test = (u8, SeccompCmpOp, c_int);

pub fn filters(network: bool, landlock: i64) -> Result<[BpfProgram; 2], BackendError> {
    let mut rules = BTreeMap::<_, Vec<SeccompRule>>::new();
    for (call, tests) in refusals(network, landlock) {
        let condition = |(argument, comparison, value): Test| {
            SeccompCondition::new(argument, SeccompCmpArgLen::Dword, comparison, value.cast_unsigned().into())
        };
        let conditions: Vec<_> = tests.into_iter().map(condition).collect::<Result<_, _>>()?;
        let cases = rules.entry(call).or_default();
        if !conditions.is_empty() {
            cases.push(SeccompRule::new(conditions)?);
        }
    }
    let refuse = SeccompAction::Errno(EPERM.cast_unsigned());
    Ok([SeccompFilter::new(rules, SeccompAction::Allow, refuse, ARCH.try_into()?)?.try_into()?, unknown_calls()])
}

/// Each call is refused when all its tests hold.
fn refusals(network: bool, landlock: i64) -> Vec<(c_long, Vec<Test>)> {
    let bits = |mask: c_int| MaskedEq(mask.cast_unsigned().into());
    let mut refusals: Vec<_> = FORBIDDEN.iter().map(|&call| (call, vec![])).collect();
    refusals.extend(ONLY_ON_ITSELF.map(|call| (call, vec![(0, Ne, 0)])));
    refusals.extend([
        (SYS_setpriority, vec![(0, Ne, PRIO_PROCESS as c_int)]),
        (SYS_setpriority, vec![(1, Ne, 0)]),
        (SYS_clone, vec![(0, bits(CLONE_NEWUSER), CLONE_NEWUSER)]),
        // Never a Unix socket: those lead to the private database, to Docker and to the sidecar itself.
        (SYS_socket, if network { vec![(0, Ne, AF_INET), (0, Ne, AF_INET6)] } else { vec![] }),
        // A pair reaches only itself, unless it is for datagrams. The mask takes in SOCK_RAW, which means the same.
        (SYS_socketpair, vec![(0, Ne, AF_UNIX)]),
        (SYS_socketpair, vec![(1, bits(SOCK_DGRAM), SOCK_DGRAM)]),
    ]);
    if landlock < GOVERNS_TRUNCATION {
        let opening = [
            (SYS_openat, 2),
            #[cfg(target_arch = "x86_64")]
            (SYS_open, 1),
        ];
        // In these two modes a file is emptied without being opened for writing.
        for mode in [O_RDONLY, O_WRONLY | O_RDWR] {
            let emptying = |flags| vec![(flags, bits(O_WRONLY | O_RDWR | O_TRUNC), mode | O_TRUNC)];
            refusals.extend(opening.map(|(call, flags)| (call, emptying(flags))));
        }
        refusals.push((SYS_truncate, vec![]));
    }
    if landlock < GOVERNS_SIGNALS {
        // A file's owner is sent signals too.
        const F_SETOWN_EX: c_int = 15;
        const FIOSETOWN: c_int = 0x8901;
        const SIOCSPGRP: c_int = 0x8902;
        refusals.extend(SIGNALLING.map(|call| (call, vec![])));
        refusals.extend([F_SETOWN, F_SETOWN_EX].map(|request| (SYS_fcntl, vec![(1, Eq, request)])));
        refusals.extend([FIOSETOWN, SIOCSPGRP].map(|request| (SYS_ioctl, vec![(1, Eq, request)])));
    }
    refusals
}

/// Answers "no such call", on which libraries fall back to older ones, to what the other filter cannot judge: calls
/// whose flags are behind a pointer, calls newer than its list, and x32's second number for every call.
/// seccompiler cannot compare a call's number with a bound.
fn unknown_calls() -> BpfProgram {
    const NEWEST: u32 = 462;
    let step = |code: u32, k: u32, skip_if_true: u8| sock_filter { code: code as u16, jt: skip_if_true, jf: 0, k };
    vec![
        step(BPF_LD | BPF_W | BPF_ABS, 0, 0),
        step(BPF_JMP | BPF_JGT | BPF_K, NEWEST, 3),
        step(BPF_JMP | BPF_JEQ | BPF_K, SYS_clone3 as u32, 2),
        step(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat2 as u32, 1),
        step(BPF_RET | BPF_K, SECCOMP_RET_ALLOW, 0),
        step(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS.cast_unsigned(), 0),
    ]
}

#[cfg(test)]
mod tests {
    use std::{io, os::unix::process::CommandExt, process::Command};

    use super::*;

    #[test]
    fn the_filters_do_what_an_old_landlock_cannot() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path();
        for call in [format!("truncate({path:?}, 0)"), format!("open({path:?}, os.O_TRUNC)"), "kill(0, 0)".into()] {
            for (landlock, refused) in [(1, true), (GOVERNS_SIGNALS, false)] {
                let filters = filters(true, landlock).unwrap();
                let install = move || filters.iter().try_for_each(|it| seccompiler::apply_filter(it));
                let mut python = Command::new("python3");
                python.args(["-c", &format!("import os; os.{call}")]);
                // SAFETY: it only makes system calls.
                unsafe { python.pre_exec(move || install().map_err(|_| io::ErrorKind::Other.into())) };
                let complaint = String::from_utf8(python.output().unwrap().stderr).unwrap();
                assert_eq!(complaint.contains("PermissionError"), refused, "{call}: {complaint}");
            }
        }
    }
}

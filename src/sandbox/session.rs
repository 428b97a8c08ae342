//! A child process with all its descendants, which share a Unix session.

use std::{collections::HashSet, fs, io, process::Stdio, time::Duration};

use nix::{
    sys::{
        signal::{Signal, killpg},
        wait::{WaitPidFlag, waitpid},
    },
    unistd::{Pid, getpgid, getsid, setsid},
};
use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

use super::{Ending, Error};

/// How long to go on reading after a session's end, in case a process that left it holds a pipe open.
pub const LAST_WORDS: Duration = Duration::from_secs(2);

/// Dropping it kills every process in it.
pub struct Session {
    leader: Child,
    pub members: Members,
}

#[derive(Clone, Copy)]
pub struct Members(Pid);

/// A command that inherits no variable, and will lead a session. That also keeps it from the terminal.
pub fn command(words: &[String]) -> Result<Command, Error> {
    let (program, arguments) = words.split_first().ok_or(Error::Unavailable("the command is empty".into()))?;
    let mut command = Command::new(program);
    command.args(arguments).env_clear().stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    // SAFETY: it makes one system call, and allocates nothing.
    unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    Ok(command)
}

impl Session {
    /// Starts what `command` made.
    pub fn start(mut command: Command) -> Result<(Self, ChildStdin, ChildStdout, ChildStderr), Error> {
        let mut leader = command.spawn().map_err(|error| {
            use io::ErrorKind::*;
            let problem = format!("cannot start {:?}: {error}", command.as_std().get_program());
            match error.kind() {
                NotFound => {
                    Error::Unavailable(format!("{problem}; install it, or on a cluster name an image that has it"))
                }
                ArgumentListTooLong | InvalidInput => Error::Failed(problem),
                _ => Error::Unavailable(problem),
            }
        })?;
        let parts = (leader.id(), leader.stdin.take(), leader.stdout.take(), leader.stderr.take());
        let (Some(id), Some(stdin), Some(stdout), Some(stderr)) = parts else {
            unreachable!("a fresh child has an id and the pipes that were asked for");
        };
        Ok((Self { leader, members: Members(Pid::from_raw(id.cast_signed())) }, stdin, stdout, stderr))
    }

    /// Waits for the first process, and then kills what it left behind.
    pub async fn wait(mut self) -> Result<Ending, Error> {
        let status = self.leader.wait().await;
        status.map(Ending::from).map_err(|error| Error::Unavailable(format!("cannot wait for a process: {error}")))
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        // A group dies at one stroke, however fast it forks. Only those who made groups of their own must be sought.
        let _ = killpg(self.members.0, Signal::SIGKILL);
        let mut killed = HashSet::from([self.members.0]);
        loop {
            let groups = self.members.list().filter_map(|member| getpgid(Some(member)).ok());
            let found = groups.filter(|&group| killed.insert(group)).map(|group| killpg(group, Signal::SIGKILL));
            if found.count() == 0 {
                return;
            }
        }
    }
}

impl Members {
    pub fn list(self) -> impl Iterator<Item = Pid> {
        processes().filter(move |&process| getsid(Some(process)) == Ok(self.0))
    }
}

/// Does the duty of a container's first process. The leaders of sessions are left to those who wait for them.
pub fn reap_orphans() {
    for process in processes().filter(|&process| getsid(Some(process)) != Ok(process)) {
        let _ = waitpid(process, Some(WaitPidFlag::WNOHANG));
    }
}

fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).map(Pid::from_raw)
}

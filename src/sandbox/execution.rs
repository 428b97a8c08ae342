//! Watches confined code until it ends or passes a limit.

use std::{fs, time::Duration};

use nix::unistd::Pid;
use tokio::{
    process::Command,
    time::{sleep, timeout},
};

use super::{
    Ending, Error, Limits, Output,
    output::Capture,
    process::feed,
    session::{LAST_WORDS, Members, Session},
};
use crate::api::Size;

const MAX_PROCESSES: usize = 128;
const MAX_OUTPUT: u64 = 64 << 20;
const LOOK_EVERY: Duration = Duration::from_millis(50);

pub async fn run(command: Command, input: &[u8], limits: Limits, memory: Size) -> Result<Output, Error> {
    let (session, stdin, mut stdout, mut stderr) = Session::start(command)?;
    let members = session.members;
    let kept = limits.max_output.min(MAX_OUTPUT) as usize;
    let (mut printed, mut complained) = (Capture::both_ends(kept), Capture::both_ends(kept));
    let talk = async {
        tokio::join!(feed(stdin, input), printed.drain(&mut stdout), complained.drain(&mut stderr));
        std::future::pending().await
    };
    let ending = tokio::select! {
        biased;
        ending = session.wait() => ending?,
        () = sleep(limits.timeout.0) => Ending::TimedOut(limits.timeout),
        ending = excess(members, memory) => ending,
        never = talk => never,
    };
    let _ =
        timeout(LAST_WORDS, async { tokio::join!(printed.drain(&mut stdout), complained.drain(&mut stderr)) }).await;
    Ok(Output { ending, cut_from: printed.cut_from(), stdout: printed.into_text(), stderr: complained.into_text() })
}

/// The kernel limits each process by itself, and root's not in number. Limits on their sum would need a cgroup, which
/// a restricted pod cannot make.
async fn excess(members: Members, memory: Size) -> Ending {
    loop {
        sleep(LOOK_EVERY).await;
        let processes: Vec<_> = members.list().take(MAX_PROCESSES + 1).collect();
        if processes.len() > MAX_PROCESSES {
            return Ending::TooManyProcesses(MAX_PROCESSES);
        }
        let exceeds = |used: fn(Pid) -> Option<u64>| processes.iter().copied().filter_map(used).sum::<u64>() > memory.0;
        if exceeds(resident) && exceeds(proportional) {
            return Ending::OutOfMemory(memory);
        }
    }
}

/// Quick to read, but counts a shared page once for each process.
fn resident(process: Pid) -> Option<u64> {
    bytes(process, "status", "VmRSS:")
}

fn proportional(process: Pid) -> Option<u64> {
    bytes(process, "smaps_rollup", "Pss:").or_else(|| resident(process))
}

fn bytes(process: Pid, file: &str, label: &str) -> Option<u64> {
    let figures = fs::read(format!("/proc/{process}/{file}")).ok()?;
    let figures = String::from_utf8_lossy(&figures);
    let kibibytes = figures.lines().find_map(|line| line.strip_prefix(label))?.split_whitespace().next()?;
    Some(kibibytes.parse::<u64>().ok()? << 10)
}

//! Creates, starts and stops the server. The caller sees to it that only one command does so at a time.

use std::{
    fs::{self, File},
    os::unix::{net::UnixStream, process::CommandExt},
    path::{Path, PathBuf},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, bail, ensure};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};

use super::programs::Programs;

pub const SUPERUSER: &str = "evalyard";

/// With no TCP, this only names the socket.
pub const PORT: u16 = 5432;

/// Long enough to recover from a crash on a slow disk.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Debug)]
pub struct Server {
    data: PathBuf,
    socket: PathBuf,
    log: PathBuf,
}

impl Server {
    /// `short_data` is another path to `data`, short enough for a socket.
    pub fn new(data: PathBuf, short_data: &Path, log: PathBuf) -> Self {
        Self { data, socket: short_data.join(format!(".s.PGSQL.{PORT}")), log }
    }

    /// Returns once the server takes queries, whether it was absent, stopped, crashed, stopping or running.
    pub fn start(&self) -> anyhow::Result<()> {
        if !self.data.try_exists()? {
            self.create()?;
        }
        let mut launched: Option<JoinHandle<()>> = None;
        self.wait_until("start", || {
            if self.answers() {
                return Ok(self.pid_file_line(7).is_some_and(|state| state == "ready"));
            }
            match &launched {
                Some(server) if server.is_finished() => bail!("it stopped at once. {}", self.end_of_log()),
                Some(_) => {}
                None => launched = self.unused_data()?.map(|opened| self.launch(opened)).transpose()?,
            }
            Ok(false)
        })
    }

    /// Asks for a fast shutdown, which keeps all that was committed, and waits for it.
    pub fn stop(&self) -> anyhow::Result<()> {
        // The pid that a dead server left behind may be another process's by now.
        if !self.answers() {
            return Ok(());
        }
        let pid = self.pid_file_line(0).and_then(|line| line.parse().ok()).filter(|pid| *pid > 0);
        kill(Pid::from_raw(pid.context("postmaster.pid names no process")?), Signal::SIGINT)?;
        self.wait_until("stop", || Ok(self.unused_data()?.is_some()))
    }

    /// Builds the data folder under another name, so that an interruption never leaves half of one.
    fn create(&self) -> anyhow::Result<()> {
        let programs = Programs::for_new_data()?;
        let draft = self.data.with_extension("new");
        if let Ok(abandoned) = File::open(&draft) {
            // An initdb may have outlived the command that began it.
            abandoned.lock()?;
            fs::remove_dir_all(&draft)?;
        }
        fs::create_dir(&draft)?;
        programs.give(&draft)?;
        let opened = File::open(&draft)?;
        opened.lock()?;
        let mut initdb = programs.on_data("initdb", &draft, opened);
        let output =
            initdb.args(["--username", SUPERUSER, "--encoding=UTF8", "--locale=C", "--auth=reject"]).output()?;
        ensure!(output.status.success(), "initdb failed: {}", String::from_utf8_lossy(&output.stderr).trim());

        // The socket's folder is relative to the data, so its path is short wherever that is.
        let settings = format!("listen_addresses = ''\nunix_socket_directories = '.'\nport = {PORT}\njit = off\n");
        let logins = format!("local all {SUPERUSER} trust\nlocal all all scram-sha-256\n");
        for (name, text) in [("postgresql.auto.conf", settings), ("pg_hba.conf", logins)] {
            fs::write(draft.join(name), text)?;
            File::open(draft.join(name))?.sync_all()?;
        }
        Ok(fs::rename(draft, &self.data)?)
    }

    /// Starts the server, and a thread that ends when it does.
    fn launch(&self, opened: File) -> anyhow::Result<JoinHandle<()>> {
        let programs = Programs::for_data(&self.data)?;
        // No server holds the data, but PostgreSQL would believe these files if their pid had been reused.
        for stale in [self.data.join("postmaster.pid"), self.data.join(format!(".s.PGSQL.{PORT}.lock"))] {
            if stale.exists() {
                fs::remove_file(stale)?;
            }
        }
        let log = File::create(&self.log)?;
        let mut postgres = programs.on_data("postgres", &self.data, opened);
        // In a group of its own it does not hear Ctrl-C, so an interrupted command can still commit.
        let mut server = postgres.process_group(0).stdout(log.try_clone()?).stderr(log).spawn()?;
        Ok(thread::spawn(move || drop(server.wait())))
    }

    /// The data folder, open and locked, unless a server's process still has it.
    fn unused_data(&self) -> anyhow::Result<Option<File>> {
        let opened = File::open(&self.data)?;
        match opened.try_lock() {
            Ok(()) => Ok(Some(opened)),
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    fn answers(&self) -> bool {
        UnixStream::connect(&self.socket).is_ok()
    }

    /// The first line is the pid and the eighth the state, which is also what `pg_ctl` waits on.
    fn pid_file_line(&self, index: usize) -> Option<String> {
        Some(fs::read_to_string(self.data.join("postmaster.pid")).ok()?.lines().nth(index)?.trim().into())
    }

    fn wait_until(&self, goal: &str, mut reached: impl FnMut() -> anyhow::Result<bool>) -> anyhow::Result<()> {
        let began = Instant::now();
        while !reached()? {
            ensure!(began.elapsed() < PATIENCE, "it did not {goal} within {PATIENCE:?}. {}", self.end_of_log());
            thread::sleep(Duration::from_millis(2).max(began.elapsed() / 50));
        }
        Ok(())
    }

    fn end_of_log(&self) -> String {
        let log = fs::read_to_string(&self.log).unwrap_or_default();
        let lines: Vec<_> = log.lines().collect();
        format!("{} ends:\n{}", self.log.display(), lines[lines.len().saturating_sub(5)..].join("\n"))
    }
}

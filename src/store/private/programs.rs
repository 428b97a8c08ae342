//! Finds PostgreSQL's programs, and runs them without root's privileges.

use std::{
    env,
    fs::{self, File},
    os::{
        fd::AsRawFd,
        unix::{fs::MetadataExt, process::CommandExt},
    },
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::Context;
use nix::{
    fcntl::{FcntlArg, FdFlag, fcntl},
    unistd::{User, geteuid},
};

const OLDEST_VERSION: u32 = 15;

/// Where packages put the programs, each version in its own folder: a parent, and how that folder's name starts.
const INSTALL_FOLDERS: [(&str, &str); 7] = [
    ("/usr/lib/postgresql", ""),
    ("/usr", "pgsql-"),
    ("/usr/lib", "postgresql"),
    ("/opt/homebrew/opt", "postgresql"),
    ("/usr/local/opt", "postgresql"),
    ("/home/linuxbrew/.linuxbrew/opt", "postgresql"),
    ("/Applications/Postgres.app/Contents/Versions", ""),
];

/// One installation of PostgreSQL, and the account that it runs as.
pub struct Programs {
    folder: PathBuf,
    /// The user and group that stand in for root, as whom PostgreSQL refuses to run.
    account: Option<(u32, u32)>,
}

impl Programs {
    /// The first installation that is recent enough, for a new data folder.
    pub fn for_new_data() -> anyhow::Result<Self> {
        let account = geteuid().is_root().then(unprivileged_account).transpose()?;
        Self::find(account, |version| version >= OLDEST_VERSION).with_context(|| {
            format!(
                "PostgreSQL {OLDEST_VERSION} or later is not installed. Install it with `apt install postgresql`, \
                 `dnf install postgresql-server` or `brew install postgresql@17`, or give the address of a server \
                 in --database-url or EVALYARD_DATABASE_URL"
            )
        })
    }

    /// The installation of the major version that wrote `data`, as no other can read it.
    pub fn for_data(data: &Path) -> anyhow::Result<Self> {
        let file = data.join("PG_VERSION");
        let wanted = fs::read_to_string(&file).ok().and_then(|text| text.trim().parse().ok());
        let wanted: u32 =
            wanted.with_context(|| format!("cannot read {}; move its folder away to start afresh", file.display()))?;
        let owner = fs::metadata(data)?;
        let account = geteuid().is_root().then(|| (owner.uid(), owner.gid()));
        Self::find(account, |version| version == wanted).with_context(|| {
            format!(
                "the results were stored by PostgreSQL {wanted}, which is not installed. Install that version, or move \
                 {} away to start afresh",
                data.display()
            )
        })
    }

    /// Hands a file that we made to the server's account.
    pub fn give(&self, path: &Path) -> std::io::Result<()> {
        self.account.map_or(Ok(()), |(user, group)| std::os::unix::fs::chown(path, Some(user), Some(group)))
    }

    /// `program -D data`. It and its children inherit `opened`, the open data folder, and so the lock on it.
    pub fn on_data(&self, program: &str, data: &Path, opened: File) -> Command {
        let mut command = self.command(program);
        // The account may not pass through root's folders, but a descriptor leads straight to the data.
        let by_descriptor = self.account.is_some() && cfg!(target_os = "linux");
        let path = if by_descriptor { format!("/proc/self/fd/{}", opened.as_raw_fd()).into() } else { data.to_owned() };
        command.arg("-D").arg(path);
        // SAFETY: fcntl is async-signal-safe, and nothing here allocates.
        unsafe { command.pre_exec(move || Ok(fcntl(&opened, FcntlArg::F_SETFD(FdFlag::empty())).map(drop)?)) };
        command
    }

    fn find(account: Option<(u32, u32)>, suits: impl Fn(u32) -> bool) -> Option<Self> {
        let on_path: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
        let folders = on_path.into_iter().chain(installed_newest_first());
        folders
            .filter(|folder| folder.is_absolute() && folder.join("initdb").is_file())
            .map(|folder| Self { folder, account })
            .find(|programs| programs.major_version().is_some_and(&suits))
    }

    /// From the likes of `postgres (PostgreSQL) 15.14 (Debian 15.14-0+deb12u1)`. `None` if the account cannot run it.
    fn major_version(&self) -> Option<u32> {
        let output = self.command("postgres").arg("--version").output().ok()?;
        String::from_utf8_lossy(&output.stdout)
            .split(|c: char| !c.is_ascii_digit())
            .find_map(|digits| digits.parse().ok())
    }

    fn command(&self, program: &str) -> Command {
        let mut command = Command::new(self.folder.join(program));
        // The server has no use for API keys, nor for PG* settings that are meant for another server.
        let kept = env::vars_os().filter(|(name, _)| name == "PATH" || name == "LD_LIBRARY_PATH");
        command.env_clear().envs(kept).env("LC_ALL", "C").env("TZ", "UTC").current_dir("/").stdin(Stdio::null());
        if let Some((user, group)) = self.account {
            command.uid(user).gid(group);
        }
        command
    }
}

fn installed_newest_first() -> impl Iterator<Item = PathBuf> {
    INSTALL_FOLDERS.into_iter().flat_map(|(parent, prefix)| {
        let entries = fs::read_dir(parent).into_iter().flatten().flatten();
        let versions = entries.filter(|entry| entry.file_name().to_string_lossy().starts_with(prefix));
        let mut folders: Vec<_> = versions.map(|entry| entry.path().join("bin")).collect();
        folders.sort();
        folders.into_iter().rev()
    })
}

fn unprivileged_account() -> anyhow::Result<(u32, u32)> {
    let user = ["postgres", "nobody"].into_iter().find_map(|name| User::from_name(name).ok()?);
    let user =
        user.context("PostgreSQL cannot run as root; add a user named postgres for it, or run as another user")?;
    Ok((user.uid.as_raw(), user.gid.as_raw()))
}

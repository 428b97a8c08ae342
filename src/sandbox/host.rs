//! Runs things in child processes, on a user's machine or in a sidecar.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
    sync::Arc,
};

use tokio::sync::{OnceCell, Semaphore};
use tokio_util::{sync::CancellationToken, task::AbortOnDropHandle};

use super::{
    Error, Exit, FILES_VARIABLE, File, Limits, Output, Process,
    confinement::Confinement,
    execution,
    folder::Scratch,
    output::Capture,
    presence,
    session::{self, LAST_WORDS, Session},
    view::View,
};
use crate::api;

/// What any program needs of a machine's environment.
const INHERITED: [&str; 8] = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "TMPDIR", "TZ", "USER"];

/// So that an execution behaves alike on every machine, and what it printed survives its being stopped.
const STEADY: [(&str, &str); 6] = [
    ("LANG", "C.UTF-8"),
    ("OMP_NUM_THREADS", "1"),
    ("OPENBLAS_NUM_THREADS", "1"),
    ("PYTHONDONTWRITEBYTECODE", "1"),
    ("PYTHONHASHSEED", "0"),
    ("PYTHONUNBUFFERED", "1"),
];

const STDERR_TAIL: usize = 4 << 10;

/// With many more, a batch's parallelism would decide which code runs out of time.
const EXECUTIONS_PER_CORE: usize = 4;

#[derive(Debug)]
pub struct Host {
    /// Where programs start on a machine. In a container the image says.
    start_in: Option<PathBuf>,
    private: Vec<PathBuf>,
    view: OnceCell<View>,
    turns: Semaphore,
}

impl Host {
    pub fn on_machine(folder: &Path, private: impl IntoIterator<Item = PathBuf>) -> Self {
        // A manifest in the current folder has the empty path as its parent.
        let folder = Path::new(".").join(folder);
        let personal = [dirs::home_dir(), dirs::data_local_dir(), Some(folder.clone())];
        Self::new(Some(folder), private.into_iter().chain(personal.into_iter().flatten()).collect())
    }

    pub fn in_container(private: PathBuf) -> Self {
        Self::new(None, vec![private])
    }

    fn new(start_in: Option<PathBuf>, mut private: Vec<PathBuf>) -> Self {
        // Every run's folder is there.
        private.push(env::temp_dir());
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self { start_in, private, view: OnceCell::new(), turns: Semaphore::new(cores * EXECUTIONS_PER_CORE) }
    }

    pub async fn folder(self: &Arc<Self>, settings: &api::Sandbox, files: &[File]) -> Result<Folder, Error> {
        let scratch = Scratch::holding(files).await?;
        let confinement = Confinement::new(scratch.path(), &self.view().await.readable, settings)?;
        Ok(Folder { host: self.clone(), memory: settings.memory, confinement, scratch })
    }

    /// `path` is the program's own `PATH`, if it sets one.
    pub fn find(&self, words: &[String], path: Option<String>) -> Result<(), Error> {
        let path = path.map(Into::into).or_else(|| env::var_os("PATH"));
        presence::check(words, self.start_in.as_deref().unwrap_or(Path::new(".")), path.as_deref())
    }

    pub async fn start(
        &self,
        words: &[String],
        env: &BTreeMap<String, String>,
        files: &[File],
    ) -> Result<Process, Error> {
        let mut command = session::command(words)?;
        match &self.start_in {
            Some(folder) => {
                let inherited = INHERITED.into_iter().filter_map(|name| Some((name, env::var_os(name)?)));
                command.current_dir(folder).envs(inherited)
            }
            // The container is this program's alone.
            None => command.envs(env::vars_os()),
        };
        let scratch = if files.is_empty() { None } else { Some(Scratch::holding(files).await?) };
        command.envs(env).envs(scratch.iter().map(|scratch| (FILES_VARIABLE, scratch.path())));

        let (session, stdin, stdout, mut stderr) = Session::start(command)?;
        let give_up = CancellationToken::new();
        let given_up = give_up.clone();
        let mut tail = AbortOnDropHandle::new(tokio::spawn(async move {
            let mut tail = Capture::tail(STDERR_TAIL);
            given_up.run_until_cancelled(tail.drain(&mut stderr)).await;
            tail.into_text()
        }));
        let exit = Box::pin(async move {
            let ending = session.wait().await?;
            drop(scratch);
            let stderr = match tokio::time::timeout(LAST_WORDS, &mut tail).await {
                Ok(stderr) => stderr,
                Err(_) => {
                    give_up.cancel();
                    tail.await
                }
            };
            Ok(Exit { ending, stderr: stderr.unwrap_or_default() })
        });
        Ok(Process { stdin: Box::new(stdin), stdout: Box::new(stdout), exit })
    }

    async fn view(&self) -> &View {
        let look = async || match &self.start_in {
            Some(folder) => View::of_machine(folder, &self.private).await,
            None => View::of_image(&self.private),
        };
        self.view.get_or_init(look).await
    }
}

pub struct Folder {
    host: Arc<Host>,
    memory: api::Size,
    confinement: Confinement,
    scratch: Scratch,
}

impl Folder {
    pub fn path(&self) -> &Path {
        self.scratch.path()
    }

    pub async fn run(&self, limits: Limits, words: &[String], input: &[u8]) -> Result<Output, Error> {
        let _turn = self.host.turns.acquire().await;
        // Otherwise what earlier code did to its folder would look like a fault of the sandbox.
        self.scratch.reopen()?;
        let mut command = session::command(words)?;
        command.current_dir(self.path()).envs(STEADY).envs(self.host.view().await.env.iter().cloned());
        command.env("HOME", self.path()).env("TMPDIR", self.path());
        self.confinement.impose_on(&mut command);
        execution::run(command, input, limits, self.memory).await
    }
}

//! A container beside the worker, in the user's image, that runs things for it.

use std::{
    collections::HashMap,
    fs, io,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, MutexGuard},
};

use futures::StreamExt;
use serde_json::json;
use tokio::{
    net::{UnixListener, UnixStream},
    signal::unix::{SignalKind, signal},
};
use tokio_util::io::StreamReader;

use super::{
    Error, Process, Workspace,
    host::{Folder, Host},
    session,
    wire::{self, Request},
};
use crate::api::{self, Program, canonical};

/// Holds a folder for each sidecar. The worker sees them all, and a sidecar only its own.
pub const SOCKETS: &str = "/run/evalyard";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Sidecar {
    /// For code that a model wrote. It is given no variable and no Secret.
    Sandbox {
        image: String,
    },
    Program(Program),
}

impl Sidecar {
    /// The container's name, which the operator and the worker each work out.
    pub fn name(&self) -> String {
        match self {
            Self::Sandbox { image } => format!("sandbox-{}", canonical::hash(&json!(image))),
            Self::Program(program) => format!("program-{}", canonical::hash(&json!(program))),
        }
    }

    pub fn image(&self) -> String {
        match self {
            Self::Sandbox { image } => image.clone(),
            Self::Program(program) => program.image.clone().unwrap_or_else(|| api::Sandbox::default().image),
        }
    }

    pub fn socket(&self, sockets: &Path) -> PathBuf {
        sockets.join(self.name()).join("socket")
    }
}

/// Answers a worker until the future is dropped.
pub async fn serve(socket: &Path) -> io::Result<()> {
    // A container that restarts finds its old socket.
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)?;
    let server = Arc::new(Server { host: Arc::new(Host::in_container(socket.into())), folders: Mutex::default() });
    let mut child_ended = signal(SignalKind::child())?;
    loop {
        tokio::select! {
            accepted = listener.accept() => {
                // An error here means that the worker hung up, which is how it cancels.
                tokio::spawn(server.clone().answer(accepted?.0));
            }
            _ = child_ended.recv(), if std::process::id() == 1 => session::reap_orphans(),
        }
    }
}

struct Server {
    host: Arc<Host>,
    folders: Mutex<HashMap<PathBuf, Arc<Folder>>>,
}

impl Server {
    async fn answer(self: Arc<Self>, mut stream: UnixStream) -> io::Result<()> {
        match wire::read(&mut stream).await? {
            Request::Find { command, path } => wire::write(&mut stream, &self.host.find(&command, path)).await,
            Request::Folder { settings } => {
                let files = wire::read_files(&mut stream).await?;
                let made = self.host.folder(&settings, &files).await;
                drop(files);
                match made {
                    Ok(folder) => self.hold(folder, stream).await,
                    Err(error) => wire::write(&mut stream, &Err::<(), _>(error)).await,
                }
            }
            Request::Run { folder, limits, command } => {
                let input = wire::read_frame(&mut stream).await?;
                let folder = self.folders().get(&folder).cloned();
                let gone =
                    Error::Unavailable("its sidecar restarted and lost the run's folder; see the pod's events".into());
                let output = tokio::select! {
                    output = async { folder.ok_or(gone)?.run(limits, &command, &input).await } => output,
                    hung_up = wire::read_frame(&mut stream) => return hung_up.map(drop),
                };
                wire::write(&mut stream, &output).await
            }
            Request::Workspace => Workspace::serve(stream).await,
            Request::Start { command, env } => {
                let started = self.host.start(&command, &env, &wire::read_files(&mut stream).await?).await;
                match started {
                    Ok(process) => relay(process, stream).await,
                    Err(error) => wire::write(&mut stream, &Err::<(), _>(error)).await,
                }
            }
        }
    }

    async fn hold(&self, folder: Folder, mut stream: UnixStream) -> io::Result<()> {
        let path = folder.path().to_owned();
        self.folders().insert(path.clone(), Arc::new(folder));
        let told = wire::write(&mut stream, &Ok::<_, Error>(&path)).await;
        let _hung_up = wire::read_frame(&mut stream).await;
        // Named, so that its files are removed after the lock is released.
        let _folder = self.folders().remove(&path);
        told
    }

    fn folders(&self) -> MutexGuard<'_, HashMap<PathBuf, Arc<Folder>>> {
        self.folders.lock().expect("nothing panics while it is held")
    }
}

async fn relay(Process { mut stdin, stdout, exit }: Process, mut stream: UnixStream) -> io::Result<()> {
    wire::write(&mut stream, &Ok::<_, Error>(())).await?;
    let (mut from, mut to) = stream.split();
    // Input is queued, so that a hang-up is noticed even if the program reads nothing.
    let (queue, mut queued) = tokio::sync::mpsc::unbounded_channel();
    let listen = async {
        loop {
            let _ = queue.send(wire::read_frame(&mut from).await?);
        }
    };
    let feed = async move {
        let frames = futures::stream::poll_fn(|cx| queued.poll_recv(cx).map(|frame| frame.filter(|it| !it.is_empty())));
        let mut input = StreamReader::new(frames.map(|frame| io::Result::Ok(io::Cursor::new(frame))));
        let _ = tokio::io::copy_buf(&mut input, &mut stdin).await;
        drop(stdin);
        std::future::pending().await
    };
    let report = async {
        let (printed, exit) = tokio::join!(wire::write_stream(&mut to, stdout), exit);
        printed?;
        wire::write(&mut to, &exit).await
    };
    tokio::select! {
        reported = report => reported,
        hung_up = listen => hung_up,
        never = feed => never,
    }
}

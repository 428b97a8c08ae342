//! What confined code sees besides its own folder: the files that it may read, and its environment.

use std::{
    env,
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use tokio::process::Command;

/// Where an installation keeps software, be it `/usr`, a venv or a conda environment. People keep their own files
/// beside these, as in `/usr/src`.
const SOFTWARE: &str = "bin sbin lib lib32 lib64 libexec include share ssl pyvenv.cfg";

/// `/etc` as a whole holds passwords and keys.
const SETTINGS: &str = "alternatives ca-certificates fonts gai.conf group host.conf hosts ld.so.cache localtime \
    matplotlibrc mime.types nsswitch.conf os-release passwd pki/ca-trust pki/tls/certs protocols resolv.conf services \
    ssl/certs ssl/openssl.cnf timezone";

const HARMLESS: &str = "/dev/random /dev/urandom /dev/zero /proc/cpuinfo /proc/meminfo /sys/devices/system/cpu";

/// What a container holds that is not from its image.
const MOUNTED: &str = "/dev /proc /run /sys /var/run";

#[derive(Debug)]
pub struct View {
    pub readable: Vec<PathBuf>,
    pub env: Vec<(OsString, OsString)>,
}

impl View {
    /// The system's software and that of the `python3` which a shell in `folder` would run.
    pub async fn of_machine(folder: &Path, private: &[PathBuf]) -> Self {
        let python = locate_python(folder).await;
        let (executable, prefixes) = python.split_first().unzip();
        let prefixes =
            ["/", "/usr", "/usr/local"].map(PathBuf::from).into_iter().chain(prefixes.into_iter().flatten().cloned());
        let mut wanted: Vec<_> = prefixes.flat_map(|prefix| under(prefix, SOFTWARE)).collect();
        wanted.extend(under("/etc".into(), SETTINGS).chain(under("/nix".into(), "store")));

        // Not the user's PATH, on which a shim such as pyenv's would need the home.
        let system = ["/usr/local/bin", "/usr/bin", "/bin"].map(Path::new);
        let path = env::join_paths(executable.and_then(|python| python.parent()).into_iter().chain(system));
        Self::new(wanted, private, vec![("PATH".into(), path.unwrap_or_default())])
    }

    /// All of the image, which may keep its software anywhere, and the variables that it sets.
    pub fn of_image(private: &[PathBuf]) -> Self {
        let private: Vec<_> = under("/".into(), MOUNTED).chain(private.iter().cloned()).collect();
        let env = env::vars_os().filter(|(name, _)| !name.as_encoded_bytes().starts_with(b"KUBERNETES_"));
        Self::new(vec!["/".into()], &private, env.collect())
    }

    fn new(wanted: Vec<PathBuf>, private: &[PathBuf], env: Vec<(OsString, OsString)>) -> Self {
        let private: Vec<_> = private.iter().filter_map(|path| path.canonicalize().ok()).collect();
        let mut readable: Vec<_> = under("/".into(), HARMLESS).collect();
        for path in wanted.iter().filter_map(|path| path.canonicalize().ok()) {
            add_without(path, &private, &mut readable);
        }
        readable.sort();
        readable.dedup_by(|inner, outer| inner.starts_with(outer));
        Self { readable, env }
    }
}

fn under(folder: PathBuf, names: &str) -> impl Iterator<Item = PathBuf> {
    names.split_whitespace().map(move |name| folder.join(name))
}

/// Landlock can only allow, so a folder with something private in it is allowed piece by piece.
fn add_without(path: PathBuf, private: &[PathBuf], readable: &mut Vec<PathBuf>) {
    if !private.iter().any(|private| private.starts_with(&path)) {
        readable.push(path);
    } else if !private.contains(&path) {
        let entries = fs::read_dir(path).into_iter().flatten().flatten().map(|entry| entry.path());
        entries.filter(|entry| !entry.is_symlink()).for_each(|entry| add_without(entry, private, readable));
    }
}

/// The interpreter, then the installations that it draws on. Empty if there is none, as `bash` can do without.
async fn locate_python(folder: &Path) -> Vec<PathBuf> {
    let script = "import sys; print(sys.executable, sys.prefix, sys.base_prefix, sep='\\n')";
    let answer = Command::new("python3").args(["-I", "-c", script]).current_dir(folder).kill_on_drop(true).output();
    let printed = answer.await.map(|answer| answer.stdout).unwrap_or_default();
    String::from_utf8_lossy(&printed).lines().map(PathBuf::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_folder_among_software_is_left_out() {
        let folder = tempfile::tempdir().unwrap();
        let share = folder.path().canonicalize().unwrap();
        for name in ["fonts", "evals/data", "evals/tools"] {
            fs::create_dir_all(share.join(name)).unwrap();
        }
        std::os::unix::fs::symlink("evals/data", share.join("link")).unwrap();

        let mut readable = View::new(vec![share.clone()], &[share.join("evals/data")], Vec::new()).readable;
        readable.retain(|path| path.starts_with(&share));
        assert_eq!(readable, [share.join("evals/tools"), share.join("fonts")]);
    }
}

//! Where a dataset's file is, and the files beside it.

mod web;

use std::{
    collections::BTreeMap,
    fs::File,
    io::{self, Cursor, Read},
    path::{Path, PathBuf},
};

use bytes::Bytes;
use k8s_openapi::api::core::v1::ConfigMap;
use url::Url;

use self::web::Site;
use super::{DatasetError, formats::MAX_FILE_GIB, spool::Spool};
use crate::api::{ConfigMapKey, Dataset, SecretKeyRef};

type Content = Box<dyn Read + Send>;

pub enum Origin {
    /// In the manifest.
    Inline,
    Path(PathBuf),
    Web {
        url: Url,
        token: Option<String>,
    },
    /// One of the entries of a ConfigMap.
    Entry {
        key: String,
        entries: BTreeMap<String, Bytes>,
    },
}

impl Origin {
    /// `None` for a dataset that is only named. `path` is relative to `folder`, and `config_map` is the one that
    /// `spec` names, if that exists.
    pub fn of(
        spec: &Dataset,
        folder: &Path,
        config_map: Option<&ConfigMap>,
        secrets: impl Fn(&SecretKeyRef) -> Result<String, String>,
    ) -> Result<Option<Self>, DatasetError> {
        let refuse = |place: &str, problem| DatasetError { place: place.into(), problem };
        Ok(Some(if let Some(url) = &spec.url {
            let url = url.trim().parse().map_err(|error| refuse("dataset.url", format!("it is not a URL: {error}")))?;
            let token = spec.token_secret_ref.as_ref().map(secrets).transpose();
            Self::Web { url, token: token.map_err(|problem| refuse("dataset.tokenSecretRef", problem))? }
        } else if let Some(path) = &spec.path {
            // On a volume, every path starts at its root.
            Self::Path(folder.join(if spec.claim_name.is_some() { path.trim_start_matches('/') } else { path }))
        } else if let Some(source) = &spec.config_map {
            Self::entry(source, config_map).map_err(|problem| refuse(&format!("ConfigMap {}", source.name), problem))?
        } else if spec.tasks.is_some() {
            Self::Inline
        } else {
            return Ok(None);
        }))
    }

    fn entry(ConfigMapKey { key, .. }: &ConfigMapKey, map: Option<&ConfigMap>) -> Result<Self, String> {
        let map = map.ok_or("not found; create it, or mend dataset.configMap.name")?;
        let texts = map.data.iter().flatten().map(|(key, text)| (key.clone(), text.clone().into()));
        let binaries = map.binary_data.iter().flatten().map(|(key, bytes)| (key.clone(), bytes.0.clone().into()));
        let entries: BTreeMap<_, Bytes> = texts.chain(binaries).collect();
        if !entries.contains_key(key) {
            let found: Vec<_> = entries.keys().take(20).collect();
            return Err(format!("no key {key:?} (found: {found:?}); mend dataset.configMap.key"));
        }
        Ok(Self::Entry { key: key.clone(), entries })
    }

    /// What errors call it. It ends with the file's extension.
    pub(super) fn name(&self) -> String {
        match self {
            Self::Inline => "dataset.tasks".into(),
            Self::Path(path) => path.strip_prefix(".").unwrap_or(path).display().to_string(),
            Self::Web { url, .. } => web::shown(url),
            Self::Entry { key, .. } => key.clone(),
        }
    }

    pub(super) fn open(self, sha256: Option<&str>) -> Result<(Content, Folder), String> {
        let (file, folder): (Content, _) = match self {
            Self::Inline => (Box::new(io::empty()), Folder::Entries(BTreeMap::new())),
            Self::Path(path) => {
                let unreadable = |error| format!("cannot read it: {error}; mend dataset.path");
                if path.is_dir() {
                    return Err("it is a folder; set dataset.path to the file of tasks in it".into());
                }
                let file = File::open(&path).map_err(unreadable)?;
                let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
                (Box::new(file), Folder::Directory(folder.canonicalize().map_err(unreadable)?))
            }
            Self::Web { url, token } => {
                let site = Site::new(url, token)?;
                (site.open(None)?.ok_or("the server has no such file; mend dataset.url")?, Folder::Web(site))
            }
            Self::Entry { key, entries } => {
                (Box::new(Cursor::new(entries.get(&key).cloned().unwrap_or_default())), Folder::Entries(entries))
            }
        };
        // A download is finished first, or it would stall while the attachments are fetched.
        if sha256.is_none() && !matches!(folder, Folder::Web(_)) {
            return Ok((file, folder));
        }
        let mut spool = Spool::default();
        let (found, size) =
            spool.copy(file.take((MAX_FILE_GIB << 30) + 1)).map_err(|error| format!("cannot read it: {error}"))?;
        if size > MAX_FILE_GIB << 30 {
            return Err(format!("it is larger than {MAX_FILE_GIB} GiB; split it"));
        }
        if sha256.is_some_and(|expected| !expected.eq_ignore_ascii_case(&found)) {
            return Err(format!(
                "its SHA-256 is {found}, not dataset.sha256; if the file was meant to change, set that"
            ));
        }
        Ok((Box::new(spool.at(0)), folder))
    }
}

/// The place of the files beside a dataset's.
pub enum Folder {
    /// With no link in its path.
    Directory(PathBuf),
    Web(Site),
    Entries(BTreeMap<String, Bytes>),
}

impl Folder {
    /// The inner error says why this one file is unreadable. The outer one is a fault that must end the load.
    pub fn open(&self, name: &str) -> Result<Result<Content, String>, String> {
        let found = match self {
            Self::Directory(folder) => return open_inside(folder, name),
            Self::Web(site) => site.open(Some(name)).map_err(|problem| format!("{name}: {problem}"))?,
            Self::Entries(entries) => entries.get(name).map(|bytes| Box::new(Cursor::new(bytes.clone())) as Content),
        };
        Ok(found.ok_or_else(|| "not found".into()))
    }
}

fn open_inside(folder: &Path, name: &str) -> Result<Result<Content, String>, String> {
    let opened = match folder.join(name).canonicalize() {
        Ok(path) if !path.starts_with(folder) => {
            return Err(format!(
                "the file {name:?} is a link that leads out of the dataset's folder; copy the file in"
            ));
        }
        Ok(path) if !path.is_file() => return Ok(Err("not a file".into())),
        path => path.and_then(File::open),
    };
    Ok(opened.map(|file| Box::new(file) as Content).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "not found".into(),
        kind => kind.to_string(),
    }))
}

//! Whether a command could start, found out without running it, since a user's program may have effects.

use std::{env, ffi::OsStr, path::Path};

use nix::unistd::{AccessFlags, access};

use super::Error;

/// Each takes a script's path as its first argument, and ends with an ordinary exit code if there is none.
const INTERPRETERS: [&str; 6] = ["bash", "node", "perl", "python", "ruby", "sh"];

/// `folder` is where the command would start, and `path` its `PATH`.
pub fn check(words: &[String], folder: &Path, path: Option<&OsStr>) -> Result<(), Error> {
    let Some((program, arguments)) = words.split_first() else { return Ok(()) };
    let can_run = |file: &Path| file.is_file() && access(file, AccessFlags::X_OK).is_ok();
    let is_present = match path {
        _ if program.contains('/') => can_run(&folder.join(program)),
        Some(path) => env::split_paths(path).any(|entry| can_run(&folder.join(entry).join(program))),
        // The system has a list of its own.
        None => true,
    };
    if !is_present {
        return Err(Error::Unavailable(format!(
            "cannot start {program:?}: it is missing or not executable; install it, or on a cluster name an image that has it"
        )));
    }
    let name =
        program.rsplit('/').next().unwrap_or_default().trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let script = arguments.first().filter(|word| INTERPRETERS.contains(&name) && !word.starts_with('-'));
    // With no extension it may be a subcommand, or a name that the interpreter completes.
    match script.map(Path::new).filter(|script| script.extension().is_some() && !folder.join(script).exists()) {
        Some(script) => Err(Error::Unavailable(format!(
            "there is no script {script:?} for {program}; put it beside the manifest, or on a cluster in the image"
        ))),
        None => Ok(()),
    }
}

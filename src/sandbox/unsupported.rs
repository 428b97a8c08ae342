//! Stands in for `confinement` on systems that cannot confine code.

use std::path::{Path, PathBuf};

use tokio::process::Command;

use super::Error;
use crate::api;

pub enum Confinement {}

impl Confinement {
    pub fn new(_: &Path, _: &[PathBuf], _: &api::Sandbox) -> Result<Self, Error> {
        let problem = "code that a model wrote can be confined only on Linux; use a Linux container or a cluster";
        Err(Error::Unavailable(problem.into()))
    }

    pub fn impose_on(&self, _: &mut Command) {
        match *self {}
    }
}

//! `evalyard import`

mod database;
mod export;
mod inspect;

use serde_json::Value;

use crate::harness::Project;

/// What a command that must succeed prints with `-o json`.
async fn json_of(project: &Project, arguments: &[&str]) -> Value {
    let ran = project.evalyard(&[arguments, &["-o", "json"]].concat()).await;
    ran.ok();
    ran.json()
}

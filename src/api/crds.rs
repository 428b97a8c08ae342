//! The CustomResourceDefinitions, as `crds/` holds them.

use kube::CustomResourceExt;

use super::{EvalBatch, EvalCampaign, EvalTeam, yaml};

const HEADER: &str = "# Generated from src/api by `UPDATE_CRDS=1 cargo test --lib crds`. Do not edit.\n";

/// Each definition's file name and YAML text.
pub fn crds() -> Vec<(String, String)> {
    let files = [EvalTeam::crd(), EvalBatch::crd(), EvalCampaign::crd()].map(|crd| {
        let text = yaml::to_string(&crd).expect("a definition is plain data");
        (format!("{}.yaml", crd.spec.names.plural), format!("{HEADER}{text}"))
    });
    files.into()
}

#[cfg(test)]
mod tests {
    use std::{env, fs, path::Path};

    #[test]
    fn the_committed_crds_match_the_types() {
        for (name, text) in super::crds() {
            let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("crds").join(&name);
            if env::var_os("UPDATE_CRDS").is_some_and(|value| value == "1") {
                fs::write(&file, &text).unwrap();
            }
            let committed = fs::read_to_string(file).unwrap();
            assert!(committed == text, "crds/{name} has drifted; run `UPDATE_CRDS=1 cargo test --lib crds`");
        }
    }
}

//! A team with the prompts that it keeps in ConfigMaps.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::{Api, ResourceExt};

use super::{Context, call};
use crate::{
    api::{EvalTeam, EvalTeamSpec},
    team::{self, Unresolved},
};

/// A team that names no ConfigMap costs no request.
pub async fn resolve(cx: &Context, team: &EvalTeam) -> kube::Result<Result<EvalTeamSpec, Unresolved>> {
    let mut maps = Vec::new();
    for name in team::config_maps(&team.spec) {
        let api = Api::<ConfigMap>::namespaced(cx.client.clone(), &team.namespace().unwrap_or_default());
        maps.extend(call(api.get_opt(&name)).await?);
    }
    Ok(team::resolve(&team.spec, |name| maps.iter().find(|map| map.name_any() == name)))
}

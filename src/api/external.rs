//! An agent of your own, which Evalyard starts or calls.

use kube::KubeSchema;
use serde::{Deserialize, Serialize};

use super::{Endpoint, Program, SecretKeyRef, Variable};

/// A program or a running service that is given each task and gives its reply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, KubeSchema)]
#[serde(rename_all = "camelCase")]
#[x_kube(validation = Rule::new("has(self.command) != has(self.url)").message("set either command or url"))]
pub struct External {
    /// The image that the program runs in on a cluster; by default the sandbox's default image. With no cluster, it
    /// runs on this machine, in the manifest's folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1, max = 512))]
    pub image: Option<String>,
    /// The program and its arguments. It is started once for each run, and no shell reads them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(min = 1, max = 256))]
    pub command: Vec<String>,
    /// The program's environment variables.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub env: Vec<Variable>,
    /// The address of a service, to which each task is posted.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(max = 2048))]
    #[x_kube(validation = Rule::new("self.matches('^https?://[^/?#@ ]+([/?][^# ]*)?$')")
        .message("must be an http:// or https:// address with no user or password; a key goes in apiKeySecretRef"))]
    pub url: Option<String>,
    /// The service's key, which is sent as `Authorization: Bearer KEY`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub api_key_secret_ref: Option<SecretKeyRef>,
}

impl External {
    pub fn program(&self) -> Option<Program> {
        let program = || Program { image: self.image.clone(), command: self.command.clone(), env: self.env.clone() };
        (!self.command.is_empty()).then(program)
    }

    pub fn service(&self) -> Option<Endpoint> {
        let api_key_secret_ref = self.api_key_secret_ref.clone();
        Some(Endpoint { url: self.url.clone()?, api_key_secret_ref, ..Endpoint::default() })
    }

    pub fn secret_refs(&self) -> impl Iterator<Item = &SecretKeyRef> {
        let of_variables = self.env.iter().filter_map(|variable| Some(&variable.value_from.as_ref()?.secret_key_ref));
        of_variables.chain(&self.api_key_secret_ref)
    }

    /// This agent less its keys, which do not affect results. The address stays: it is all that is known of a service.
    pub fn without_secrets(&self) -> Self {
        let env = self.program().map(|program| program.without_secrets().env).unwrap_or_default();
        Self { env, api_key_secret_ref: None, ..self.clone() }
    }
}

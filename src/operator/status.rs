//! Writes status, and the Events that go with a change of it.

use std::fmt::Debug;

use jiff::Timestamp;
use k8s_openapi::{NamespaceResourceScope, apimachinery::pkg::apis::meta::v1::Condition};
use kube::{
    Api, Resource, ResourceExt,
    api::{ObjectMeta, Patch, PatchParams},
    core::error_boundary::InvalidObject,
};
use kube_runtime::events::{Event, EventType};
use serde::{Serialize, de::DeserializeOwned};
use serde_json::json;

use super::{Context, NAME, call};
use crate::{
    api::{BlockReason, EvalBatch, EvalBatchStatus},
    batch::condition,
};

/// The API server refuses a longer note.
const NOTE_BYTES: usize = 1000;

pub trait Ours: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned {}
impl<K: Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned> Ours for K {}

/// Writes the status unless it is unchanged.
pub async fn write_batch(cx: &Context, batch: &EvalBatch, status: EvalBatchStatus) -> kube::Result<()> {
    let previous = batch.status.clone().unwrap_or_default();
    if status != previous && write::<EvalBatch>(cx, &batch.metadata, &status).await? {
        announce(cx, batch, &previous.conditions, &status.conditions).await;
    }
    Ok(())
}

/// Logs and publishes each change of the reason for which a resource is, or is not, ready.
pub async fn announce<K: Ours>(cx: &Context, resource: &K, before: &[Condition], after: &[Condition]) {
    let (kind, namespace, name) = (K::kind(&()), resource.namespace(), resource.name_any());
    let stalled = after.iter().any(|condition| condition.type_ == "Stalled");
    for now in after.iter().filter(|condition| matches!(&*condition.type_, "Ready" | "TeamChanged")) {
        if before.iter().any(|before| before.type_ == now.type_ && before.reason == now.reason) {
            continue;
        }
        let event = Event {
            type_: if stalled || now.type_ == "TeamChanged" { EventType::Warning } else { EventType::Normal },
            reason: now.reason.clone(),
            note: Some(now.message[..now.message.floor_char_boundary(NOTE_BYTES)].to_owned()),
            action: "Reconcile".into(),
            secondary: None,
        };
        tracing::info!(%kind, namespace, name, reason = now.reason, "{}", now.message);
        if let Err(error) = call(cx.events.publish(&event, &resource.object_ref(&()))).await {
            tracing::warn!(%kind, namespace, name, "cannot publish an Event: {error}");
        }
    }
}

/// Says why a resource cannot be read. The same input gives the same status, which the API server then leaves alone.
pub async fn write_unreadable<K: Ours>(cx: &Context, invalid: &InvalidObject, reason: BlockReason) -> kube::Result<()> {
    let InvalidObject { metadata, error } = invalid;
    let (reason, message) = (reason.to_string(), format!("the resource cannot be read: {error}"));
    let since = metadata.creation_timestamp.as_ref().map_or(Timestamp::UNIX_EPOCH, |time| time.0);
    let conditions = [("Ready", false), ("Stalled", true)]
        .map(|(name, holds)| condition(&[], metadata.generation, (name, holds, &reason, &message), since));
    let mut status = json!({"observedGeneration": metadata.generation, "conditions": conditions});
    match &*K::kind(&()) {
        "EvalBatch" | "EvalCampaign" => status["phase"] = "Blocked".into(),
        _ => status["valid"] = false.into(),
    }
    write::<K>(cx, metadata, &status).await.map(drop)
}

/// Replaces the whole status. Returns false if the resource has changed meanwhile, which wakes it again.
pub async fn write<K: Ours>(cx: &Context, metadata: &ObjectMeta, status: &impl Serialize) -> kube::Result<bool> {
    let patch = Patch::Apply(json!({
        "apiVersion": K::api_version(&()),
        "kind": K::kind(&()),
        "metadata": {"uid": metadata.uid, "resourceVersion": metadata.resource_version},
        "status": status,
    }));
    let api = Api::<kube::core::DeserializeGuard<K>>::namespaced(
        cx.client.clone(),
        metadata.namespace.as_deref().unwrap_or_default(),
    );
    let name = metadata.name.as_deref().unwrap_or_default();
    match call(api.patch_status(name, &PatchParams::apply(NAME).force(), &patch)).await {
        Err(kube::Error::Api(refusal)) if refusal.is_conflict() || refusal.is_not_found() => Ok(false),
        written => written.map(|_| true),
    }
}

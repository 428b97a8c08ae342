//! One cache of a kind, fed by a watch of the whole cluster or by one of each watched namespace.

use std::{collections::HashSet, fmt::Debug};

use futures::{
    FutureExt, StreamExt,
    future::BoxFuture,
    stream::{self, BoxStream},
};
use k8s_openapi::NamespaceResourceScope;
use kube::{Api, Client, Resource, ResourceExt};
use kube_runtime::{
    WatchStreamExt,
    reflector::{self, Store, store::Writer},
    watcher::{self, Event},
};
use serde::de::DeserializeOwned;

use super::{jobs::BATCH_NAME_ANNOTATION, wake::Wake};
use crate::api::Budget;

pub trait Watched:
    Resource<DynamicType = (), Scope = NamespaceResourceScope> + Clone + Debug + DeserializeOwned + Send + Sync + 'static
{
}
impl<K> Watched for K where
    K: Resource<DynamicType = (), Scope = NamespaceResourceScope>
        + Clone
        + Debug
        + DeserializeOwned
        + Send
        + Sync
        + 'static
{
}

/// A namespace, or `None` for the whole cluster.
type Scope = Option<String>;

/// Watches that have not started yet. Only the leader starts them.
pub struct Watches {
    client: Client,
    scopes: Vec<Scope>,
    wake: Wake,
    feeds: Vec<BoxFuture<'static, ()>>,
}

impl Watches {
    /// With no `namespaces`, the whole cluster is watched.
    pub fn new(client: &Client, namespaces: &[String], wake: &Wake) -> Self {
        let scopes = if namespaces.is_empty() { vec![None] } else { namespaces.iter().cloned().map(Some).collect() };
        Self { client: client.clone(), scopes, wake: wake.clone(), feeds: Vec::new() }
    }

    /// A cache of `K`, each object cut down by `slim`. `changed` is called once a change is in it.
    pub fn add<K: Watched>(
        &mut self,
        config: &watcher::Config,
        slim: fn(&mut K),
        changed: impl Fn(&Wake, &K, bool) + Send + 'static,
    ) -> Store<K> {
        let mut changes = stream::select_all(self.scopes.iter().map(|scope| self.changes(scope, config, slim)));
        let (cache, mut writer) = reflector::store();
        let (mut unlisted, wake): (HashSet<_>, _) = (self.scopes.iter().cloned().collect(), self.wake.clone());
        let feed = async move {
            while let Some(change) = changes.next().await {
                match change {
                    Change::One(event) => {
                        writer.apply_watcher_event(&event);
                        if let Event::Apply(object) | Event::Delete(object) = &event {
                            changed(&wake, object, matches!(event, Event::Delete(_)));
                        }
                    }
                    Change::All(scope, objects) => {
                        unlisted.remove(&scope);
                        replace(&mut writer, &scope, objects, unlisted.is_empty());
                        writer.as_reader().state().iter().for_each(|object| changed(&wake, object, false));
                    }
                }
            }
        };
        self.feeds.push(feed.boxed());
        cache
    }

    pub fn start(self) {
        for feed in self.feeds {
            tokio::spawn(feed);
        }
    }

    fn changes<K: Watched>(
        &self,
        scope: &Scope,
        config: &watcher::Config,
        slim: fn(&mut K),
    ) -> BoxStream<'static, Change<K>> {
        let api = match scope {
            Some(namespace) => Api::<K>::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        };
        let events = watcher::watcher(api, config.clone()).default_backoff().modify(move |object| {
            object.meta_mut().managed_fields = None;
            object
                .annotations_mut()
                .retain(|name, _| name == BATCH_NAME_ANNOTATION || name == Budget::SHARED_ANNOTATION);
            slim(object);
        });
        let (scope, mut listed) = (scope.clone(), Vec::new());
        let change = move |event| match event {
            Ok(Event::Init) => {
                listed.clear();
                None
            }
            Ok(Event::InitApply(object)) => {
                listed.push(object);
                None
            }
            Ok(Event::InitDone) => Some(Change::All(scope.clone(), std::mem::take(&mut listed))),
            Ok(event) => Some(Change::One(event)),
            Err(error) => {
                tracing::warn!(kind = %K::kind(&()), namespace = scope, "cannot watch: {error}");
                // A deleted namespace takes the operator's Role with it, and must not hold up the others.
                let forbidden =
                    matches!(error, watcher::Error::InitialListFailed(kube::Error::Api(status)) if status.code == 403);
                (forbidden && scope.is_some()).then(|| Change::All(scope.clone(), Vec::new()))
            }
        };
        events.map(change).filter_map(std::future::ready).boxed()
    }
}

enum Change<K> {
    One(Event<K>),
    /// A fresh list of a scope.
    All(Scope, Vec<K>),
}

/// Puts `objects` in place of what the cache has of `scope`. The cache counts as ready once it is `complete`.
fn replace<K: Watched>(writer: &mut Writer<K>, scope: &Scope, objects: Vec<K>, complete: bool) {
    let mut kept = writer.as_reader().state();
    kept.retain(|object| scope.is_some() && object.meta().namespace != *scope);
    let all = kept.iter().map(|object| K::clone(object)).chain(objects);
    if complete {
        let relisted = [Event::Init].into_iter().chain(all.map(Event::InitApply)).chain([Event::InitDone]);
        relisted.for_each(|event| writer.apply_watcher_event(&event));
    } else {
        all.for_each(|object| writer.apply_watcher_event(&Event::Apply(object)));
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Pod;
    use serde_json::json;

    use super::*;

    #[test]
    fn a_fresh_list_of_one_namespace_leaves_the_others_alone() {
        let (cache, mut writer) = reflector::store::<Pod>();
        let mut list = |namespace: &str, name: &str, complete| {
            let pod = serde_json::from_value(json!({"metadata": {"namespace": namespace, "name": name}})).unwrap();
            replace(&mut writer, &Some(namespace.into()), vec![pod], complete);
        };
        list("a", "old", false);
        assert!(cache.wait_until_ready().now_or_never().is_none());
        list("b", "other", true);
        list("a", "new", true);
        let mut names: Vec<_> = cache.state().iter().map(|pod| pod.name_any()).collect();
        names.sort();
        assert_eq!(names, ["new", "other"]);
        assert!(cache.wait_until_ready().now_or_never().is_some());
    }
}

//! `kubectl port-forward`, in this process.

use std::net::Ipv4Addr;

use anyhow::{Context, Result, anyhow};
use k8s_openapi::{
    api::core::v1::{Pod, Service},
    apimachinery::pkg::util::intstr::IntOrString,
};
use kube::{
    Api, ResourceExt,
    api::{ListParams, Portforwarder},
};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::{Cluster, answer};

const POSTGRES_PORT: u16 = 5432;

/// A loopback port that leads to a Service. It closes when this is dropped.
pub struct Tunnel {
    /// The URL that was given, with the loopback port as its host.
    pub url: Url,
    _listener: AbortOnDropHandle<()>,
}

#[derive(Clone)]
struct Destination {
    pods: Api<Pod>,
    pod: String,
    port: u16,
}

impl Cluster {
    /// `None` if the host of `url` is not a Service of the cluster.
    pub async fn tunnel(&self, url: &Url) -> Result<Option<Tunnel>> {
        let Some((service, namespace)) = url.host_str().and_then(service_of) else { return Ok(None) };
        let failed = || format!("cannot forward a port to the Service {service} in {namespace}");
        let port = url.port().unwrap_or(POSTGRES_PORT);
        let destination = self.destination(namespace, service, port).await.with_context(failed)?;
        // Opened now, so that a refusal is reported as itself and not as a lost connection.
        let mut opened = Some(destination.open().await.with_context(failed)?);

        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let mut url = url.clone();
        url.set_host(Some("127.0.0.1"))?;
        url.set_port(Some(listener.local_addr()?.port())).map_err(|()| anyhow!("the database URL takes no port"))?;
        // No certificate names the loopback address. The API server vouches for the host instead.
        if url.query_pairs().any(|(name, mode)| name == "sslmode" && mode == "verify-full") {
            url.query_pairs_mut().append_pair("sslmode", "verify-ca");
        }
        let listener = tokio::spawn(async move {
            while let Ok((local, _)) = listener.accept().await {
                tokio::spawn(destination.clone().carry(local, opened.take()));
            }
        });
        Ok(Some(Tunnel { url, _listener: AbortOnDropHandle::new(listener) }))
    }

    async fn destination(&self, namespace: &str, service: &str, port: u16) -> Result<Destination> {
        let service = answer(Api::<Service>::namespaced(self.client.clone(), namespace).get(service)).await?;
        let spec = service.spec.unwrap_or_default();
        let selector = spec.selector.context("it selects no pods")?;
        let selector: Vec<_> = selector.iter().map(|(label, value)| format!("{label}={value}")).collect();
        let pods = Api::<Pod>::namespaced(self.client.clone(), namespace);
        let running = ListParams::default().labels(&selector.join(",")).fields("status.phase=Running");
        let pod = answer(pods.list(&running)).await?.items.into_iter().next().context("it has no running pod")?;

        let offered = spec.ports.into_iter().flatten().find(|offered| offered.port == i32::from(port));
        let port = match offered.with_context(|| format!("it has no port {port}"))?.target_port {
            None => i32::from(port),
            Some(IntOrString::Int(number)) => number,
            Some(IntOrString::String(name)) => {
                let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
                let mut ports = containers.flat_map(|container| &container.ports).flatten();
                let named = ports.find(|port| port.name.as_ref() == Some(&name));
                named.with_context(|| format!("its pod has no port {name}"))?.container_port
            }
        };
        Ok(Destination { pods, pod: pod.name_any(), port: port.try_into()? })
    }
}

impl Destination {
    async fn open(&self) -> Result<Portforwarder> {
        answer(self.pods.portforward(&self.pod, &[self.port])).await
    }

    /// A failure closes `local`, whose user reports it.
    async fn carry(self, mut local: TcpStream, opened: Option<Portforwarder>) -> Result<()> {
        local.set_nodelay(true)?;
        let mut forwarder = match opened {
            Some(forwarder) => forwarder,
            None => self.open().await?,
        };
        let mut remote = forwarder.take_stream(self.port).context("the port was not forwarded")?;
        let carried = tokio::io::copy_bidirectional(&mut local, &mut remote).await;
        forwarder.abort();
        Ok(carried.map(drop)?)
    }
}

/// The Service and namespace in `NAME.NAMESPACE.svc`, with or without the cluster's domain.
fn service_of(host: &str) -> Option<(&str, &str)> {
    match host.split('.').collect::<Vec<_>>()[..] {
        [service, namespace, "svc", ..] => Some((service, namespace)),
        _ => None,
    }
}

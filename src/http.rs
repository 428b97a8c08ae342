//! Where every HTTP client starts, so that proxies and private CAs work the same everywhere.

use std::{env, time::Duration};

use reqwest::{Certificate, ClientBuilder};

/// Holds certificates, not a path: a pod can take a variable from a ConfigMap with no volume.
pub const CA_VARIABLE: &str = "EVALYARD_CA_CERTS";

/// Trusts the system's CAs and those in [`CA_VARIABLE`], and follows `HTTPS_PROXY`, `HTTP_PROXY`, `ALL_PROXY` and
/// `NO_PROXY`. It has no timeouts. A proxy resolves names itself, out of sight of a resolver that is set here.
///
/// Loading the system's CAs takes milliseconds and fails where there are none, so without `https` none is trusted.
pub fn builder(https: bool) -> Result<ClientBuilder, String> {
    // This fails only when a provider is installed already.
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the one provider of this build")]
    rustls::crypto::ring::default_provider().install_default().ok();
    let builder = reqwest::Client::builder().user_agent(concat!("evalyard/", env!("CARGO_PKG_VERSION")));
    Ok(if https { builder.tls_certs_merge(private_cas()?) } else { builder.tls_certs_only([]) })
}

pub fn build(builder: ClientBuilder) -> Result<reqwest::Client, String> {
    builder.build().map_err(|error| {
        format!("cannot set up HTTPS ({}); install CA certificates, or put yours in {CA_VARIABLE}", describe(error))
    })
}

/// The error and its causes, without the address, which may hold a key.
pub fn describe(error: reqwest::Error) -> String {
    format!("{:#}", anyhow::Error::new(error.without_url()))
}

/// The wait that a `Retry-After` header asks for, in seconds or as a date.
pub fn retry_after(header: &str) -> Option<Duration> {
    if let Ok(seconds) = header.parse() {
        return Duration::try_from_secs_f64(seconds).ok();
    }
    let then = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header).ok()?;
    then.duration_since(jiff::Timestamp::now()).try_into().ok()
}

fn private_cas() -> Result<Vec<Certificate>, String> {
    let Some(pem) = env::var_os(CA_VARIABLE).filter(|pem| !pem.is_empty()) else { return Ok(Vec::new()) };
    let certificates = Certificate::from_pem_bundle(pem.as_encoded_bytes()).ok().filter(|found| !found.is_empty());
    certificates.ok_or(format!("{CA_VARIABLE} holds no certificate; set it to a PEM file's text, not to its path"))
}

//! A web page as text, from the public internet only.

pub(super) mod guard;

use std::{
    collections::HashMap,
    net::SocketAddr,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use futures::future::{BoxFuture, FutureExt};
use reqwest::{
    Client,
    dns::{Addrs, Name, Resolve, Resolving},
    header::{ACCEPT, CONTENT_TYPE, LOCATION},
};
use serde::Deserialize;
use serde_json::json;
use tokio::net::lookup_host;
use url::Url;

use self::guard::{Clearance, Guard};
use super::{
    BuiltIn, Call, Failure, Output, Tool,
    document::{self, Format},
    endpoint::Answer,
    image,
    parts::{self, Shelf},
};
use crate::http;

const MAX_REDIRECTS: usize = 10;
const MAX_URL_BYTES: usize = 8_000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(15);

pub const TOOL: BuiltIn = BuiltIn {
    name: "fetch_url",
    description: "Fetches a web page, or a document or image on the web. Long text comes in parts.",
    parameters: || {
        json!({
            "type": "object",
            "properties": {
                "url": {"type": "string", "description": "Starts with http:// or https://"},
                "part": parts::parameter(),
            },
            "required": ["url"],
        })
    },
    build: |setup| {
        let guard = Guard::new(&setup.entry.fetch.clone().unwrap_or_default())?;
        let checked = Arc::new(CheckedNames::default());
        let builder = http::builder(true)?
            .dns_resolver(checked.clone())
            .connect_timeout(CONNECT_TIMEOUT)
            // Each hop passes the guard first.
            .redirect(reqwest::redirect::Policy::none());
        Ok(Box::new(FetchUrl { guard, checked, client: http::build(builder)? }))
    },
};

struct FetchUrl {
    guard: Guard,
    checked: Arc<CheckedNames>,
    client: Client,
}

#[derive(Deserialize)]
struct Arguments {
    url: String,
    part: Option<usize>,
}

/// The addresses that passed the guard, by name. Connections use these, since a second look-up could give others.
/// Only a proxy or a name in `fetch.allow` is ever connected to without being here.
#[derive(Default)]
struct CheckedNames(Mutex<HashMap<String, Vec<SocketAddr>>>);

impl Resolve for CheckedNames {
    fn resolve(&self, name: Name) -> Resolving {
        let checked = self.0.lock().unwrap_or_else(PoisonError::into_inner).get(name.as_str()).cloned();
        Box::pin(async move {
            let addresses = match checked {
                Some(addresses) => addresses,
                None => lookup_host((name.as_str(), 0)).await?.collect(),
            };
            Ok(Box::new(addresses.into_iter()) as Addrs)
        })
    }
}

impl FetchUrl {
    async fn fetch(&self, call: Call<'_>) -> Result<Output, Failure> {
        let Arguments { url: asked, part } = call.parse()?;
        let shelf = call.context.state::<Shelf<Self>>();
        // A first part is always fetched anew; the later ones must come from the same copy.
        let page = match shelf.get(&asked).filter(|_| part.is_some_and(|part| part > 1)) {
            Some(page) => page,
            None => {
                let (url, answer) = self.follow(&asked).await?;
                let mut heading = format!("URL: {}\n", asked.trim());
                if Url::parse(&asked).is_ok_and(|asked| asked != url) {
                    heading += &format!("Redirected to: {url}\n");
                }
                let content_type = answer.header(CONTENT_TYPE).unwrap_or_default().to_owned();
                if image::has_type(&content_type) {
                    return Ok(Output::with_images(heading + "\n[image]", vec![image::from_bytes(&answer.body)?]));
                }
                let format = Format::of_download(&content_type, url.path());
                shelf.put(
                    &asked,
                    heading + "\n",
                    document::text(format, answer.body.into(), &content_type, call.limits).await?,
                )
            }
        };
        Ok(page.part(part, call.limits.output_bytes)?.into())
    }

    async fn follow(&self, asked: &str) -> Result<(Url, Answer), Failure> {
        let mut next = Url::parse(asked);
        for _ in 0..=MAX_REDIRECTS {
            let url = next.map_err(|error| format!("not a URL ({error}); it must start with http:// or https://"))?;
            if url.as_str().len() > MAX_URL_BYTES {
                return Err(format!("the URL is over {MAX_URL_BYTES} bytes").into());
            }
            self.admit(&url).await?;
            let sent = self.client.get(url.clone()).header(ACCEPT, "text/html, */*;q=0.8").send().await;
            let response = sent.map_err(lost)?;
            let status = response.status();
            match response.headers().get(LOCATION).filter(|_| status.is_redirection()) {
                Some(location) => next = url.join(&String::from_utf8_lossy(location.as_bytes())),
                None if status.is_success() => return Ok((url, Answer::read(response, lost).await?)),
                None => return Err(Failure::Declined(format!("the page answered HTTP {status}"))),
            }
        }
        Err(format!("the page redirects more than {MAX_REDIRECTS} times").into())
    }

    /// Resolves a name here even if a proxy will resolve it again, so that the guard holds behind one too.
    async fn admit(&self, url: &Url) -> Result<(), Failure> {
        let Clearance::Resolve(name) = self.guard.check_url(url)? else { return Ok(()) };
        let found = lookup_host((name, url.port_or_known_default().unwrap_or_default())).await;
        let found = found.map_err(|error| Failure::Doubtful(format!("cannot find the host: {error}")));
        let mut addresses: Vec<_> = found?.collect();
        for address in &mut addresses {
            self.guard.check_address(*address)?;
            // Zero stands for the port of whichever URL is fetched.
            address.set_port(0);
        }
        self.checked.0.lock().unwrap_or_else(PoisonError::into_inner).insert(name.to_owned(), addresses);
        Ok(())
    }
}

/// One page that is down is the team's to work around, but a proxy that is down or wants a password fails every page.
fn lost(error: reqwest::Error) -> Failure {
    match http::describe(error) {
        cause if cause.contains("proxy authentication required") => {
            Failure::Unavailable(format!("{cause}; check HTTPS_PROXY"))
        }
        cause if cause.contains("tunnel error: failed to create underlying connection") => {
            Failure::Busy { cause: format!("its proxy did not answer ({cause}); check HTTPS_PROXY"), wait: None }
        }
        cause => Failure::Doubtful(format!("the page did not answer: {cause}")),
    }
}

impl Tool for FetchUrl {
    fn call<'a>(&'a self, call: Call<'a>) -> BoxFuture<'a, Result<Output, Failure>> {
        self.fetch(call).boxed()
    }

    fn remedy(&self) -> Option<&'static str> {
        Some("check the route out, DNS and HTTPS_PROXY")
    }
}

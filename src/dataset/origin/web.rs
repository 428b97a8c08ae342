//! Fetches a dataset's file and those beside it. It blocks, so it must not run on the runtime's own threads.

use std::{io, time::Duration};

use backon::{ExponentialBuilder, Retryable};
use futures::TryStreamExt;
use reqwest::{Client, Response, StatusCode, header::LOCATION, redirect::Policy};
use tokio::runtime::Handle;
use tokio_util::io::{StreamReader, SyncIoBridge};
use url::{Position, Url};

use super::Content;
use crate::http::{self, describe};

const MAX_REDIRECTS: usize = 10;
/// How long a server may send nothing.
const PATIENCE: Duration = Duration::from_secs(30);

pub struct Site {
    client: Client,
    url: Url,
    token: Option<String>,
}

struct Failure {
    problem: String,
    may_pass: bool,
}

impl Site {
    pub fn new(url: Url, token: Option<String>) -> Result<Self, String> {
        let build = |https| {
            http::build(http::builder(https)?.connect_timeout(PATIENCE).read_timeout(PATIENCE).redirect(Policy::none()))
        };
        // Plain HTTP may redirect to HTTPS, but must also work on a machine that has no certificates.
        let client = build(true).or_else(|problem| if url.scheme() == "http" { build(false) } else { Err(problem) })?;
        // A Secret made from a file usually ends in a newline.
        Ok(Self { client, url, token: token.map(|token| token.trim().into()) })
    }

    /// The dataset's file, or the one of this name beside it. `None` if the server has no such file.
    pub fn open(&self, beside: Option<&str>) -> Result<Option<Content>, String> {
        let mut url = self.url.clone();
        if let (Some(name), Ok(mut path)) = (beside, url.path_segments_mut()) {
            path.pop().extend(name.split('/'));
        }
        let patience = ExponentialBuilder::default().with_min_delay(Duration::from_millis(250));
        let fetch = (|| self.get(url.clone())).retry(patience).when(|failure| failure.may_pass);
        let response = Handle::current().block_on(fetch).map_err(|failure| failure.problem)?;
        Ok(response.map(|response| {
            let body = Box::pin(response.bytes_stream().map_err(|error| io::Error::other(describe(error))));
            Box::new(SyncIoBridge::new(StreamReader::new(body))) as Content
        }))
    }

    /// Follows redirects itself, to decide at each one whether the token may go along.
    async fn get(&self, mut url: Url) -> Result<Option<Response>, Failure> {
        let lasting = |problem| Failure { problem, may_pass: false };
        for _ in 0..=MAX_REDIRECTS {
            let mut request = self.client.get(url.clone());
            if let Some(token) = self.token.as_ref().filter(|_| url.origin() == self.url.origin()) {
                request = request.bearer_auth(token);
            }
            let response = request.send().await.map_err(|error| Failure {
                may_pass: !error.is_builder() && !error.is_timeout(),
                problem: format!("cannot fetch it: {}; check dataset.url and its token", describe(error)),
            })?;
            let next = response.headers().get(LOCATION).and_then(|next| url.join(next.to_str().ok()?).ok());
            match (response.status(), next) {
                (StatusCode::OK, _) => return Ok(Some(response)),
                (StatusCode::NOT_FOUND | StatusCode::GONE, _) => return Ok(None),
                (status, Some(next)) if status.is_redirection() => url = next,
                (status @ (StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN), _) => {
                    let host = url.host_str().unwrap_or_default();
                    return Err(lasting(format!(
                        "{host} answered {status}; set dataset.tokenSecretRef to a token that may read it"
                    )));
                }
                (status, _) => {
                    let may_pass = status.is_server_error() || status == StatusCode::TOO_MANY_REQUESTS;
                    return Err(Failure {
                        problem: format!("the server answered {status}; check dataset.url"),
                        may_pass,
                    });
                }
            }
        }
        Err(lasting(format!("it redirects more than {MAX_REDIRECTS} times; set dataset.url to the file itself")))
    }
}

/// Without the login and the query, which may be secret.
pub fn shown(url: &Url) -> String {
    format!("{}://{}", url.scheme(), &url[Position::BeforeHost..Position::AfterPath])
}

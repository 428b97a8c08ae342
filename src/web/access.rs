//! Who may read, and what a browser may do with what it is sent.

use std::{
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use anyhow::{Result, ensure};
use axum::{
    extract::{Request, State},
    http::{HeaderName, HeaderValue, StatusCode, header, uri::Authority},
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};
use sha2::{Digest, Sha256};
use url::form_urlencoded;

use super::links::url;

const SHORTEST_TOKEN: usize = 16;

const HEADERS: [(&str, &str); 5] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
         form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    ),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "no-referrer"),
    ("cross-origin-resource-policy", "same-origin"),
    ("cache-control", "private, no-cache"),
];

pub struct Access {
    address: SocketAddr,
    /// Without one, only requests that name this machine are served.
    token: Option<String>,
}

impl Access {
    /// Makes up a token if none is given and other machines can reach the address.
    pub fn new(address: SocketAddr, mut token: Option<String>) -> Result<Self> {
        if token.is_none() && !address.ip().is_loopback() {
            let mut random = [0; 24];
            getrandom::fill(&mut random)?;
            token = Some(hex::encode(random));
        }
        let is_plain = |token: &String| token.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        ensure!(
            token.iter().all(|token| token.len() >= SHORTEST_TOKEN && is_plain(token)),
            "the token must have at least {SHORTEST_TOKEN} letters, digits, - or _; `openssl rand -hex 24` makes one"
        );
        Ok(Self { address, token })
    }

    /// The address that lets a browser in.
    pub fn entrance(&self) -> String {
        let query = self.token.as_ref().map(|token| format!("?token={token}")).unwrap_or_default();
        match self.address {
            any if any.ip().is_unspecified() => format!("http://localhost:{}/{query}", any.port()),
            address => format!("http://{address}/{query}"),
        }
    }

    /// The answer to a request that is not to reach a page.
    fn intercept(&self, request: &Request) -> Option<Response> {
        let values = |name| request.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok());
        let query: Vec<_> = form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes()).collect();
        if query.iter().any(|(_, value)| value.contains('\0')) {
            return Some((StatusCode::BAD_REQUEST, "The address holds a NUL, which no name can.\n").into_response());
        }
        let Some(token) = &self.token else {
            // A site can point its own name at 127.0.0.1, and then its scripts could read these pages.
            let refusal = "The viewer answers only to localhost. To use another name, set EVALYARD_UI_TOKEN.\n";
            let is_local = values(header::HOST).next().is_some_and(names_this_machine);
            return (!is_local).then(|| (StatusCode::FORBIDDEN, refusal).into_response());
        };
        // Hashed first, so that the time taken says nothing about the token.
        let is_token = |offered: &str| Sha256::digest(offered) == Sha256::digest(token);
        // A host's ports share their cookies.
        let cookie = format!("evalyard-{}=", self.address.port());

        if query.iter().any(|(name, value)| name == "token" && is_token(value)) {
            let rest = query.iter().filter(|(name, _)| name != "token").map(|(name, value)| (&**name, &**value));
            let path = format!("/{}", request.uri().path().trim_start_matches(['/', '\\']));
            let keep = [(header::SET_COOKIE, format!("{cookie}{token}; Path=/; HttpOnly; SameSite=Lax"))];
            return Some((keep, Redirect::to(&url(&path, &rest.collect::<Vec<_>>()))).into_response());
        }
        let cookies = values(header::COOKIE).flat_map(|all| all.split(';'));
        let bearers = values(header::AUTHORIZATION).filter_map(|value| value.strip_prefix("Bearer "));
        let is_admitted = cookies.filter_map(|one| one.trim().strip_prefix(&cookie)).chain(bearers).any(is_token);
        let refusal = "The viewer needs its token. Open the address that `evalyard ui` printed.\n";
        let challenge = [(header::WWW_AUTHENTICATE, "Bearer")];
        (!is_admitted).then(|| (StatusCode::UNAUTHORIZED, challenge, refusal).into_response())
    }
}

/// On any port, since a tunnel may change that.
fn names_this_machine(host: &str) -> bool {
    host.parse::<Authority>().is_ok_and(|authority| {
        let name = authority.host().trim_matches(['[', ']']);
        name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

pub async fn guard(State(access): State<Arc<Access>>, request: Request, next: Next) -> Response {
    let mut response = match access.intercept(&request) {
        Some(response) => response,
        None => next.run(request).await,
    };
    let headers = HEADERS.map(|(name, value)| (HeaderName::from_static(name), HeaderValue::from_static(value)));
    response.headers_mut().extend(headers);
    response
}

//! Where a model's requests go, and which models share an endpoint.

use std::collections::BTreeMap;

use url::Url;

use crate::api::{Limits, Model, Protocol};

/// An address under the model's `baseUrl`. The messages do not repeat it, since a wrong one may hold a password.
pub fn under_base(model: &Model, path: &str) -> Result<Url, String> {
    const MALFORMED: &str = "baseUrl must be an http:// or https:// address, such as http://vllm.models:8000/v1";
    let mut url =
        Url::parse(model.url()).ok().filter(|url| matches!(url.scheme(), "http" | "https")).ok_or(MALFORMED)?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err("baseUrl holds a user or password, which would be stored; put the key in apiKeySecretRef".into());
    }
    let base = url.path().trim_end_matches('/');
    if base.ends_with(&format!("/{path}")) {
        return Err(format!("baseUrl ends in /{path}, which Evalyard adds; remove that part"));
    }
    // Anthropic's SDKs, and so the servers that copy it, state the address without its version.
    let version = if model.protocol == Protocol::Anthropic && !base.ends_with("/v1") { "/v1" } else { "" };
    url.set_path(&format!("{base}{version}/{path}"));
    Ok(url)
}

pub fn of_calls(model: &Model) -> Result<Url, String> {
    match model.protocol {
        Protocol::OpenAI => under_base(model, "chat/completions"),
        Protocol::Anthropic => under_base(model, "messages"),
    }
}

/// The same for every spelling of one `baseUrl`. It leaves out the query, which may hold a key.
pub fn endpoint_name(model: &Model) -> Result<String, String> {
    Ok(under_base(model, "")?[..url::Position::AfterPath].to_owned())
}

/// For each endpoint that has limits, the strictest that any of `models` sets.
pub fn limits_by_endpoint(models: impl Iterator<Item = Model>) -> BTreeMap<String, Limits> {
    let mut found = BTreeMap::<String, Limits>::new();
    for model in models {
        if let (Some(limits), Ok(name)) = (model.limits, endpoint_name(&model)) {
            found.entry(name).and_modify(|known| *known = known.and(limits)).or_insert(limits);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn spellings_of_one_address_share_the_strictest_limits() {
        let models = json!([
            {"name": "a", "baseUrl": "http://LLM:80/v1/", "limits": {"requestsPerMinute": 9, "concurrency": 2}},
            {"name": "b", "baseUrl": "http://llm/v1?key=k", "limits": {"requestsPerMinute": 5}},
            {"name": "c", "baseUrl": "http://llm", "protocol": "Anthropic", "limits": {"tokensPerMinute": 7}},
            {"name": "d", "baseUrl": "http://other/v1"},
        ]);
        let found = limits_by_endpoint(serde_json::from_value::<Vec<Model>>(models).unwrap().into_iter());
        let strictest = json!({"requestsPerMinute": 5, "tokensPerMinute": 7, "concurrency": 2});
        assert_eq!(json!(found), json!({"http://llm/v1/": strictest}));
    }
}

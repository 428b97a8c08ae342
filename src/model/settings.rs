//! Refuses settings with which no request could succeed.

use super::address;
use crate::api::{Model, Protocol};

/// Fields that `extraBody` may not set, each with the reason.
const RESERVED: [(&str, &str); 8] = [
    ("model", "set the model's name instead"),
    ("messages", "Evalyard writes them; set an agent's prompt instead"),
    ("system", "set an agent's prompt instead"),
    ("tools", "list them under an agent's tools instead"),
    ("temperature", "set it beside the model's name, so that it is recorded"),
    ("seed", "set it beside the model's name, so that attempts differ"),
    ("stream", "Evalyard reads whole replies; remove it"),
    ("n", "only one reply is read; set the batch's attempts instead"),
];

/// The message starts with the field's name.
pub fn check(model: &Model) -> Result<(), String> {
    address::of_calls(model)?;
    let amounts = [
        ("temperature", model.temperature),
        ("price.inputPerMillion", model.price.map(|price| price.input_per_million)),
        ("price.outputPerMillion", model.price.map(|price| price.output_per_million)),
        ("price.cacheReadPerMillion", model.price.and_then(|price| price.cache_read_per_million)),
        ("price.cacheWritePerMillion", model.price.and_then(|price| price.cache_write_per_million)),
    ];
    if let Some((field, _)) = amounts.iter().find(|(_, amount)| amount.is_some_and(|it| !(0.0..f64::MAX).contains(&it)))
    {
        return Err(format!("{field} must be a number that is 0 or more"));
    }
    if model.name.trim().is_empty() {
        return Err("name is empty; give the name that the server knows the model by".into());
    }
    if model.max_tokens == Some(0) {
        return Err("maxTokens is 0, which allows no reply; raise or remove it".into());
    }
    check_extra_body(model)
}

fn check_extra_body(model: &Model) -> Result<(), String> {
    let limit = match model.protocol {
        Protocol::OpenAI => model.max_tokens.map(|_| "maxTokens is set too; remove one"),
        Protocol::Anthropic => Some("set maxTokens instead"),
    };
    let limits = ["max_tokens", "max_completion_tokens"].into_iter().filter_map(|field| Some((field, limit?)));
    let is_set = |field: &str| model.extra_body.as_ref().is_some_and(|extra| extra.contains_key(field));
    match RESERVED.into_iter().chain(limits).find(|(field, _)| is_set(field)) {
        Some((field, advice)) => Err(format!("extraBody.{field} cannot be set: {advice}")),
        None => Ok(()),
    }
}

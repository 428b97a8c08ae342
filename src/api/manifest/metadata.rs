//! Kubernetes' rules for names and labels, which no schema states.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

/// What the API server would refuse in `metadata`.
pub fn problems(metadata: &ObjectMeta) -> Vec<String> {
    let mut found = Vec::new();
    let mut require = |valid: bool, path: &str, text: &str, allowed: &str| {
        if !valid {
            found
                .push(format!("metadata.{path}: {text:?} must be up to {allowed}, with a letter or digit at each end"));
        }
    };
    if let Some(name) = &metadata.name {
        require(is_subdomain(name), "name", name, "253 lower-case letters, digits, '-' and '.'");
    }
    if let Some(name) = metadata.namespace.as_ref().filter(|name| !name.is_empty()) {
        require(name.len() <= 63 && is_dns_label(name), "namespace", name, "63 lower-case letters, digits and '-'");
    }
    let word = "63 letters, digits, '-', '_' and '.'";
    for (path, entries) in [("labels", &metadata.labels), ("annotations", &metadata.annotations)] {
        for key in entries.iter().flat_map(|entries| entries.keys()) {
            let valid =
                key.split_once('/').map_or(is_word(key), |(prefix, name)| is_subdomain(prefix) && is_word(name));
            require(valid, path, key, &format!("{word}, after an optional prefix such as example.com/"));
        }
    }
    for value in metadata.labels.iter().flat_map(|labels| labels.values()) {
        require(value.is_empty() || is_word(value), "labels", value, word);
    }
    if metadata.name.is_none() {
        found.push("metadata.name: required; add it".into());
    }
    found
}

fn is_subdomain(text: &str) -> bool {
    text.len() <= 253 && text.split('.').all(is_dns_label)
}

fn is_dns_label(text: &str) -> bool {
    is_alphanumeric_around(text, &['-']) && !text.contains(char::is_uppercase)
}

fn is_word(text: &str) -> bool {
    text.len() <= 63 && is_alphanumeric_around(text, &['-', '_', '.'])
}

fn is_alphanumeric_around(text: &str, inner: &[char]) -> bool {
    !text.is_empty()
        && text.trim_matches(inner) == text
        && text.chars().all(|c| c.is_ascii_alphanumeric() || inner.contains(&c))
}

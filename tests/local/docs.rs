//! What the manual shows works.

use evalyard::api::Manifests;
use serde_json::json;

use crate::harness::{Project, batch, script};

/// The fenced blocks of a language in the README and docs/, each with the name of its page.
fn blocks(language: &str) -> Vec<(String, String)> {
    let pages = std::fs::read_dir("docs").unwrap().map(|entry| entry.unwrap().path());
    let mut found = Vec::new();
    for page in pages.chain(["README.md".into()]).filter(|page| page.extension().is_some_and(|end| end == "md")) {
        for rest in std::fs::read_to_string(&page).unwrap().split(&format!("```{language}\n")).skip(1) {
            found.push((page.display().to_string(), rest.split("```").next().unwrap().to_owned()));
        }
    }
    assert!(!found.is_empty());
    found
}

#[test]
fn every_whole_manifest_is_valid() {
    for (page, text) in blocks("yaml").iter().filter(|(_, text)| text.contains("apiVersion: evalyard.dev")) {
        Manifests::parse(page, text).unwrap();
    }
}

#[tokio::test]
async fn every_example_query_finds_rows() {
    let project = Project::new().await;
    project.run(&[project.team(script(json!({"accuracy": 0.5}))), batch("sums", 10, json!({}))]).await.ok();
    for (_, query) in blocks("sql").iter().filter(|(page, _)| page.ends_with("database.md")) {
        assert_ne!(project.sql(query.trim().trim_end_matches(';')).await, json!([]), "{query}");
    }
}

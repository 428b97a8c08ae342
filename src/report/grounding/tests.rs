use serde_json::{Value, json};

use super::*;
use crate::store::ToolExchange;

const HITS: &str =
    "[Oslo]\nOslo is the capital of Norway.\n\nIt’s on a fjord.\n\n[1984]\nA novel. See https://a.example/x";

fn checked(reply: &str, tool: &str, arguments: Value, result: &str) -> RunGrounding {
    check(&Evidence {
        run_id: 1,
        task_id: "t".into(),
        attempt: 1,
        replies: vec![reply.into()],
        tool_results: vec![ToolExchange {
            tool: tool.into(),
            arguments: Some(arguments.to_string()),
            result: result.into(),
        }],
        supporting_facts: json!([["Oslo", 0], ["Oslo", 1], ["1984", 0], ["Bergen", 0]]),
    })
}

fn counts(run: &RunGrounding) -> [u32; 4] {
    [run.cited, run.cited_and_retrieved, run.quotes, run.quotes_found]
}

#[test]
fn a_citation_holds_if_its_source_was_retrieved_and_says_what_is_quoted() {
    for (reply, expected) in [
        ("It is Oslo.", [0, 0, 0, 0]),
        ("See [oslo], [Oslo][1984] and [Bergen].", [3, 2, 0, 0]),
        (r#""The capital  of Norway." [Oslo] and [Oslo]: “it's on a fjord”"#, [1, 1, 2, 2]),
        (r#""Oslo is … Norway" [Oslo], "Norway ... Oslo" [Oslo]"#, [1, 1, 2, 1]),
        (r#""A novel" [Oslo]"#, [1, 1, 1, 0]),
        ("`[Bergen]`, rows[n], [1, 2] and\n```\n[Bergen]\n```", [0, 0, 0, 0]),
        ("From https://a.example/x.", [1, 0, 0, 0]),
    ] {
        assert_eq!(counts(&checked(reply, "search_documents", json!({}), HITS)), expected, "{reply}");
    }
}

#[test]
fn citing_nothing_scores_nothing_and_supporting_facts_are_recalled() {
    let silent = checked("Oslo", "search_documents", json!({}), HITS);
    assert_eq!((silent.score, silent.facts_retrieved, silent.facts_cited), (0.0, Some(0.75), Some(0.0)));
    let citing = checked("[Oslo] [Bergen]", "search_documents", json!({}), HITS);
    assert_eq!((citing.score, citing.facts_cited), (0.5, Some(0.5)));
}

#[test]
fn a_page_is_retrieved_and_its_links_are_not() {
    let page = "URL: https://a.example/A_(b)\nRedirected to: https://c.example/\n\nSnow falls. https://d.example";
    let reply = r#""snow falls" ([page](https://a.example/A_(b)#top)), https://c.example and https://d.example"#;
    assert_eq!(counts(&checked(reply, "fetch_url", json!({"url": "https://a.example/A_(b)"}), page)), [3, 2, 1, 1]);

    let hits = "A\nhttps://a.example/\nSnow.\n\nB\nhttps://b.example/\nRain.";
    let reply = r#""Snow" https://a.example, "Snow" [https://b.example]"#;
    assert_eq!(counts(&checked(reply, "web_search", json!({}), hits)), [2, 2, 2, 1]);
}

#[test]
fn what_a_model_printed_itself_is_no_source() {
    assert_eq!(counts(&checked("[Oslo]", "python", json!({}), HITS)), [1, 0, 0, 0]);
}

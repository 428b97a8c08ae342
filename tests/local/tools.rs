//! Tools in whole runs. The files in `tools/documents` were written by openpyxl, python-docx, python-pptx and
//! ReportLab, and stripped of their themes. `endless.pdf` has a form that draws itself.

mod gone;
mod mcp;

use std::sync::{Arc, Mutex};

use axum::{Router, extract::Path, http::Uri, response::Html, routing::get};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::harness::{Project, Ran, batch, merged, script};

const DOCUMENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/local/tools/documents");

/// The part of a team's spec that makes the scripted model call these in turn.
fn calling(calls: &[(&str, Value)]) -> Value {
    let calls: Vec<_> = calls.iter().map(|(name, arguments)| json!({"name": name, "arguments": arguments})).collect();
    script(json!({"calls": calls}))
}

/// What each call gave, in the order of the traces.
async fn outcomes(project: &Project) -> Vec<String> {
    let query = "SELECT coalesce(tool_result, 'Error: ' || tool_error) FROM events \
                 WHERE message_type IN ('tool_result', 'tool_error') ORDER BY run_id, try, seq";
    project.sql(query).await.as_array().unwrap().iter().map(|row| row[0].as_str().unwrap().to_owned()).collect()
}

/// Gives the host and port.
async fn serve(routes: Router) -> (String, AbortOnDropHandle<std::io::Result<()>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (address, AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future())))
}

fn fetching(project: &Project, allow: &str, urls: &[String]) -> Value {
    let calls: Vec<_> = urls.iter().map(|url| ("fetch_url", json!({"url": url}))).collect();
    let tools = json!([{"name": "fetch_url", "fetch": {"allow": [allow]}}]);
    project.team(merged(calling(&calls), json!({"agents": [{"name": "a", "tools": ["fetch_url"]}], "tools": tools})))
}

#[tokio::test]
async fn office_files_keep_their_order_tables_dates_and_notes() {
    let project = Project::new().await;
    for (name, text) in [
        (
            "minutes.docx",
            "Minutes\nTom & Jerry\tmet <here>.\n| who |  | age |\n| Zoë | x | 7 |\nThe end.\n\n## footer\nDraft",
        ),
        ("talk.pptx", "## Slide 1\nMade second\nOne\nTwo\n\n### Notes\nSay hello.\n\n## Slide 2\nMade first\nOne\nTwo"),
        (
            "sales.xlsx",
            "## Sheet: Sales\nrow,B,C,D\n2,item,price,sold\n3,\"Tea, green\",0.3,2024-02-29\n\
             4,Café,12,2024-03-01 09:30:00\n5,total,=SUM(C3:C4),07:05:00\n\n## Sheet: Notes (hidden)\nrow,AA\n900,far",
        ),
    ] {
        assert_eq!(project.evalyard(&["read-file", &format!("{DOCUMENTS}/{name}")]).await.ok().trim_end(), text);
        let whole = std::fs::read(format!("{DOCUMENTS}/{name}")).unwrap();
        project.write(name, &whole[..whole.len() / 2]);
        project.evalyard(&["read-file", name]).await.assert_fails_saying(&["cannot be read as"]);
    }
}

#[tokio::test]
async fn a_document_that_kills_its_parser_is_one_tool_error() {
    let project = Project::new().await;
    let page = "<script>hidden()</script><h1>Pets</h1><p>See <a href='/rex'>our <b>dog</b></a> &amp; more.</p>\
                <table><tr><th>Name<th>Age<th>Kind<tr><td>Rex<td><td>dog</table>";
    let file = async |Path(name): Path<String>| std::fs::read(format!("{DOCUMENTS}/{name}")).unwrap();
    let (site, _server) = serve(Router::new().route("/", get(Html(page))).route("/{name}", get(file))).await;
    let urls = ["endless.pdf", "report.pdf", ""].map(|path| format!("http://{site}/{path}"));
    let ran = project.run(&[fetching(&project, &site, &urls), batch("web", 1, json!({}))]).await;
    assert_eq!([&ran.status()["completed"], &ran.status()["toolErrors"]], [1, 1]);
    assert_eq!(
        outcomes(&project).await,
        [
            "Error: it is damaged or too complex, and broke the parser".into(),
            format!("URL: {}\n\n## Page 1\nRevenue rose by 12%.\n\n## Page 2\nCosts fell.\n\n", urls[1]),
            format!("URL: {}\n\n# Pets\n\nSee our dog </rex> & more.\n\nName | Age | Kind\nRex |  | dog\n", urls[2]),
        ]
    );
}

#[tokio::test]
async fn the_guard_holds_behind_a_proxy() {
    let project = Project::new().await;
    let asked = Arc::new(Mutex::new(Vec::new()));
    let log = asked.clone();
    let (proxy, _server) =
        serve(Router::new().fallback(async move |uri: Uri| log.lock().unwrap().push(uri.to_string()))).await;
    let port = proxy.rsplit(':').next().unwrap();
    let urls = ["wiki.localhost", "localhost", "[::ffff:127.0.0.1]"].map(|host| format!("http://{host}:{port}/"));
    project.declare(&[fetching(&project, "wiki.localhost", &urls), batch("web", 1, json!({}))]);
    let mut command = project.command(&["run", "-f", "eval.json"]);
    Ran::of(command.env("HTTP_PROXY", format!("http://{proxy}")).env("NO_PROXY", "127.0.0.1")).await.ok();
    assert_eq!(*asked.lock().unwrap(), urls[..1]);
    assert!(outcomes(&project).await[1..].iter().all(|outcome| outcome.starts_with("Error: refused")));
}

#[tokio::test]
async fn a_search_key_that_is_refused_blocks_the_batch_until_it_is_mended() {
    let project = Project::new().await;
    let search = async |headers: axum::http::HeaderMap| match headers["authorization"].to_str().unwrap() {
        "Bearer right-key" => Ok(json!({"results": []}).to_string()),
        other => Err((axum::http::StatusCode::UNAUTHORIZED, format!("{other} is wrong"))),
    };
    let (site, _server) = serve(Router::new().fallback(search)).await;
    let endpoint = json!({"url": format!("http://{site}"), "apiKeySecretRef": {"name": "search", "key": "SEARCH_KEY"}});
    let tools = json!([{"name": "web_search", "search": {"provider": "Tavily", "endpoint": endpoint}}]);
    let team = json!({"agents": [{"name": "a", "tools": ["web_search"]}], "tools": tools});
    project.declare(&[
        project.team(merged(calling(&[("web_search", json!({"query": "q"}))]), team)),
        batch("web", 2, json!({})),
    ]);
    let run =
        async |key| Ran::of(project.command(&["run", "-f", "eval.json", "-o", "json"]).env("SEARCH_KEY", key)).await;

    project.evalyard(&["run", "-f", "eval.json"]).await.assert_fails_saying(&["ToolUnavailable", "SEARCH_KEY"]);
    run("wrong-key").await.assert_fails_saying(&["ToolUnavailable", "Bearer [secret] is wrong"]);
    let mended = run("right-key").await.status();
    assert_eq!([&mended["completed"], &mended["crashed"], &mended["toolErrors"]], [2, 0, 0]);
}

#[tokio::test]
async fn an_attachment_goes_from_the_dataset_through_its_parser_to_the_model() {
    let project = Project::new().await;
    project.write("report.pdf", std::fs::read(format!("{DOCUMENTS}/report.pdf")).unwrap());
    project.write(
        "tasks.jsonl",
        json!({"question": "What fell?", "answer": "costs", "file_name": "report.pdf"}).to_string(),
    );
    let team = merged(calling(&[("read_file", json!({}))]), json!({"agents": [{"name": "a", "tools": ["read_file"]}]}));
    let files = batch("files", 0, json!({"dataset": {"tasks": null, "path": "tasks.jsonl"}}));
    project.run(&[project.team(team), files]).await.ok();
    assert_eq!(outcomes(&project).await, ["## Page 1\nRevenue rose by 12%.\n\n## Page 2\nCosts fell.\n\n"]);
}

#[tokio::test]
async fn a_proxy_that_is_down_blocks_at_the_first_page() {
    let project = Project::new().await;
    // It holds the port and does not listen.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let proxy = closed.local_addr().unwrap();
    let urls = [format!("https://wiki.localhost:{}/", proxy.port())];
    project.declare(&[fetching(&project, "wiki.localhost", &urls), batch("web", 1, json!({}))]);
    let mut command = project.command(&["run", "-f", "eval.json"]);
    let ran = Ran::of(command.env("HTTPS_PROXY", format!("http://{proxy}")).env("NO_PROXY", "127.0.0.1")).await;
    ran.assert_fails_saying(&["ToolUnavailable", "its proxy did not answer"]);
}

#[tokio::test]
async fn a_result_of_fifty_megabytes_is_cut_flagged_and_hashed_whole() {
    let project = Project::new().await;
    let whole = "x".repeat(50_000_000);
    let hash = hex::encode(Sha256::digest(&whole));
    let (site, _server) = serve(Router::new().fallback(whole)).await;
    let print = "print('x' * 50_000_000, end='')";
    let tools = json!([
        {"name": "served", "description": "d", "http": {"endpoint": {"url": format!("http://{site}")}}},
        {"name": "printed", "description": "d", "program": {"command": ["python3", "-c", print]}},
    ]);
    let calls = calling(&[("served", json!({})), ("printed", json!({})), ("python", json!({"code": print}))]);
    let team = json!({"agents": [{"name": "a", "tools": ["served", "printed", "python"]}], "tools": tools});
    project.run(&[project.team(merged(calls, team)), batch("large", 1, json!({}))]).await.ok();
    let query = "SELECT length(tool_result) < 70000, content_truncated, tool_result_hash FROM events \
                 WHERE message_type = 'tool_result'";
    assert_eq!(project.sql(query).await, json!(vec![json!([true, true, hash]); 3]));
}

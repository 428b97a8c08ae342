//! `evalyard ui` and `report -o html`, in a browser and over HTTP.

mod browser;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::json;
use tokio::process::Child;

use self::browser::{Browser, ENTER, announced, client};
use crate::harness::{Project, batch, resource, script};

const MARKUP: &str = "</div><script>document.title = 'ran'</script><img src=/planted><b id=planted>bold</b>";
const PIXEL: &str = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

struct Ui {
    /// As it was printed.
    entrance: String,
    origin: String,
    _process: Child,
}

impl Ui {
    async fn on(project: &Project, address: &str) -> Self {
        project.store().await;
        let mut process = project.command(&["ui", "--listen", address]).spawn().unwrap();
        let entrance = announced(&mut process, "The viewer is at ").await;
        let origin = format!("http://127.0.0.1:{}", url::Url::parse(&entrance).unwrap().port().unwrap());
        Self { entrance, origin, _process: process }
    }

    async fn of(project: &Project) -> Self {
        Self::on(project, "127.0.0.1:0").await
    }

    fn at(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    async fn get(&self, path: &str) -> reqwest::Response {
        client().get(self.at(path)).send().await.unwrap()
    }

    async fn page(&self, path: &str) -> String {
        let response = self.get(path).await;
        let (status, page) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{path}: {page}");
        page
    }

    /// What `pattern` captures on this page and on each that follows.
    async fn gather(&self, path: &str, pattern: &str) -> Vec<String> {
        let [pattern, next] = [pattern, r#"href="([^"]*)" rel="next""#].map(|it| regex::Regex::new(it).unwrap());
        let (mut path, mut found) = (Some(path.to_owned()), Vec::new());
        while let Some(current) = path {
            let page = self.page(&current).await;
            found.extend(pattern.captures_iter(&page).map(|each| each[1].to_owned()));
            path = next.captures(&page).map(|link| link[1].replace("&amp;", "&"));
        }
        found
    }
}

#[tokio::test]
async fn a_reader_walks_from_the_catalogue_to_a_failed_run_to_a_comparison() {
    let project = Project::new().await;
    project.run(&[project.team(json!({})), batch("sums", 8, json!({}))]).await.ok();
    let mut worse = project.team(script(json!({"accuracy": 0})));
    worse["spec"]["agents"][0]["prompt"] = "Guess.".into();
    project.run(&[worse, batch("sums", 8, json!({}))]).await.ok();
    let (ui, browser) = tokio::join!(Ui::of(&project), Browser::start());

    browser.open(&ui.entrance).await;
    browser.sees("tbody tr:first-child", "HARD-FAILx1").await;
    browser.sees("tbody tr:last-child .rate", "1.0008 of 8").await;
    browser.press(&format!("j{ENTER}")).await;
    browser.sees("h1", "sums-2").await;
    assert_eq!(browser.count(".mosaic .wrong").await, 8);

    for (key, task) in [("n", "t1 wrong"), ("n", "t2 wrong"), ("p", "t1 wrong")] {
        browser.press(key).await;
        browser.sees("h1", task).await;
    }
    browser.sees(".outcome", "Answer0Gold1001").await;
    browser.sees(".tool:not([open])", "→ 1001").await;
    browser.press("e").await;
    browser.sees(".tool[open]", "1 + 1000").await;
    browser.press("p").await;
    browser.sees("h2", "No failure comes before").await;

    browser.press("u").await;
    browser.sees("h1", "sums-2").await;
    browser.click("main a[href^='/compare']").await;
    let said = project.evalyard(&["compare", "sums", "sums-2", "-ojson"]).await.json();
    browser.sees(".finding.wrong", said["candidates"][0]["conclusion"].as_str().unwrap()).await;
    browser.sees(".diff .passed", "+Guess.").await;
    browser.click("#broken a").await;
    browser.sees(".shared", "The traces part at event 4").await;
    browser.sees(".sides section:first-child", "FINAL ANSWER: 1001").await;
    browser.sees(".sides section:last-child", "FINAL ANSWER: 0").await;

    browser.click("a[href='/history']").await;
    browser.sees(".point.HARD-FAIL", "pass@1 0.000; 8 runs: 8 completed").await;
    assert_eq!(browser.complaints().await, json!([]));
}

#[tokio::test]
async fn the_grid_fills_in_while_the_page_stays_open() {
    let project = Project::new().await;
    let resources = |suspend| [project.team(json!({})), batch("sums", 3, json!({"attempts": 2, "suspend": suspend}))];
    project.run(&resources(true)).await;
    let (ui, browser) = tokio::join!(Ui::of(&project), Browser::start());
    browser.open(&ui.at("/batch?id=sums")).await;
    assert_eq!(browser.count(".mosaic .pending").await, 6);
    browser.press("/half a wor").await;

    project.run(&resources(false)).await.ok();
    browser.sees("h1", "PASSx1").await;
    assert_eq!(browser.count(".mosaic .passed").await, 6);
    assert_eq!(browser.evaluate("document.activeElement.value").await, "half a wor");
}

#[tokio::test]
async fn markup_from_tasks_and_models_stays_text_and_only_stored_images_are_shown() {
    let project = Project::new().await;
    project.write("dot.png", BASE64_STANDARD.decode(PIXEL).unwrap());
    project.write("page.html", MARKUP);
    let task = json!({"id": "../\"a&b", "question": MARKUP, "answer": "1", "attachments": ["dot.png", "page.html"]});
    project.write("tasks.jsonl", task.to_string());
    let calls = json!([{"name": "calculator", "arguments": {"expression": MARKUP}}]);
    let team = project.team(script(json!({"calls": calls, "answer": MARKUP})));
    let tasks = resource("EvalBatch", "odd", json!({"team": "solver", "dataset": {"path": "tasks.jsonl"}}));
    project.run(&[team, tasks]).await.ok();
    project.write("report.html", project.evalyard(&["report", "odd", "-o", "html"]).await.ok());
    let (ui, browser) = tokio::join!(Ui::of(&project), Browser::start());

    let file = format!("file://{}", project.path("report.html").display());
    for (start, link) in
        [(ui.at("/batch?id=odd"), "td a.name"), (ui.at("/batch/search?id=odd&q=<SCRIPT>"), ".hit"), (file, ".mosaic a")]
    {
        browser.open(&start).await;
        assert_eq!(browser.count("#planted, main script, main img").await, u32::from(start.starts_with("file")));
        browser.click(link).await;
        browser.sees(".turn .said > .text", &format!("FINAL ANSWER: {MARKUP}")).await;
        assert_eq!(browser.evaluate("document.querySelector('.turn').checkVisibility()").await, true);
        assert_eq!(browser.count("#planted, main script").await, 0);
        assert_eq!(
            browser.evaluate("[...document.querySelectorAll('main img')].map(it => it.naturalWidth)").await,
            json!([1])
        );
        assert_eq!(browser.complaints().await, json!([]));
    }
    let download = ui.get("/attachment?batch=odd&task=..%2F%22a%26b&name=page.html").await;
    assert_eq!(download.headers()["content-type"], "application/octet-stream");
    assert_eq!(download.text().await.unwrap(), MARKUP);
}

#[tokio::test]
async fn loopback_checks_the_host_and_any_other_address_needs_the_token() {
    let project = Project::new().await;
    let local = Ui::of(&project).await;
    for (host, status) in [("localhost:1", 200), ("[::1]:1", 200), ("site.test", 403), ("localhost.site.test", 403)] {
        assert_eq!(client().get(local.at("/")).header("host", host).send().await.unwrap().status(), status, "{host}");
    }
    assert_eq!(client().post(local.at("/")).send().await.unwrap().status(), 405);
    for (path, status) in [("/batch?id=none", 404), ("/batch?id=%00", 400), ("/run?batch=a&task=b&attempt=x", 400)] {
        assert_eq!(local.get(path).await.status(), status, "{path}");
    }

    let open = Ui::on(&project, "0.0.0.0:0").await;
    let token = open.entrance.split_once("?token=").unwrap().1;
    for path in ["/", "/viewer.js", "/?token=", "/?token=wrong"] {
        assert_eq!(open.get(path).await.status(), 401, "{path}");
    }
    let admitted = open.get(&format!("/history?token={token}&scope=a")).await;
    assert_eq!(admitted.headers()["location"], "/history?scope=a");
    let cookie = admitted.headers()["set-cookie"].to_str().unwrap().split(';').next().unwrap();
    for request in [client().get(open.at("/")).header("cookie", cookie), client().get(open.at("/")).bearer_auth(token)]
    {
        let response = request.send().await.unwrap();
        assert!(response.headers()["content-security-policy"].to_str().unwrap().starts_with("default-src 'none'"));
        assert!(response.text().await.unwrap().contains("No batches yet"));
    }
    project
        .evalyard(&["ui", "--listen", "127.0.0.1:0", "--token", "short"])
        .await
        .assert_fails_saying(&["at least 16"]);
}

#[tokio::test]
async fn pages_give_each_task_failure_match_and_event_once() {
    let project = Project::new().await;
    let sums = batch("sums", 260, json!({"execution": {"parallelism": 32}}));
    let status = project.run(&[project.team(script(json!({"accuracy": 0.4}))), sums]).await.status();
    project
        .execute(
            "INSERT INTO events (namespace, run_id, try, seq, message_type, agent_name, ts, content)
             SELECT namespace, run_id, try, n, 'agent_message', 'solver', now(), 'Line ' || n
             FROM runs, generate_series(6, 450) n WHERE task_id = 't1'",
        )
        .await;
    let ui = Ui::of(&project).await;
    let (name, failed) = (r"data-stop>(t\d+)<", 260 - status["passed"].as_u64().unwrap() as usize);
    let all: Vec<_> = (1..=260).map(|n| format!("t{n}")).collect();
    assert_eq!(ui.gather("/batch?id=sums", name).await, all);
    assert_eq!(ui.gather("/batch?id=sums&before=t201", name).await, all);
    assert_eq!(ui.gather("/batch?id=sums&failed=true", name).await.len(), failed);
    assert_eq!(ui.gather("/batch/failures?id=sums", name).await.len(), failed);
    assert_eq!(ui.gather("/batch/search?id=sums&q=answer:+0", r"<b>(t\d+)<").await.len(), failed);
    assert!(ui.page("/batch/search?id=sums&q=%25").await.contains("260 runs searched<"));
    let lines: Vec<_> = (6..=450).map(|n| n.to_string()).collect();
    assert_eq!(ui.gather("/run?batch=sums&task=t1", r">Line (\d+)<").await, lines);
}

#[tokio::test]
async fn an_unscored_batch_shows_no_rate_and_a_campaign_shows_each_cell() {
    let project = Project::new().await;
    let models = json!([{"alias": "good"}, {"alias": "bad", "extraBody": {"script": {"accuracy": 0}}}]);
    let template = json!({"dataset": batch("sums", 2, json!({}))["spec"]["dataset"]});
    let grid = json!({"template": template, "matrix": {"teams": ["solver"], "models": models}});
    let free = batch("free", 2, json!({"scoring": {"scorer": "None"}}));
    project.run(&[project.team(json!({})), free, resource("EvalCampaign", "grid", grid)]).await.ok();
    let ui = Ui::of(&project).await;
    for path in ["/?q=free&sort=rate", "/batch?id=free", "/batch/breakdown?id=free", "/run?batch=free&task=t1"] {
        let page = ui.page(path).await;
        assert!(page.contains("unscored") && !page.contains(r#"class="rate""#), "{page}");
    }
    let file = project.evalyard(&["report", "grid", "-o", "html"]).await;
    for page in [&ui.page("/campaigns?name=grid").await, file.ok()] {
        assert!(page.contains("<b>1.000</b>") && page.contains("solver/bad: pass@1 0.000"), "{page}");
    }
}

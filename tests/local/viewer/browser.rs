//! Headless Chromium, driven over WebDriver.

use std::{process::Stdio, time::Duration};

use nix::{
    sys::signal::{Signal, killpg},
    unistd::{Pid, geteuid},
};
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

pub const ENTER: &str = "\u{e007}";

const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
    --disable-component-update --disable-sync --disable-dev-shm-usage --no-proxy-server --window-size=1300,900";

pub struct Browser {
    driver: Child,
    client: reqwest::Client,
    session: String,
    folder: TempDir,
}

pub fn client() -> reqwest::Client {
    let builder = evalyard::http::builder(false).unwrap();
    builder.no_proxy().redirect(reqwest::redirect::Policy::none()).build().unwrap()
}

/// What follows `phrase` on the first line of the child's output that holds it.
pub async fn announced(child: &mut Child, phrase: &str) -> String {
    let mut lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    while let Some(line) = lines.next_line().await.unwrap() {
        if let Some((_, rest)) = line.split_once(phrase) {
            return rest.into();
        }
    }
    panic!("it ended without saying {phrase:?}");
}

impl Browser {
    pub async fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let mut command = Command::new("chromedriver");
        command.arg("--port=0").env("TMPDIR", folder.path()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut driver = command.process_group(0).spawn().expect("chromedriver is on PATH; ./dev test installs it");
        let port = announced(&mut driver, "started successfully on port ").await;
        let session = format!("http://127.0.0.1:{}/session", port.trim_end_matches('.'));
        let mut browser = Self { driver, client: client(), session, folder };

        let mut flags: Vec<_> = FLAGS.split(' ').map(String::from).collect();
        flags.push(format!("--user-data-dir={}", browser.folder.path().join("profile").display()));
        flags.push("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1".into());
        // Chromium does not start as root with its sandbox.
        flags.extend(geteuid().is_root().then(|| "--no-sandbox".into()));
        let wanted = json!({"goog:chromeOptions": {"args": flags}, "goog:loggingPrefs": {"browser": "SEVERE"}});
        let started = browser.post("", json!({"capabilities": {"alwaysMatch": wanted}})).await.unwrap();
        browser.session += &format!("/{}", started["sessionId"].as_str().unwrap());
        browser
    }

    async fn post(&self, path: &str, body: Value) -> Result<Value, Value> {
        let response = self.client.post(format!("{}{path}", self.session)).json(&body).send().await.unwrap();
        let succeeded = response.status().is_success();
        let value = response.json::<Value>().await.unwrap()["value"].take();
        if succeeded { Ok(value) } else { Err(value) }
    }

    pub async fn open(&self, url: &str) {
        self.post("/url", json!({"url": url})).await.unwrap();
    }

    async fn try_evaluate(&self, expression: &str) -> Result<Value, Value> {
        self.post("/execute/sync", json!({"script": format!("return {expression}"), "args": []})).await
    }

    pub async fn evaluate(&self, expression: &str) -> Value {
        self.try_evaluate(expression).await.unwrap()
    }

    pub async fn count(&self, selector: &str) -> Value {
        self.evaluate(&format!("document.querySelectorAll({}).length", json!(selector))).await
    }

    /// Waits until an element that matches `selector` holds `text`.
    pub async fn sees(&self, selector: &str, text: &str) {
        let holds = format!(
            "document.readyState == 'complete' && [...document.querySelectorAll({})].some(it => it.textContent.includes({}))",
            json!(selector),
            json!(text)
        );
        let wait = async {
            while self.try_evaluate(&holds).await != Ok(json!(true)) {
                tokio::time::sleep(Duration::from_millis(50)).await;
            }
        };
        if tokio::time::timeout(Duration::from_secs(90), wait).await.is_err() {
            panic!("no {selector} holds {text:?} in {}", self.evaluate("document.body.innerText").await);
        }
    }

    pub async fn click(&self, selector: &str) {
        let found = self.post("/element", json!({"using": "css selector", "value": selector})).await.unwrap();
        let id = found.as_object().unwrap().values().next().unwrap().as_str().unwrap();
        self.post(&format!("/element/{id}/click"), json!({})).await.unwrap();
    }

    pub async fn press(&self, keys: &str) {
        let strokes = keys.chars().flat_map(|key| ["keyDown", "keyUp"].map(|kind| json!({"type": kind, "value": key})));
        let keyboard = json!({"type": "key", "id": "keyboard", "actions": strokes.collect::<Vec<_>>()});
        self.post("/actions", json!({"actions": [keyboard]})).await.unwrap();
    }

    /// Script errors, failed loads, and all that the Content-Security-Policy refused.
    pub async fn complaints(&self) -> Value {
        self.post("/se/log", json!({"type": "browser"})).await.unwrap()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // The browser is in the driver's process group, and would outlive the driver.
        if let Some(id) = self.driver.id() {
            killpg(Pid::from_raw(id as i32), Signal::SIGKILL).ok();
        }
    }
}

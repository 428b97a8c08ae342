use super::*;
use crate::dataset::{MemoryFiles, Task};

/// Gives the run's result, and the task as the model got it.
async fn run_without_tools(attached: &[(&str, &'static [u8])]) -> (Result<Conclusion, Fault>, Value) {
    let received = Arc::new(Mutex::new(Value::Null));
    let seen = received.clone();
    let server = Server::start(move |request| {
        *seen.lock().unwrap() = request["messages"][1]["content"].clone();
        ready(says("FINAL ANSWER: a cat"))
    });
    let server = server.await.unwrap();
    let mut files = MemoryFiles::default();
    let attachments = attached.iter().map(|(name, content)| files.add(name, *content)).collect();
    let task = Task { question: "What is it?".into(), attachments, ..Task::default() };
    let team = team(&server.base_url, json!({"agents": [{"name": "viewer"}]}));
    let result = team.run(&Assignment::new(&task, 1, Arc::new(files)), &Recorder::default()).await;
    (result, received.lock().unwrap().take())
}

#[tokio::test]
async fn the_task_names_its_attachments_and_shows_its_images() {
    let (_, task) = run_without_tools(&[("a.csv", b"x"), ("cat.png", b"\xff\xd8\xff")]).await;
    assert_eq!(task[0]["text"], "What is it?\n\nAttached file: a.csv\nAttached image: cat.png");
    assert_eq!(task[1]["image_url"]["url"], "data:image/jpeg;base64,/9j/");
}

#[tokio::test]
async fn an_image_that_cannot_be_shown_crashes_the_run_before_any_call() {
    let (result, task) = run_without_tools(&[("cat.png", b"version https://git-lfs")]).await;
    assert!(matches!(result, Err(Fault::Crash(cause)) if cause.contains("cat.png")) && task.is_null());
}

#[tokio::test]
async fn a_model_that_takes_only_text_crashes_the_run_with_the_way_out() {
    let server = Server::start(|request| {
        let is_text = request["messages"][1]["content"].is_string();
        ready(if is_text { says("OK") } else { http(400, json!({"error": "content must be a string"})) })
    });
    let server = server.await.unwrap();
    let mut files = MemoryFiles::default();
    let task = Task { attachments: vec![files.add("cat.jpg", &b"\xff\xd8\xff"[..])], ..Task::default() };
    let team = team(&server.base_url, json!({}));
    let result = team.run(&Assignment::new(&task, 1, Arc::new(files)), &Recorder::default()).await;
    assert!(matches!(result, Err(Fault::Crash(cause)) if cause.contains("use one that reads images")));
}

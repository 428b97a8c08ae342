use serde_json::json;

use super::*;

fn read(text: &str) -> Result<Tasks, DatasetError> {
    Tasks::read("tasks.jsonl", text.as_bytes())
}

fn tasks(text: &str) -> Vec<Task> {
    read(text).unwrap().iter().map(Result::unwrap).collect()
}

#[test]
fn the_version_follows_the_content_and_not_the_layout_or_source() {
    let clean =
        read("{\"id\":1,\"question\":\"a\",\"answer\":5}\n{\"question\":\"b\",\"labels\":{\"level\":\"1\"}}").unwrap();
    let saved = "\u{feff}{\"answer\": 5, \"id\": \"1\", \"question\": \"a\"}\r\n \r\n{\"question\":\"b\",\"labels\":{\"level\":1}}\r\n\r\n";
    assert_eq!(read(saved).unwrap().version(), clean.version());
    assert_ne!(read(&saved.replace('5', "6")).unwrap().version(), clean.version());
    let inline = json!([{"id": 1, "question": "a", "answer": 5}, {"question": "b", "labels": {"level": "1"}}]);
    let inline: Vec<InlineTask> = serde_json::from_value(inline).unwrap();
    assert_eq!(Tasks::inline(&inline).unwrap().version(), clean.version());
}

#[test]
fn a_task_without_an_id_keeps_its_own_when_it_moves_or_is_corrected() {
    let first = tasks("{\"question\":\"a\",\"answer\":1}\n{\"question\":\"b\",\"answer\":2}");
    let second = tasks("{\"question\":\"b\",\"answer\":3}\n{\"question\":\"a\",\"answer\":1}");
    assert_eq!([&first[0].id, &first[1].id], [&second[1].id, &second[0].id]);
    assert_ne!(first[0].id, first[1].id);
}

#[test]
fn a_duplicate_is_refused_with_both_places() {
    assert_eq!(
        read("{\"id\":1,\"question\":\"a\"}\n\n{\"id\":\"1\",\"question\":\"b\"}").unwrap_err().to_string(),
        "tasks.jsonl line 3: the id \"1\" is also at tasks.jsonl line 1; give each task its own id"
    );
    let task = InlineTask { question: "a".into(), ..InlineTask::default() };
    assert_eq!(
        Tasks::inline(&[task.clone(), task]).unwrap_err().to_string(),
        "dataset.tasks[1]: the same question is at dataset.tasks[0]; remove one, or give each an id"
    );
}

#[test]
fn long_numbers_keep_their_digits() {
    let row = r#"{"question":"a","answer":[123456789012345678901234567890, 0.1234567890123456789, 1e400, 2.5, -7]}"#;
    assert_eq!(
        tasks(row)[0].gold,
        json!(["123456789012345678901234567890", "0.1234567890123456789", "1e400", 2.5, -7])
    );
}

#[test]
fn a_bad_row_is_refused_with_its_line_and_cause() {
    let deep = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
    for (row, cause) in [
        ("id,question", "must be JSON Lines"),
        (r#"{"question": "b""#, "at column 16"),
        (r#"{"prompt": "b"}"#, r#"no field "question" (found: ["prompt"])"#),
        (r#"{"question": " "}"#, "the question is empty"),
        (r#"{"question": "\u0000"}"#, "NUL"),
        (r#"{"question": "b", "id": [1]}"#, "id is a list"),
        (r#"{"question": "b", "requires_web": "no"}"#, "true or false"),
        ("[]", "not an object"),
        (&deep, "nested more than 32"),
    ] {
        let error = read(&format!("{{\"question\":\"a\"}}\n{row}\n")).unwrap_err().to_string();
        assert!(error.starts_with("tasks.jsonl line 2: ") && error.contains(cause), "{error}");
    }
}

#[test]
fn empty_endless_and_binary_files_are_refused() {
    assert!(read("\n\n").unwrap_err().to_string().starts_with("tasks.jsonl: there are no tasks"));
    assert!(Tasks::read("x", std::io::repeat(b'a')).unwrap_err().to_string().contains("longer than 16 MiB"));
    assert!(Tasks::read("x", &b"\xff\xfe{\0"[..]).unwrap_err().to_string().contains("not UTF-8"));
}

use std::{io::Write, sync::Arc};

use flate2::{Compression, write::GzEncoder};
use parquet::{data_type::ByteArrayType, file::writer::SerializedFileWriter, schema::parser::parse_message_type};
use serde_json::{Value, json};
use tempfile::TempDir;

use super::*;

/// A folder with these files, of which the first is the dataset's. `spec` is the rest of `dataset`.
async fn load_all(files: &[(&str, &[u8])], mut spec: Value) -> Result<Tasks, String> {
    let folder = TempDir::new().unwrap();
    for (name, content) in files {
        let path = folder.path().join("set").join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    std::fs::write(folder.path().join("outside.txt"), "not the dataset's").unwrap();
    std::os::unix::fs::symlink("../outside.txt", folder.path().join("set/link.txt")).unwrap();
    spec["path"] = files[0].0.into();
    let (spec, set) = (serde_json::from_value(spec).unwrap(), folder.path().join("set"));
    let origin = Origin::of(&spec, &set, None, |_| Err("no token".into())).unwrap().unwrap();
    load(&spec, origin).await.map_err(|error| error.to_string().replace(&format!("{}/", set.display()), ""))
}

async fn read(name: &str, content: impl AsRef<[u8]>) -> Result<Tasks, String> {
    load_all(&[(name, content.as_ref())], json!({})).await
}

fn list(tasks: Result<Tasks, String>) -> Vec<Task> {
    tasks.unwrap().iter().map(Result::unwrap).collect()
}

fn lines(rows: &[Value]) -> Vec<u8> {
    rows.iter().flat_map(|row| format!("{row}\n").into_bytes()).collect()
}

fn gzip(content: &[u8]) -> Vec<u8> {
    let mut packed = GzEncoder::new(Vec::new(), Compression::fast());
    packed.write_all(content).unwrap();
    packed.finish().unwrap()
}

/// `columns` are the schema's leaves, all of them text.
fn parquet(schema: &str, columns: &[&[&str]]) -> Vec<u8> {
    let schema = Arc::new(parse_message_type(&format!("message tasks {{ {schema} }}")).unwrap());
    let mut writer = SerializedFileWriter::new(Vec::new(), schema, Default::default()).unwrap();
    let mut group = writer.next_row_group().unwrap();
    for cells in columns {
        let mut column = group.next_column().unwrap().unwrap();
        let cells: Vec<_> = cells.iter().map(|&cell| cell.into()).collect();
        column.typed::<ByteArrayType>().write_batch(&cells, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.into_inner().unwrap()
}

#[tokio::test]
async fn every_kind_of_file_as_people_save_it_gives_one_version() {
    let first = json!({"id": "a", "question": "Yes, or\nno?", "answer": "yes", "level": 1});
    let second = json!({"id": "b", "question": "Code?", "answer": "042", "level": "2"});
    let csv = "id,question,answer,level\na,\"Yes, or\nno?\",yes,1\nb,Code?,042,2";
    let yaml = "- {id: a, question: \"Yes, or\\nno?\", answer: yes, level: 1}\n- id: b\n  question: Code?\n  answer: 042\n  level: 2\n";
    let utf16 = format!("\u{feff}{csv}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let schema = "required binary id (UTF8); required binary question (UTF8); required binary answer; required binary level (UTF8);";
    let files: [(&str, Vec<u8>); _] = [
        ("t.jsonl", format!("\u{feff}{first}\r\n \r\n{second}").into()),
        ("t.jsonl", format!("{first}\r{second}\r").into()),
        ("t.jsonl", format!("{:#}", json!([first, second])).into()),
        ("t.json", format!("{:#}", json!([first, second])).into()),
        ("t.json", format!("{:#}", json!({"version": 1, "data": [first, second]})).into()),
        ("t.json", format!("{first}\n{second}\n").into()),
        ("t.yaml", yaml.into()),
        ("t.YML", format!("tasks:\n{yaml}").into()),
        ("t.csv", csv.into()),
        ("t.csv", utf16),
        ("t.csv", "id, \"question\", \"answer\", level\na, \"Yes, or\nno?\" , \"yes\", 1\nb, Code?, 042, 2".into()),
        ("t.csv", "\u{feff}My tasks, May;;;\r\n\r\n ID ;Question;ANSWER;Level;\r\na;\"Yes, or\r\nno?\";yes;1;\r\n;;;\r\nb;Code?;042;2;\r\n".into()),
        ("t.tsv", "id\tquestion\tanswer\tlevel\na\t\"Yes, or\nno?\"\tyes\t1\nb\tCode?\t042\t2\n".into()),
        ("t.parquet", parquet(schema, &[&["a", "b"], &["Yes, or\nno?", "Code?"], &["yes", "042"], &["1", "2"]])),
    ];
    let clean = read("t.jsonl", lines(&[first, second])).await.unwrap();
    for (name, content) in files {
        for tasks in [read(name, &content).await, read(&format!("{name}.gz"), gzip(&content)).await] {
            assert_eq!(tasks.unwrap().version(), clean.version(), "{name}: {}", String::from_utf8_lossy(&content));
        }
    }
    assert_ne!(read("t.csv", csv.replace("042", "42")).await.unwrap().version(), clean.version());
}

#[tokio::test]
async fn rows_with_no_ids_get_the_same_ids_in_any_order_and_a_duplicate_is_refused_with_both_lines() {
    let mut rows: Vec<_> = (0..6).map(|n| json!({"question": format!("q{n}"), "answer": n})).collect();
    let forward = list(read("t.jsonl", lines(&rows)).await);
    rows.reverse();
    rows[0]["answer"] = "corrected".into();
    let backward = list(read("t.jsonl", lines(&rows)).await);
    assert!(forward.iter().map(|task| &task.id).eq(backward.iter().rev().map(|task| &task.id)));

    assert_eq!(
        read("t.jsonl", "{\"id\":1,\"question\":\"a\"}\n\n{\"id\":\"1\",\"question\":\"b\"}").await.unwrap_err(),
        "t.jsonl line 3: the id \"1\" is also at t.jsonl line 1; give each task its own id"
    );
    let inline = serde_json::from_value(json!({"tasks": [{"question": "a"}, {"question": "a"}]})).unwrap();
    assert_eq!(
        load(&inline, Origin::Inline).await.unwrap_err().to_string(),
        "dataset.tasks[1]: the same question is at dataset.tasks[0]; remove one, or give each an id"
    );
}

#[tokio::test]
async fn long_numbers_keep_their_digits() {
    let row = r#"{"question":"a","answer":[123456789012345678901234567890, 0.1234567890123456789, 1e400, 2.5, -7]}"#;
    assert_eq!(
        list(read("t.jsonl", row).await)[0].gold,
        json!(["123456789012345678901234567890", "0.1234567890123456789", "1e400", 2.5, -7])
    );
}

#[tokio::test]
async fn a_bad_row_is_refused_with_its_line_and_cause() {
    let deep = format!("{}{}", "[".repeat(10_000), "]".repeat(10_000));
    let second_line = |row: &str| ("t.jsonl", format!("{{\"question\":\"a\"}}\n{row}\n"));
    for ((name, content), place, cause) in [
        (second_line("id,question"), "line 2", "one whole JSON object"),
        (second_line(r#"{"question": "b""#), "line 2", "at column 16"),
        (
            second_line(r#"{"prompt": "b"}"#),
            "line 2",
            r#"no column "question" (found: prompt); set dataset.fields.question"#,
        ),
        (second_line(r#"{"question": " "}"#), "line 2", "the question is empty"),
        (second_line(r#"{"question": "\u0000"}"#), "line 2", "NUL"),
        (second_line(r#"{"question": "b", "id": [1]}"#), "line 2", "id is a list"),
        (second_line(r#"{"question": "b", "question": "c"}"#), "line 2", "given twice"),
        (second_line(r#"{"question": "b", "requires_web": "maybe"}"#), "line 2", "true or false"),
        (second_line(r#"{"question": "b", "file_name": "../outside.txt"}"#), "line 2", "not inside"),
        (second_line(r#"{"question": "b", "file_name": "/outside.txt"}"#), "line 2", "not inside"),
        (second_line(r#"{"question": "b", "file_name": "link.txt"}"#), "line 2", "leads out"),
        (second_line(&deep), "line 2", "nested more than 32"),
        (("t.json", "[\n{\"question\": \"a\"},\n\n{\"question\":\n\"\"}]".into()), "line 4", "is empty"),
        (("t.json", "{\"tasks\": [\n{\"question\": \"a\"},\n{}]}".into()), "line 3", "no column"),
        (("t.json", "[{\"question\": \"a\"}".into()), "line 1", "cut short"),
        (("t.yaml", "- question: a\n\n- prompt: b\n".into()), "line 3", "no column"),
        (("t.csv", "question,answer\r\n\"a\r\nb\",1\r\n\r\nc,2,3\r\n".into()), "line 5", "3 cells"),
        (("t.csv", "question,answer\na,\"1\nb,2\n".into()), "line 2", "quote"),
        (("t.csv", "question,answer\na,\"1\nb,\"2\"\n".into()), "line 2", "quote"),
        (("t.jsonl", "\r{\"question\": \"a\"}\r\n\n{}\r".into()), "line 4", "no column"),
        (("t.tsv", "question\tanswer\n\"Emma\" is by?\tAusten\n".into()), "line 2", "quote"),
        (("t.csv", "question,answer\na,1\nid,question,answer\nx,b,2\n".into()), "line 3", "3 cells"),
        (("t.csv", "question;answer\npi;3,14\n".into()), "line 2", "decimal comma"),
        (("t.csv", "question,answer,Answer\na,1,2\n".into()), "line 1", "two columns"),
    ] {
        let error = read(name, content).await.unwrap_err();
        assert!(error.starts_with(&format!("{name} {place}: ")) && error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn empty_oversized_and_damaged_files_are_refused() {
    let packed = gzip(&lines(&[json!({"question": "a"})]));
    for (name, content, cause) in [
        ("t.jsonl", b"\n\n".to_vec(), "there are no tasks"),
        ("t.csv", b"question,answer\n".to_vec(), "there are no tasks"),
        ("t.jsonl", vec![b'a'; 17 << 20], "longer than 16 MiB"),
        ("t.yaml", vec![b'['; 1 << 20], "nested too deep"),
        ("t.csv", b"question\ncaf\xe9\n".to_vec(), "not UTF-8"),
        ("t.jsonl.gz", packed[..packed.len() - 6].to_vec(), "cannot be read"),
        ("t.parquet", b"version https://git-lfs".to_vec(), "Git LFS pointer"),
    ] {
        let error = read(name, content).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn fields_are_columns_paths_or_templates_and_the_answers_columns_are_no_labels() {
    let row = json!({"qid": 7, "Stem": "Pick", "options": ["x", "y"], "key": {"text": ["x"], "by": "model"}, "All Right": "x; z"});
    let file = lines(&[row]);
    let with = async |fields| load_all(&[("t.jsonl", &file)], json!({"fields": fields})).await;

    let question = "{{ stem }}:{% for option in options %} {{ option }}{% endfor %}";
    let task = list(with(json!({"id": "qid", "question": question, "answer": "key.text[0]"})).await).remove(0);
    assert_eq!((&*task.id, &*task.question, task.gold), ("7", "Pick: x y", json!("x")));
    assert_eq!(Vec::from_iter(task.labels.keys()), ["all_right", "key.by", "options", "stem"]);

    let task =
        list(with(json!({"question": "stem", "answer": "{{ row['All Right'] | split('; ') }}"})).await).remove(0);
    assert_eq!((task.gold, task.labels.get("all_right")), (json!(["x", "z"]), None));
    let task = list(with(json!({"question": "stem", "labels": ["key.by"]})).await).remove(0);
    assert_eq!(json!(task.labels), json!({"key.by": "model"}));

    for (fields, cause) in [
        (json!({"question": "stem", "answer": "target"}), "no column \"target\""),
        (json!({"question": "Q: {{ stme }}"}), "no value for [\"stme\"]"),
        (json!({"question": "{% for"}), "dataset.fields.question: syntax error"),
    ] {
        let error = with(fields).await.unwrap_err();
        assert!(error.contains(cause), "{error}");
    }
}

#[tokio::test]
async fn attachments_keep_their_order_and_are_held_once() {
    let rows = lines(&[
        json!({"question": "a", "attachments": ["z.txt", "./sub\\a.txt", "same.txt"]}),
        json!({"question": "b", "file_name": "gone.pdf"}),
    ]);
    let corpus = lines(&[json!({"title": "T", "text": "words"})]);
    let files: [(_, &[u8]); _] =
        [("t.jsonl", &rows), ("z.txt", b"z"), ("sub/a.txt", b"a"), ("same.txt", b"z"), ("c.jsonl", &corpus)];
    let loaded = load_all(&files, json!({"corpus": "c.jsonl"})).await;
    let held = loaded
        .as_ref()
        .unwrap()
        .files()
        .into_iter()
        .map(|(_, content)| std::io::read_to_string(content).unwrap().len());
    assert_eq!(held.sum::<usize>(), 2 + corpus.len());
    let tasks = list(loaded);
    assert_eq!(
        tasks[0].attachments,
        [("z.txt", b"z"), ("sub/a.txt", b"a"), ("same.txt", b"z")].map(|(name, content)| Attachment::of(name, content))
    );
    assert_eq!(tasks[1].unreadable, ["gone.pdf: not found"]);
    assert_eq!(tasks[1].corpus, Some(Attachment::of("c.jsonl", &corpus)));
    assert!(load_all(&files, json!({"corpus": "z.txt"})).await.unwrap_err().contains("z.txt line 1"));
}

#[tokio::test]
async fn gaias_two_layouts_give_the_same_tasks() {
    let row = |id, level, file, tools| json!({"task_id": id, "Question": "How many?", "Level": level, "Final answer": "3", "file_name": file, "Annotator Metadata": {"Tools": tools}});
    let json =
        lines(&[row("0-0-0-0-0", 1, "", ""), row("a", 1, "a.csv", "1. Calculator"), row("b", 2, "", "1. Web browser")]);
    let texts = ["task_id", "Question", "Level", "Final_answer", "file_name", "file_path"]
        .map(|name| format!("required binary {name} (UTF8);"));
    let parquet = parquet(
        &(texts.concat() + "required group Annotator_Metadata { required binary Tools (UTF8); }"),
        &[
            &["a", "b"],
            &["How many?"; 2],
            &["1", "2"],
            &["3"; 2],
            &["a.csv", ""],
            &["2023/validation/a.csv", ""],
            &["1. Calculator", "1. Web browser"],
        ],
    );
    let gaia =
        async |name, content| list(load_all(&[(name, content), ("a.csv", b"n\n3")], json!({"format": "Gaia"})).await);
    let tasks = gaia("metadata.jsonl", &json[..]).await;
    assert_eq!(tasks, gaia("metadata.parquet", &parquet[..]).await);
    let seen: Vec<_> =
        tasks.iter().map(|task| json!([task.gold, task.labels, task.attachments.len(), task.requires_web])).collect();
    assert_eq!(seen, [json!(["3", {"level": "1"}, 1, false]), json!(["3", {"level": "2"}, 0, true])]);
}

//! The tools that work on what a task brings.

use std::sync::atomic::{AtomicUsize, Ordering};

use futures::future::{BoxFuture, join_all};

use super::*;
use crate::dataset::{Attachment, Document, Files, MemoryFiles, sqlite::tests::database};

fn reader(files: &[(&str, &[u8])]) -> Bench {
    let mut stored = MemoryFiles::default();
    let attachments = files.iter().map(|(name, content)| stored.add(name, content.to_vec())).collect();
    let context = Context::new(Materials { attachments, files: Arc::new(stored), ..Materials::default() });
    Bench { context, ..Bench::new(json!({"name": "read_file", "maxOutputBytes": 500})) }
}

#[tokio::test]
async fn the_parts_of_a_long_file_add_up_to_all_of_it() {
    let text = (0..200).map(|n| format!("línea {n}\n")).collect::<String>() + &"語".repeat(700);
    let bench = reader(&[("long.txt", text.as_bytes())]);
    let mut whole = String::new();
    for part in 1.. {
        let shown = bench.result(json!({"part": part})).await;
        let (body, footer) = shown.rsplit_once("\n[Part ").unwrap();
        assert!(shown.len() <= 500);
        whole += body;
        if !footer.contains("Ask for") {
            assert_says(&bench.error(json!({"part": part + 1})).await, &format!("the parts are 1 to {part}"));
            break;
        }
    }
    assert_eq!(whole, text);
}

#[tokio::test]
async fn a_file_is_chosen_among_the_attachments_only() {
    let files: [(&str, &[u8]); 4] =
        [("data/a.csv", b"\xff\xfea\0;\0\xe9\0"), ("old.txt", b"caf\xe9"), ("b.bin", b"\0\x01"), ("c.JPG", b"\x89PNG")];
    let bench = reader(&files);
    assert_eq!(bench.result(json!({"name": "/mnt/a.csv"})).await, "a;é");
    assert_says(&bench.result(json!({"name": "old.txt"})).await, "not UTF-8");
    assert_says(&bench.error(json!({"name": "b.bin"})).await, "not text");
    assert_says(&bench.error(json!({"name": "Cargo.toml"})).await, "\"data/a.csv\"");
    assert_says(&bench.error(json!({})).await, "name one");
    let picture = bench.call(json!({"name": "c.JPG"})).await.unwrap().unwrap();
    assert_eq!(picture.images, [Image::new("image/png", b"\x89PNG")]);
}

#[tokio::test]
async fn a_huge_file_is_an_error_and_a_lost_one_blocks() {
    let mut bench = reader(&[]);
    bench.context.task.attachments = vec![Attachment::of("lost.txt", b"x")];
    assert_says(&bench.outage(json!({})).await, "lost.txt");
    bench.context.task.attachments[0].size = 1 << 30;
    assert_says(&bench.error(json!({})).await, "too large");
}

struct Counted(MemoryFiles, AtomicUsize);

impl Files for Counted {
    fn get<'a>(&'a self, file: &'a Attachment) -> BoxFuture<'a, Result<Bytes, String>> {
        self.1.fetch_add(1, Ordering::Relaxed);
        self.0.get(file)
    }
}

#[tokio::test]
async fn a_corpus_is_indexed_once_and_a_tasks_documents_stay_its_own() {
    let mut stored = MemoryFiles::default();
    let corpus = Some(stored.add("corpus.jsonl", r#"{"title": "Owls", "text": "Owls hunt at night."}"#));
    let files = Arc::new(Counted(stored, AtomicUsize::new(0)));
    let run = |documents| {
        Context::new(Materials { documents, corpus: corpus.clone(), files: files.clone(), ..Materials::default() })
    };
    let mut bench = Bench::new(json!({"name": "search_documents"}));
    let runs = [run(vec![]), run(vec![])];
    join_all(runs.iter().map(|run| bench.toolbox.offers(&bench.team.agents[0].tools, run))).await;
    assert_eq!(files.1.load(Ordering::Relaxed), 1);

    bench.context = run(vec![Document { title: "Bats".into(), text: "Bats hunt moths.".into() }]);
    let both = "[Bats]\nBats hunt moths.\n\n[Owls]\nOwls hunt at night.";
    assert_eq!(bench.result(json!({"query": "hunt moths"})).await, both);
    bench.context = run(vec![]);
    assert_eq!(bench.result(json!({"query": "hunt moths"})).await, "[Owls]\nOwls hunt at night.");
    assert_eq!(files.1.load(Ordering::Relaxed), 1);
}

#[tokio::test]
async fn sql_shows_whole_rows_and_says_when_there_are_more() {
    let mut stored = MemoryFiles::default();
    let pets = "CREATE TABLE pets (name, age); INSERT INTO pets VALUES ('Rex, Jr', 3.0), ('NULL', NULL)";
    let database = Some(stored.add("pets.db", database(pets)));
    let context = Context::new(Materials { database, files: Arc::new(stored), ..Materials::default() });
    let bench = Bench { context, ..Bench::new(json!({"name": "sql", "maxOutputBytes": 500})) };
    assert_says(&bench.error(json!({"query": "DELETE FROM pets"})).await, "read-only");
    assert_says(&bench.error(json!({"query": "SELECT colour FROM pets"})).await, "no such column");
    assert_eq!(bench.result(json!({"query": "SELECT * FROM pets"})).await, "name,age\n\"Rex, Jr\",3.0\n\"NULL\",NULL");
    assert_says(&bench.result(json!({"query": "SELECT sql FROM sqlite_schema"})).await, "CREATE TABLE pets");
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1000 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    assert_says(&bench.result(json!({"query": endless})).await, "\n1078\n[There are more than these 79 rows.");
    assert_says(&bench.result(json!({"query": "SELECT hex(zeroblob(999))"})).await, "cut after 500 bytes");
}

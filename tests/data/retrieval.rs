//! `search_documents` against HotpotQA's labels of which paragraphs support an answer.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use evalyard::{
    dataset::MemoryFiles,
    tools::{Context, Materials, Toolbox},
};
use serde::Deserialize;
use serde_json::json;

#[derive(Deserialize)]
struct Question {
    question: String,
    supporting_facts: Vec<(String, usize)>,
    context: Vec<(String, Vec<String>)>,
}

#[tokio::test]
async fn most_supporting_paragraphs_are_among_the_first_five_of_a_pooled_corpus() {
    let file = std::fs::read(crate::data("hotpotqa/hotpot_dev_distractor_sample.json")).unwrap();
    let questions: Vec<Question> = serde_json::from_slice(&file).unwrap();
    let paragraphs: BTreeMap<_, _> = questions.iter().flat_map(|question| question.context.clone()).collect();
    let lines =
        paragraphs.iter().map(|(title, sentences)| json!({"title": title, "text": sentences.concat()}).to_string());
    let mut files = MemoryFiles::default();
    let corpus = Some(files.add("corpus.jsonl", lines.collect::<Vec<_>>().join("\n")));
    let context = Context::new(Materials { corpus, files: Arc::new(files), ..Materials::default() });
    let names = ["search_documents".to_owned()];
    let team = serde_json::from_value(json!({"model": {"name": "m"}, "agents": [{"name": "a", "tools": names}]}));
    let toolbox = Toolbox::new(&team.unwrap(), &|_| Err("no key is needed".into()), &Default::default()).unwrap();
    let offers = toolbox.offers(&names, &context).await.unwrap();

    let (mut found, mut wanted) = (0, 0);
    for Question { question, supporting_facts, .. } in &questions {
        let called = offers[0].call(&json!({"query": question}).to_string(), &context).await.unwrap();
        let shown = called.outcome.unwrap().text;
        let titles: BTreeSet<_> = supporting_facts.iter().map(|(title, _)| format!("[{title}]\n")).collect();
        found += titles.iter().filter(|title| shown.contains(*title)).count();
        wanted += titles.len();
    }
    println!("{found} of {wanted} supporting paragraphs, among {}", paragraphs.len());
    assert!(found * 10 >= wanted * 7);
}

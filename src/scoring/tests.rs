use serde_json::{Value, json};

use super::*;
use crate::dataset::{MemoryFiles, sqlite::tests::database};

fn scorer(scoring: Value) -> Result<Scorer, String> {
    Scorer::new(&serde_json::from_value(scoring).unwrap(), &Sandbox::default())
}

fn task(gold: Value) -> Task {
    Task { gold, ..Task::default() }
}

async fn grade(scoring: Value, gold: Value, answer: &str) -> Result<Grade, Failure> {
    scorer(scoring).unwrap().grade_alone(&task(gold), answer, &MemoryFiles::default()).await
}

async fn assert_grades(scoring: Value, gold: Value, right: &[&str], wrong: &[&str]) {
    let mut accepted = Vec::new();
    for &answer in right.iter().chain(wrong) {
        accepted.extend(grade(scoring.clone(), gold.clone(), answer).await.unwrap().success.then_some(answer));
    }
    assert_eq!(accepted, right, "{scoring}, gold {gold}");
}

fn by(name: &str) -> Value {
    json!({"scorer": name})
}

#[tokio::test]
async fn gaia_and_hotpot_qa_agree_with_the_official_scorers() {
    let gaia = include_str!("../../tests/vectors/gaia.jsonl").lines().map(|line| ("Gaia", line));
    let hotpot = include_str!("../../tests/vectors/hotpotqa.jsonl").lines().map(|line| ("HotpotQa", line));
    for (name, line) in gaia.chain(hotpot) {
        let row: Value = serde_json::from_str(line).unwrap();
        let success = row["expected"] == true || row["em"] == 1.0;
        let official = Grade { success, score: row["f1"].as_f64().unwrap_or(success.into()) };
        assert_eq!(
            grade(by(name), row["gold"].clone(), row["prediction"].as_str().unwrap()).await,
            Ok(official),
            "{line}"
        );
    }
}

#[tokio::test]
async fn no_scorer_takes_part_of_a_number_for_the_number() {
    for name in ["Exact", "Numeric", "Contains", "Gaia"] {
        assert_grades(by(name), json!(5), &["5"], &["25", "-5", "5.5", "50"]).await;
        assert_grades(by(name), json!(-5), &["-5"], &["5"]).await;
        assert_grades(by(name), json!("3.14"), &["3.14"], &["33.14"]).await;
        assert_grades(by(name), json!(1000), &["1,000."], &["1,000,000"]).await;
    }
}

#[test]
fn no_scorer_lets_a_withheld_answer_into_a_batch() {
    for name in <ScorerName as strum::VariantNames>::VARIANTS {
        let scorer = scorer(json!({"scorer": name, "command": (*name == "Command").then_some(["true"])})).unwrap();
        for gold in ["?", " "] {
            assert_eq!(scorer.check(&task(json!(gold))).is_ok(), *name == "None", "{name}");
        }
    }
}

#[tokio::test]
async fn numeric_finds_the_one_number_that_is_offered() {
    let right = [
        "$18.00",
        "18 eggs",
        "9 * 2 = 18",
        "3 eggs, then 9.\nA: 18",
        "18 (9 at $2)",
        r"So \boxed{18}, of 20",
        "36/2",
        "18\n\nThat is 9 of 2.",
    ];
    let wrong = ["17 or 18", "x = 17 or x = 18", "18 (or 19)", "18 million", "-$18", "17-18", "18/0", "17\n18", "none"];
    assert_grades(by("Numeric"), json!(18), &right, &wrong).await;
    assert_grades(by("Numeric"), json!(-18), &["–18"], &["18", "Total – 18"]).await;
    assert_grades(by("Numeric"), json!(2), &["2 pies", r"2^\circ"], &[r"\sqrt{2}", "2π", "2 pi", "2^2", "2²", "2½"])
        .await;
    assert_eq!(grade(by("Numeric"), json!(r"2\pi"), "2").await, Err(Ungradable::Not("one number").into()));
    assert_grades(json!({"scorer": "Numeric", "tolerance": 0.1}), json!(1), &["1.1", "0.9"], &["1.1001"]).await;
    assert_grades(json!({"scorer": "Numeric", "relativeTolerance": 0.01}), json!(-200), &["-198"], &["-197"]).await;
}

#[tokio::test]
async fn choice_needs_the_letter_and_no_other() {
    let right =
        ["B", "(b)", "**B.**", "B) Paris", "The answer is (B).", "I pick option B", "Not (A).\nAnswer: B", "So:\nA: B"];
    assert_grades(by("Choice"), json!("B"), &right, &["A or B", "(B) or (C)", "B, C", "A) x\nB) y", "Bern", ""]).await;
    assert_grades(by("Choice"), json!("B"), &["B) not a city"], &["The answer is not (B).", "It can't be option B"])
        .await;
    assert_grades(by("Choice"), json!("(A)"), &["a"], &["A cat did it"]).await;
    assert_grades(by("Choice"), json!("A, C"), &["C and A"], &["A"]).await;
}

#[tokio::test]
async fn contains_takes_whole_words_and_regex_what_its_pattern_says() {
    assert_grades(by("Contains"), json!(["no", "東京"]), &["No, never.", "首都は東京です"], &["I do not know"]).await;
    assert_grades(by("Regex"), json!("^colou?r"), &["colour me"], &["Color", "a color"]).await;
    assert!(grade(by("Regex"), json!("("), "(").await.is_err());
    assert_grades(json!({"extract": r"<(\w+)>"}), json!("b"), &["<a> then <B>"], &["<b> then <a>", "b"]).await;
}

#[tokio::test]
async fn json_is_found_among_prose_and_scored_field_by_field() {
    let gold = json!({"name": "Ada", "born": {"year": 1815}, "tags": ["x"], "note": null});
    let fenced =
        "See {this}:\n```json\n{\"name\": \"ada\", \"born\": {\"year\": \"1815\"}, \"tags\": [\"x\"]}\n```\nNot {}.";
    assert_eq!(grade(by("Json"), gold.clone(), fenced).await, Ok(true.into()));
    let partial = r#"It is [1] {"name": "Ada", "born": 1815, "tags": ["x", "y"]}, I think."#;
    assert_eq!(grade(by("Json"), gold.clone(), partial).await, Ok(Grade { success: false, score: 0.6 }));
    assert_eq!(grade(by("Json"), gold, "no idea").await, Ok(false.into()));
}

#[tokio::test]
async fn json_compares_long_numbers_by_all_their_digits() {
    let (right, wrong) = (r#"{"n": 12345678901234567890123}"#, r#"{"n": 12345678901234567890124}"#);
    for gold in [json!(right), json!({"n": "12345678901234567890123"})] {
        assert_grades(by("Json"), gold, &[right], &[wrong]).await;
    }
}

#[tokio::test]
async fn placement_grades_flat_and_nested_spots_by_one_rule() {
    let floor = json!({"room": "hall", "surface": "rug", "on_floor": true});
    let drawer = json!({"room": "den", "surface": "desk", "concealment": "hidden", "fixture": "top_drawer"});
    let (a, b) = (json!({"room": "Hall", "place": "floor"}), json!({"room": "den", "place": "top drawer"}));
    let desk = json!({"room": "den", "place": "desk"});
    for (answer, score) in [(json!([b, a]), 1.0), (json!([a, desk]), 0.5), (json!([a, b, b]), 0.8), (json!([]), 0.0)] {
        let given = grade(by("Placement"), json!([floor, drawer]), &format!("Found: {answer}.")).await;
        assert_eq!(given, Ok(Grade { success: score == 1.0, score }));
    }
    let moved = json!([{"from": floor, "to": drawer}]);
    let (forth, back) = (json!([{"from": a, "to": b}]).to_string(), json!([{"from": b, "to": a}]).to_string());
    assert_grades(by("Placement"), moved, &[&forth], &[&back]).await;

    let (scorer, unlabelled) =
        (scorer(by("Placement")).unwrap(), task(json!([{"from": drawer, "to": {"room": "den"}}])));
    assert_eq!(scorer.check(&unlabelled), Err(Ungradable::UnlabelledSpot));
    let labels = json!({"concealment": "mixed", "n_hidden": "1", "n_floor": "0", "n_unlabeled": "1"});
    assert_eq!(json!(scorer.labels(&unlabelled)), labels);
}

#[tokio::test]
async fn sql_compares_results_and_their_order_only_if_the_gold_asks_for_one() {
    let mut files = MemoryFiles::default();
    let file =
        files.add("t.db", database("CREATE TABLE t (a, b); INSERT INTO t VALUES (1, 2), (2, 1), (2, 3), (2, 3)"));
    let scorer = scorer(by("Sql")).unwrap();
    let task = |gold| Task { database: Some(file.clone()), ..task(json!(gold)) };
    for (gold, answer, success) in [
        ("SELECT a, b FROM t", "Try:\n```sql\nSELECT b, a * 1.0 FROM t ORDER BY b DESC;\n```\nDone.", true),
        ("SELECT a FROM (SELECT a FROM t ORDER BY a)", "It is:\nselect a from t order by -a;\n\nThat is all.", true),
        ("SELECT a FROM t", "SELECT a\n\nFROM t\n\nThis lists each a; that is all.", true),
        ("SELECT a FROM t", "```sql\n-- SELECT every a\nSELECT a FROM t\n```", true),
        ("SELECT a FROM t", "SELECT a FROM t\n\nWhere a = 1", false),
        ("SELECT a, b FROM t ORDER BY b", "SELECT a, b FROM t ORDER BY -b", false),
        ("SELECT a, b FROM t", "SELECT DISTINCT a, b FROM t", false),
        ("SELECT a, b FROM t", "SELECT a, 4 - b + (b = 2) - (b = 1) - (rowid = 4) * -1 FROM t", false),
        ("SELECT a FROM t", "DELETE FROM t; SELECT a FROM t", false),
        ("SELECT a FROM t WHERE 0", "", false),
    ] {
        assert_eq!(scorer.grade_alone(&task(gold), answer, &files).await, Ok(success.into()), "{answer}");
    }
    assert!(matches!(scorer.examine(&task("SELECT c FROM t"), &files).await, Err(Failure::Ungradable(_))));
}

#[tokio::test]
async fn a_gold_query_that_cannot_run_makes_no_answer_wrong() {
    let mut files = MemoryFiles::default();
    let database = Some(files.add("t.db", database("CREATE TABLE t (a)")));
    let task = Task { database, ..task(json!("SELECT b FROM t")) };
    let scorer = scorer(json!({"scorer": "Sql", "extract": "Query: (.*)"})).unwrap();
    for answer in ["Query: SELECT a FROM t", "nothing to extract"] {
        assert!(matches!(scorer.grade_alone(&task, answer, &files).await, Err(Failure::Ungradable(_))), "{answer}");
    }
}

#[test]
fn a_family_has_its_own_rule_and_an_option_must_fit_its_scorer() {
    let mixed = scorer(json!({"families": {"form": {"scorer": "Json"}}})).unwrap();
    let nested = |family: &str| mixed.check(&Task { family: Some(family.into()), ..task(json!({"a": 1})) });
    assert_eq!((nested("form"), nested("other")), (Ok(()), Err(Ungradable::Nested)));
    for (scoring, problem) in [
        (json!({"tolerance": 1}), "scoring.tolerance is no option of Exact"),
        (json!({"families": {"a": {"scorer": "Command"}}}), "scoring.families.a.command is missing"),
        (json!({"families": {"a": {"scorer": "None"}}}), "as a whole"),
    ] {
        assert!(scorer(scoring).err().unwrap().contains(problem), "{problem}");
    }
}

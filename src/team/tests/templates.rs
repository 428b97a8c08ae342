use super::*;
use crate::dataset::{MemoryFiles, Task};

fn rendered(fields: Value) -> Result<Rendered, InvalidTeam> {
    let labels = [("level".to_owned(), "2".to_owned())].into();
    let task = Task { id: "t1".into(), question: "<{{ id }}>?".into(), labels, ..Task::default() };
    let assignment = Assignment::new(&task, 1, Arc::new(MemoryFiles::default()));
    Prompts::new(&spec("http://127.0.0.1/v1", fields))?.render(&assignment)
}

fn filled(template: &str) -> Result<String, String> {
    rendered(json!({"taskTemplate": template})).map(|rendered| rendered.task).map_err(|problem| problem.0)
}

#[test]
fn braces_that_open_no_tag_stay_as_they_are() {
    for text in [r#"{"a": {"b": 1}}"#, r#"{{"a": 1}}"#, "{{1, 2}, {3}}", "{{a: 1}}", "${#list} {%s} {name} {{}}\n", "{"]
    {
        assert_eq!(filled(text).unwrap(), text);
        assert_eq!(filled(&format!("{{{{ id }}}} {text}")).unwrap(), format!("t1 {text}"));
    }
}

#[test]
fn fields_are_filled_in_once_and_not_escaped() {
    for (template, expected) in [
        (r#"{"q":{{ question | length }},"l":{{{labels.level}}}}"#, r#"{"q":11,"l":{2}}"#),
        ("{{ (id ~ '*') | upper | tojson }}{% if labels.level | int > 1 and id is defined %}!{% endif %}", "\"T1*\"!"),
        ("{{ question }}{% if family %}!{% endif %}", "<{{ id }}>?"),
        ("{% raw %}{{ answer }}{% endraw %} {{ family | default('any') }}", "{{ answer }} any"),
    ] {
        assert_eq!(filled(template).unwrap(), expected);
    }
}

#[test]
fn a_field_that_is_unknown_withheld_or_missing_is_refused() {
    for (template, expected) in [
        ("{{ questoin }}", "unknown field \"questoin\" (known: id, question"),
        ("{% if false %}{{ answer }}{% endif %}", "\"answer\" is never shown"),
        ("{{ annotator_meta.Steps }}", "\"annotator_meta\" is never shown"),
        ("\n{{ question }", "line 2"),
        ("{{ labels.levle }}", "task \"t1\", whose labels are [\"level\"]"),
        ("{{ id * 99999 }}", "cannot hold *"),
        ("{% for label in labels %}{% endfor %}", "the only statements are if"),
        ("{{ id | shout }}", "unknown filter"),
        ("{{ family }}", "task \"t1\""),
    ] {
        let message = filled(template).unwrap_err();
        assert!(message.starts_with("spec.taskTemplate") && message.contains(expected), "{message}");
    }
}

#[test]
fn the_preamble_comes_first_and_may_hold_the_marker() {
    let agents = json!([{"name": "a", "prompt": "Level {{ labels.level }}."}, {"name": "b"}]);
    let systems = rendered(json!({"preamble": "Say FINAL ANSWER: x", "agents": agents})).unwrap().systems;
    assert_eq!(json!(systems), json!(["Say FINAL ANSWER: x\n\nLevel 2.", "Say FINAL ANSWER: x"]));
}

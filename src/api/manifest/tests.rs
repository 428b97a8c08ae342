use super::*;

const TEAM: &str = "
apiVersion: evalyard.dev/v1alpha1
kind: EvalTeam
metadata: {name: solo}
spec:
  model: {name: m, requestTimeout: 90s, extraBody: {anything: {goes: null}}}
  agents: [{name: solver}]
";

const BATCH: &str = "
apiVersion: evalyard.dev/v1alpha1
kind: EvalBatch
metadata: {name: sums, labels: {example.com/owner: Me}}
spec:
  team: solo
  attempts: 3
  history:
  gate: {pass: 1, warn: 0.5}
  execution: {mode: Pooled, pod: {resources: {limits: {cpu: 1, memory: 1Gi}}}}
  dataset: {name: sums, tasks: [{id: 1, question: q, answer: {any: [json]}, labels: {level: '1'}}]}
status: {phase: Completed}
";

#[test]
fn a_folder_gives_its_manifests_and_lists_and_passes_over_the_rest() {
    let folder = tempfile::tempdir().unwrap();
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [
        {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "key"}},
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "sums"}, "data": {"tasks.jsonl": "{}"}},
    ]});
    for (name, text) in [("a.yaml", format!("{TEAM}---{BATCH}")), ("b.json", list.to_string()), ("c.jsonl", "{".into())]
    {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let Manifests { teams, batches, config_maps, .. } = Manifests::read(&[folder.path().into()]).unwrap();
    assert_eq!((teams.len(), batches.len(), config_maps.len()), (1, 1, 1));
    let (batch, its_folder) = &batches[0];
    assert_eq!((batch.spec.attempts, batch.status.is_none(), its_folder.as_path()), (3, true, folder.path()));
    assert_eq!(json!(teams[0].spec.model.as_ref().unwrap().extra_body), json!({"anything": {"goes": null}}));
}

#[test]
fn an_error_names_the_file_the_resource_the_field_and_the_way_out() {
    let error = Manifests::parse("batch.yaml", &BATCH.replace("attempts", "atempts")).unwrap_err();
    assert_eq!(
        format!("{error:#}"),
        r#"batch.yaml: EvalBatch "sums": spec.atempts: unknown field; did you mean attempts?"#
    );
}

#[test]
fn what_the_api_server_would_refuse_is_refused() {
    for (right, wrong, cause) in [
        ("kind: EvalBatch", "kind: Evalbatch", "did you mean EvalBatch?"),
        ("kind: EvalBatch", "kind: Batch", "no kind \"Batch\""),
        ("kind: EvalBatch", "", "document 2: it needs apiVersion and kind"),
        ("evalyard.dev/v1alpha1", "evalyrd.dev/v1", "write evalyard.dev/v1alpha1"),
        ("{name: solo}", "{name: My_Team}", "metadata.name: \"My_Team\" must be"),
        ("{name: solo}", "{}", "metadata.name: required"),
        ("{name: solo}", "{name: solo, namspace: a}", "did you mean namespace?"),
        ("owner: Me", "owner: me too", "metadata.labels: \"me too\""),
        ("  team: solo\n", "", "spec.team: required"),
        ("history:", "zzz:", "spec.zzz: unknown field; the fields here are attempts, "),
        ("limits:", "limit:", "spec.execution.pod.resources.limit: unknown field"),
        ("attempts: 3", "attempts: three", "spec.attempts: must be a whole number"),
        ("attempts: 3", "attempts: 0", "spec.attempts: it is 0; make it at least 1"),
        ("pass: 1", "pass: 80", "spec.gate.pass: it is 80; make it at most 1"),
        ("level: '1'", "level: 1", "spec.dataset.tasks[0].labels.level: must be text, not 1; put it in quotes"),
        ("Pooled", "pooled", "use PerTask or Pooled"),
        ("[{name: solver}]", "[]", "spec.agents: the number of items is 0"),
        ("[{name: solver}]", "[{name: a}, {name: a}]", "same name"),
        ("pass: 1", "pass: 0.4", "spec.gate: warn is a floor below pass"),
        ("tasks:", "path: a.jsonl, tasks:", "spec.dataset: set exactly one of"),
        ("90s", "soon", "spec.model.requestTimeout: must be a length of time"),
        ("status: {phase: Completed}", &format!("---{TEAM}"), "already defined in all.yaml"),
    ] {
        let text = format!("{TEAM}---{BATCH}").replace(right, wrong);
        let error = format!("{:#}", Manifests::parse("all.yaml", &text).expect_err(wrong));
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_pattern_is_enforced() {
    let schema = json!({"properties": {"code": {"type": "string", "pattern": "^[a-z]+$"}}});
    assert!(schema::problems(&mut json!({"code": "abc"}), &schema).is_empty());
    assert_eq!(schema::problems(&mut json!({"code": "a1"}), &schema), [r#"code: "a1" must match ^[a-z]+$"#]);
}

use kube::core::cel::validate_cel;

use super::*;
use crate::api::{EvalTeam, canonical};

const URL: &str = "http://127.0.0.1/v1";

#[test]
fn a_mistake_is_named_and_the_api_server_catches_those_it_can() {
    validate_cel(&EvalTeam::new("t", spec(URL, solver_and_critic()))).unwrap();
    for (fields, expected, caught_by_cel) in [
        (json!({"agents": [{"name": "a", "tools": ["calculater"]}]}), "did you mean \"calculator\"?", false),
        (json!({"agents": [{"name": "a"}, {"name": "a"}]}), "\"a\" twice", true),
        (json!({"agents": [{"name": "user"}]}), "choose another name", true),
        (json!({"answer": {"from": ["nobody"]}}), "unknown agent \"nobody\" (known: solver)", true),
        (json!({"termination": {"approveBy": ["solver"]}}), "needs approveText", true),
        (json!({"termination": {"maxMessages": 1}}), "at least 2", true),
        (json!({"model": {"baseUrl": "http://me:secret@127.0.0.1/v1"}}), "apiKeySecretRef", true),
        (json!({"model": {"extraBody": {"seed": 1}}}), "spec.model.extraBody.seed", false),
    ] {
        let spec = spec(URL, fields);
        let message = validate(&spec).unwrap_err().0;
        assert!(message.contains(expected) && !message.contains("secret"), "{message}");
        assert_eq!(validate_cel(&EvalTeam::new("t", spec)).is_err(), caught_by_cel, "{message}");
    }
}

#[test]
fn a_key_and_a_price_do_not_follow_an_override_elsewhere() {
    let price = json!({"inputPerMillion": 1, "outputPerMillion": 2});
    let model = json!({"apiKeySecretRef": {"name": "s", "key": "k"}, "price": price, "extraBody": {"top_p": 1}});
    let overrides = [json!({"seed": 1}), json!({"name": "n"}), json!({"baseUrl": URL})];
    let spec =
        spec(URL, json!({"model": model, "agents": overrides.map(|model| json!({"name": "a", "model": model}))}));
    let kept: Vec<_> = spec
        .models()
        .map(|it| [it.api_key_secret_ref.is_some(), it.extra_body.is_some(), it.price.is_some()])
        .collect();
    assert_eq!(kept, [[true, true, true], [true, true, false], [false, false, false]]);
}

#[test]
fn live_settings_reach_unchanged_models_and_leave_the_conditions_alone() {
    const MOVED: &str = "http://127.0.0.2/v1";
    let agents = |b, c| json!([{"name": "a"}, {"name": "b", "model": b}, {"name": "c", "model": {"name": c}}]);
    let model = json!({"apiKeySecretRef": {"name": "s", "key": "k"}, "extraBody": {"top_p": 1}});
    let frozen = spec(URL, json!({"model": model, "agents": agents(json!({"baseUrl": URL}), "old")}));
    let current = spec(MOVED, json!({"model": {"seed": 1}, "agents": agents(json!(null), "new")}));
    let live = frozen.with_live_settings_of(&current);
    assert_eq!(conditions(&live), conditions(&frozen));
    let endpoints: Vec<_> = live.models().map(|it| (it.url().to_owned(), it.api_key_secret_ref.is_some())).collect();
    assert_eq!(endpoints, [(MOVED.into(), false), (MOVED.into(), false), (URL.into(), true)]);
}

#[test]
fn only_what_a_model_sees_changes_the_hashes() {
    let plain = spec(URL, json!({}));
    assert_eq!(
        conditions(&plain),
        json!({"model": {"name": "m"}, "agents": [{"name": "solver", "tools": ["calculator"]}]})
    );
    for (fields, paths, same_prompts) in [
        (json!({"model": {"requestTimeout": "1s"}, "termination": {"maxMessages": 20}}), vec![], true),
        (json!({"model": {"temperature": 0}}), vec!["model.temperature"], true),
        (json!({"answer": {"marker": "A:"}}), vec!["answer.marker"], false),
        (json!({"tools": [{"name": "calculator", "description": "Sums."}]}), vec!["tools"], false),
    ] {
        let edited = spec(URL, fields);
        assert_eq!(canonical::differences(&conditions(&plain), &conditions(&edited)), paths);
        assert_eq!(prompt_bundle_hash(&plain) == prompt_bundle_hash(&edited), same_prompts);
    }
}

#[test]
fn a_new_team_has_a_status_that_is_behind_its_spec() {
    let crd = json!(<EvalTeam as kube::CustomResourceExt>::crd());
    let status = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"];
    assert_eq!(status["default"], json!({"observedGeneration": -1}));
}

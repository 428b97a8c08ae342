//! The `python` and `bash` tools and command tools, through `evalyard run`.

use serde_json::{Value, json};

use crate::harness::{Project, Ran, batch, merged, pick, script};

const RUN: [&str; 5] = ["run", "-f", "eval.json", "-o", "json"];

fn python(code: &str) -> Value {
    json!({"name": "python", "arguments": {"code": code}})
}

fn bash(command: &str) -> Value {
    json!({"name": "bash", "arguments": {"command": command}})
}

/// An agent that makes these calls, and answers with the last result.
fn coder(project: &Project, calls: &[Value], spec: Value) -> Value {
    let tools: std::collections::BTreeSet<_> = calls.iter().map(|call| call["name"].as_str()).collect();
    let agents = json!({"agents": [{"name": "solver", "tools": tools}]});
    project.team(merged(merged(script(json!({"calls": calls})), agents), spec))
}

/// The result or the error of each call.
async fn outcomes(project: &Project) -> Vec<String> {
    let query = "SELECT coalesce(tool_result, 'error: ' || tool_error) FROM events
                 WHERE message_type IN ('tool_result', 'tool_error') ORDER BY run_id, seq";
    serde_json::from_value::<Vec<[String; 1]>>(project.sql(query).await).unwrap().concat()
}

#[tokio::test]
async fn each_run_has_a_folder_of_its_own_that_holds_the_attachment() {
    let project = Project::new().await;
    project.write("numbers.txt", "20\n22\n");
    project.write("tasks.jsonl", r#"{"id": "t", "question": "Sum them.", "answer": 42, "file_name": "numbers.txt"}"#);
    let calls = [bash("ls; cat numbers.txt >>copy.txt"), python("print(sum(map(int, open('copy.txt'))))")];
    let spec = json!({"attempts": 3, "dataset": {"tasks": null, "path": "tasks.jsonl"}});
    let ran = project.run(&[coder(&project, &calls, json!({})), batch("sums", 0, spec)]).await;
    assert_eq!(outcomes(&project).await, ["numbers.txt", "42"].repeat(3));
    assert_eq!(ran.status()["passed"], 3);
}

#[tokio::test]
async fn code_cannot_read_the_key_the_database_or_the_gold_nor_connect_out() {
    let project = Project::new().await;
    let manifest = project.path("eval.json");
    let model = url::Url::parse(&project.model.base_url).unwrap().port().unwrap();
    let calls = [
        bash("env"),
        python("import os; open(f'/proc/{os.getppid()}/environ')"),
        python(&format!("open({manifest:?})")),
        python(&format!("import os; os.listdir({:?})", env!("CARGO_TARGET_TMPDIR"))),
        python("import socket; socket.socket(socket.AF_UNIX)"),
        python(&format!("import socket; socket.create_connection(('127.0.0.1', {model}))")),
    ];
    let key = json!({"model": {"apiKeySecretRef": {"name": "keys", "key": "MODEL_KEY"}}});
    project.declare(&[coder(&project, &calls, key), batch("sums", 1, json!({}))]);
    Ran::of(project.command(&RUN).env("MODEL_KEY", "sk-planted")).await.ok();

    let outcomes = outcomes(&project).await;
    let (environment, refusals) = outcomes.split_first().unwrap();
    assert!(environment.contains("PATH=") && !environment.contains("sk-planted") && !environment.contains("postgres"));
    assert_eq!(refusals.iter().filter(|it| it.contains("PermissionError")).count(), 5, "{refusals:#?}");
}

#[tokio::test]
async fn code_cannot_read_the_tests_that_will_grade_it() {
    let project = Project::new().await;
    let task = json!({"question": "Write f.", "answer": "assert f() == 'PLANTED'[:0]"});
    project.write("tasks.jsonl", task.to_string());
    let calls = [
        python(&format!("open({:?})", project.path("tasks.jsonl"))),
        // By now the scorer has tried the tests out, in a folder beside this one.
        bash("ls .."),
        bash("echo PLANTED >own.txt; env | grep PLANTED; grep -rl PLANTED ."),
        python("print('def f(): return str()')"),
    ];
    let spec = json!({"dataset": {"tasks": null, "path": "tasks.jsonl"}, "scoring": {"scorer": "Tests"}});
    let ran = project.run(&[coder(&project, &calls, json!({})), batch("code", 0, spec)]).await;
    let outcomes = outcomes(&project).await;
    assert!(outcomes[..2].iter().all(|outcome| outcome.contains("Permission denied")), "{outcomes:#?}");
    assert_eq!(outcomes[2], "./own.txt");
    assert_eq!(ran.status()["passed"], 1);
}

#[tokio::test]
async fn a_venv_beside_the_manifest_works_and_opens_nothing_else() {
    let project = Project::new().await;
    let mut venv = tokio::process::Command::new("python3");
    Ran::of(venv.args(["-m", "venv", "--without-pip"]).arg(project.path("."))).await.ok();
    let version = std::fs::read_dir(project.path("lib")).unwrap().next().unwrap().unwrap().path();
    std::fs::write(version.join("site-packages/installed.py"), "print('imported')").unwrap();

    let calls = [python("import installed"), python(&format!("open({:?})", project.path("eval.json")))];
    project.declare(&[coder(&project, &calls, json!({})), batch("sums", 1, json!({}))]);
    let path = format!("{}:{}", project.path("bin").display(), std::env::var("PATH").unwrap());
    Ran::of(project.command(&RUN).env("PATH", path)).await.ok();
    let outcomes = outcomes(&project).await;
    assert!(outcomes[0] == "imported" && outcomes[1].contains("PermissionError"), "{outcomes:#?}");
}

#[tokio::test]
async fn the_model_is_told_how_its_code_failed_and_the_run_goes_on() {
    let project = Project::new().await;
    let calls = [bash("sleep 300"), python("print('x' * 9000); 1 / 0"), python("pass"), python("print(1001)")];
    let limits = json!({"sandbox": {"maxOutput": "1Ki"}, "tools": [{"name": "bash", "timeout": "200ms"}]});
    let status = project.run(&[coder(&project, &calls, limits), batch("sums", 1, json!({}))]).await.status();
    assert_eq!(pick(&status, &["passed", "toolErrors"]), json!([1, 2]));

    let outcomes = outcomes(&project).await;
    assert_eq!(outcomes[0], "error: the code was stopped at its time limit of 200ms");
    let phrases = ["error: the code exited with code 1", "[7977 bytes left out]", "ZeroDivisionError"];
    assert!(phrases.iter().all(|phrase| outcomes[1].contains(phrase)), "{}", outcomes[1]);
    assert_eq!(outcomes[2], "The code ran, and printed nothing.");
}

#[tokio::test]
async fn without_landlock_no_code_runs_and_the_batch_is_blocked() {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};

    let project = Project::new().await;
    let mark = project.path("ran");
    project.declare(&[
        coder(&project, &[python(&format!("open({mark:?}, 'w')"))], json!({})),
        batch("sums", 2, json!({})),
    ]);
    let (calls, missing) = ([(libc::SYS_landlock_create_ruleset, vec![])], SeccompAction::Errno(libc::ENOSYS as u32));
    let old_kernel =
        SeccompFilter::new(calls.into(), SeccompAction::Allow, missing, std::env::consts::ARCH.try_into().unwrap());
    let old_kernel = BpfProgram::try_from(old_kernel.unwrap()).unwrap();
    let mut command = project.command(&RUN);
    // SAFETY: it only makes system calls.
    unsafe { command.pre_exec(move || seccompiler::apply_filter(&old_kernel).map_err(std::io::Error::other)) };

    let ran = Ran::of(&mut command).await;
    ran.assert_fails_saying(&["ToolUnavailable", "Landlock"]);
    assert_eq!(pick(&ran.status(), &["completed", "crashed"]), json!([0, 0]));
    assert!(!mark.exists());
}

#[tokio::test]
async fn code_that_could_never_run_blocks_the_batch_before_it_spends() {
    let project = Project::new().await;
    let starved = json!({"sandbox": {"memory": "1Mi"}});
    let ran = project.run(&[coder(&project, &[python("print(1001)")], starved), batch("sums", 1, json!({}))]).await;
    ran.assert_fails_saying(&["ToolUnavailable", "sandbox.memory"]);
    assert_eq!(project.served().await, Value::Null);
}

fn lookup(code: &str) -> (Value, Value) {
    let env = json!([{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "keys", "key": "TOOL_KEY"}}}]);
    let program = json!({"command": ["python3", "-c", format!("import json, os, sys; {code}")], "env": env});
    let tools = json!({"tools": [{"name": "lookup", "description": "Looks it up.", "program": program}]});
    (json!({"name": "lookup", "arguments": {"word": "a'; $(b)"}}), tools)
}

#[tokio::test]
async fn a_command_tool_starts_beside_its_manifest_with_its_arguments_and_only_its_own_key() {
    let project = Project::new().await;
    let (call, tools) = lookup(
        "print(json.load(sys.stdin)['word'], os.environ['TOKEN'], os.getenv('EVALYARD_DATABASE_URL'), open('n').read())",
    );
    project.declare(&[coder(&project, &[call], tools), batch("sums", 1, json!({}))]);
    project.write("evals/n", "beside");
    std::fs::rename(project.path("eval.json"), project.path("evals/eval.json")).unwrap();
    Ran::of(project.command(&["run", "-f", "evals/eval.json"]).env("TOOL_KEY", "tool-planted")).await.ok();
    assert_eq!(outcomes(&project).await, ["a'; $(b) [secret] None beside"]);
}

#[tokio::test]
async fn a_command_tool_says_by_its_exit_code_whether_the_call_failed_or_the_tool_is_gone() {
    let project = Project::new().await;
    let run = async |name: &str, code: u8| {
        let (call, tools) = lookup(&format!("print('no luck', file=sys.stderr); sys.exit({code})"));
        project.declare(&[coder(&project, &[call], tools), batch(name, 1, json!({}))]);
        Ran::of(project.command(&RUN).env("TOOL_KEY", "tool-planted")).await
    };
    assert_eq!(run("failed", 1).await.status()["completed"], 1);
    assert_eq!(outcomes(&project).await, ["error: the program exited with code 1\nno luck"]);

    let gone = run("gone", 69).await;
    gone.assert_fails_saying(&["ToolUnavailable", "no luck"]);
    assert_eq!(pick(&gone.status(), &["completed", "crashed"]), json!([0, 0]));
}

#[tokio::test]
async fn a_command_tool_that_is_missing_blocks_before_any_call_and_is_mended_in_place() {
    let project = Project::new().await;
    project.write("lookup.py", "print('found')");
    let run = async |script: &str| {
        let tools = json!([{"name": "lookup", "description": "d", "program": {"command": ["python3", script]}}]);
        let team = coder(&project, &[json!({"name": "lookup", "arguments": {}})], json!({"tools": tools}));
        project.run(&[team, batch("sums", 1, json!({"batchId": "pinned"}))]).await
    };
    run("lokup.py").await.assert_fails_saying(&["ToolUnavailable", "lokup.py"]);
    assert_eq!(project.served().await, Value::Null);
    assert_eq!(run("lookup.py").await.status()["completed"], 1);
}

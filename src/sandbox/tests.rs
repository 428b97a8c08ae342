//! Folders and programs behave alike in child processes and through a sidecar's socket.

mod confinement;

use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};

use super::*;

fn settings(fields: Value) -> api::Sandbox {
    serde_json::from_value(fields).unwrap()
}

fn file(name: &str, content: &str) -> File {
    File { name: name.into(), content: content.to_owned().into() }
}

fn shell(script: &str) -> Program {
    Program { command: ["bash", "-c", script].map(String::from).into(), ..Program::default() }
}

async fn bash(folder: &Folder, script: &str) -> Output {
    folder.run(&["bash", "-c", script], &[]).await.unwrap()
}

/// A local sandbox, and one whose sidecars serve confined code and `program`.
fn places(program: &Program) -> ([Sandbox; 2], TempDir) {
    let sockets = TempDir::new().unwrap();
    for sidecar in [Sidecar::Sandbox { image: api::Sandbox::default().image }, Sidecar::Program(program.clone())] {
        let socket = sidecar.socket(sockets.path());
        std::fs::create_dir(socket.parent().unwrap()).unwrap();
        tokio::spawn(async move { sidecar::serve(&socket).await.unwrap() });
    }
    ([Sandbox::default(), Sandbox(Place::Sidecars(sockets.path().into()))], sockets)
}

async fn eventually(what: &str, holds: impl Fn() -> bool) {
    let wait = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(60), wait).await.expect(what);
}

async fn all_end(processes: &str) {
    assert!(!processes.trim().is_empty());
    for process in processes.split_whitespace().map(|id| id.parse::<u32>().unwrap()) {
        let state = || std::fs::read_to_string(format!("/proc/{process}/stat"));
        eventually("the process ends", || state().ok().is_none_or(|state| state.contains(") Z "))).await;
    }
}

#[tokio::test]
async fn a_folder_holds_its_files_between_executions_and_goes_when_dropped() {
    let (places, _sockets) = places(&Program::default());
    for sandbox in places {
        let folder = sandbox.folder(&settings(json!({})), &[file("in/a.txt", "one ")]).await.unwrap();
        assert!(folder.run(&["bash", "-c", "cat in/a.txt - >b.txt"], b"two").await.unwrap().ending.is_success());
        let output = bash(&folder, "cat b.txt; echo oops >&2; chmod 0 in .; exit 3").await;
        assert_eq!(
            output,
            Output { ending: Ending::Exited(3), stdout: "one two".into(), stderr: "oops\n".into(), cut_from: None }
        );

        let path = PathBuf::from(bash(&folder, "pwd").await.stdout.trim());
        assert!(path.exists());
        drop(folder);
        eventually("the folder goes", || !path.exists()).await;
    }
}

#[tokio::test]
async fn a_file_cannot_be_put_outside_its_folder() {
    let outside = TempDir::new().unwrap();
    let target = outside.path().join("file");
    for name in [target.display().to_string(), format!("../{}/file", outside.path().file_name().unwrap().display())] {
        let made = Sandbox::default().folder(&settings(json!({})), &[file(&name, "")]).await;
        assert!(matches!(made, Err(Error::Unavailable(problem)) if problem.contains("relative path")));
        assert!(!target.exists());
    }
}

#[tokio::test]
async fn long_output_keeps_its_start_and_its_end() {
    let (places, _sockets) = places(&Program::default());
    for sandbox in places {
        let folder = sandbox.folder(&settings(json!({"maxOutput": "1Ki"})), &[]).await.unwrap();
        let Output { stdout, cut_from, ending, .. } = bash(&folder, "seq 100000").await;
        assert!(cut_from.is_some() && ending.is_success() && stdout.len() < 1100);
        assert!(stdout.starts_with("1\n2\n") && stdout.ends_with("100000\n"), "{stdout}");
        assert!(stdout.contains("[587871 bytes left out]"), "{stdout}");
    }
}

#[tokio::test]
async fn no_process_outlives_its_execution_even_in_a_group_of_its_own() {
    let (places, _sockets) = places(&Program::default());
    for sandbox in places {
        let folder = sandbox.folder(&settings(json!({})), &[]).await.unwrap();
        let output = bash(&folder, "sleep 300 & echo $!; set -m; sleep 300 & echo $!; setsid -w true").await;
        assert!(output.stderr.contains("not permitted"), "{output:?}");
        all_end(&output.stdout).await;
    }
}

#[tokio::test]
async fn cancelling_an_execution_kills_it() {
    let (places, _sockets) = places(&Program::default());
    for sandbox in places {
        let folder = sandbox.folder(&settings(json!({"timeout": "5m"})), &[]).await.unwrap();
        let ids = Path::new(bash(&folder, "pwd").await.stdout.trim()).join("ids");
        tokio::select! {
            output = bash(&folder, "sleep 300 & echo $$ $! >new; mv new ids; wait") => panic!("{output:?}"),
            () = eventually("the code starts", || ids.exists()) => {}
        }
        all_end(&std::fs::read_to_string(ids).unwrap()).await;
    }
}

#[tokio::test]
async fn a_missing_program_or_script_is_found_out_without_running_it() {
    for (command, is_present) in [
        (&["no-such-program"][..], false),
        (&["./Cargo.toml"], false),
        (&["bash", "no-such-script.sh"], false),
        (&["bash", "Cargo.toml"], true),
        (&["bash", "-c", "exit 1"], true),
        (&["./dev", "no-such-script.sh"], true),
    ] {
        let program = Program { command: command.iter().map(|&word| word.into()).collect(), ..Program::default() };
        let (places, _sockets) = places(&program);
        for sandbox in places {
            assert_eq!(sandbox.find(&program).await.is_ok(), is_present, "{command:?}");
        }
    }
}

#[tokio::test]
async fn a_missing_interpreter_or_program_is_unavailable() {
    let program = Program { command: vec!["no-such-program".into()], ..Program::default() };
    let (places, _sockets) = places(&program);
    for sandbox in places {
        let folder = sandbox.folder(&settings(json!({})), &[]).await.unwrap();
        for error in [folder.run(&["no-such-program"], &[]).await.err(), sandbox.start(&program, &[]).await.err()] {
            assert!(
                matches!(&error, Some(Error::Unavailable(cause)) if cause.contains("no-such-program")),
                "{error:?}"
            );
        }
        assert!(matches!(folder.run(&["bash", "-c", "\0"], &[]).await, Err(Error::Failed(_))));
    }
}

#[tokio::test]
async fn a_program_streams_more_than_a_pipe_holds_and_reports_its_end() {
    let program = shell("cat $EVALYARD_FILES/a.txt -; seq 10000 >&2; exit 4");
    let (places, _sockets) = places(&program);
    let input = "0123456789".repeat(200_000);
    for sandbox in places {
        let process = sandbox.start(&program, &[file("a.txt", "file ")]).await.unwrap();
        let output = process.finish(input.as_bytes(), usize::MAX).await.unwrap();
        assert!(output.stdout == format!("file {input}"));
        assert_eq!(output.ending, Ending::Exited(4));
        assert!(output.stderr.ends_with("\n10000\n") && output.stderr.len() < 5000);
    }
}

#[tokio::test]
async fn a_program_answers_while_it_runs_and_dies_with_its_children_when_dropped() {
    let program = shell("read word; sleep 300 & echo $word $$ $!; wait");
    let (places, _sockets) = places(&program);
    for sandbox in places {
        let Process { mut stdin, stdout, exit } = sandbox.start(&program, &[]).await.unwrap();
        stdin.write_all(b"hello\n").await.unwrap();
        let line = BufReader::new(stdout).lines().next_line().await.unwrap().unwrap();
        drop(exit);
        all_end(line.strip_prefix("hello ").unwrap()).await;
    }
}

#[tokio::test]
async fn a_local_program_gets_only_the_variables_that_it_names() {
    let with_key = |key: &str| Program {
        env: serde_json::from_value(json!([
            {"name": "PLAIN", "value": "$(text)"},
            {"name": "KEY", "valueFrom": {"secretKeyRef": {"name": "keys", "key": key}}},
        ]))
        .unwrap(),
        ..shell("echo $PLAIN $KEY ${CARGO_PKG_NAME-unset}")
    };
    let process = Sandbox::default().start(&with_key("CARGO_PKG_NAME"), &[]).await.unwrap();
    assert_eq!(process.finish(&[], 100).await.unwrap().stdout, "$(text) evalyard unset\n");

    let error = Sandbox::default().start(&with_key("NEVER_SET"), &[]).await.err();
    assert!(matches!(error, Some(Error::Unavailable(cause)) if cause.contains("export NEVER_SET")));
}

//! Databases as people run them: small, and behind a pooler.

use std::time::Duration;

use evalyard::{
    model::loopback::{Server, says},
    store::{Store, private},
};
use futures::future::join_all;
use serde_json::json;
use tokio::{process::Command, sync::watch};

use crate::harness::{MACHINE, Project, batch, execute, sql};

const IN_FLIGHT: u32 = 200;

/// Runs each of 200 tasks in a worker process of its own, against a model that answers only once all have asked.
async fn run_all_at_once(project: &Project, owner_url: &str, worker_url: impl AsyncFn() -> String) {
    let asked = watch::Sender::new(0);
    let model = Server::start(move |_| {
        asked.send_modify(|asked| *asked += 1);
        let mut asked = asked.subscribe();
        async move {
            asked.wait_for(|asked| *asked >= IN_FLIGHT).await.unwrap();
            says("FINAL ANSWER: 1001")
        }
    });
    let model = model.await.unwrap();
    let team = project.team(json!({"model": {"baseUrl": model.base_url}}));
    let sums = |suspend| batch("sums", IN_FLIGHT, json!({"suspend": suspend, "execution": {"parallelism": IN_FLIGHT}}));
    let run = async |suspend| {
        project.declare(&[team.clone(), sums(suspend)]);
        project.evalyard(&["run", "-f", "eval.json", "-ojson", "--database-url", owner_url]).await
    };
    run(true).await.ok();
    execute(owner_url, "UPDATE batches SET paused = false").await;

    let url = worker_url().await;
    let worker = async |task: u32| {
        let task = task.to_string();
        let flags = ["worker", "--batch=1", "--owner=local", "--name", &task, "--task", &task, "--database-url", &url];
        project.evalyard(&flags).await
    };
    for worker in join_all((1..=IN_FLIGHT).map(worker)).await {
        worker.ok();
    }
    let status = run(false).await.status();
    assert_eq!([&status["completed"], &status["passed"]], [IN_FLIGHT, 1]);
    assert_eq!(status["tokens"]["total"], 15 * IN_FLIGHT);
}

#[tokio::test]
async fn two_hundred_workers_share_fifty_connections() {
    let _machine = MACHINE.lock().await;
    let project = Project::new().await;
    let server = private::start(&project.path("small")).await.unwrap();
    execute(server.url(), "ALTER SYSTEM SET max_connections = 50").await;
    drop(server);
    let server = private::start(&project.path("small")).await.unwrap();
    assert_eq!(sql(server.url(), "SELECT current_setting('max_connections')").await.unwrap(), json!([["50"]]));

    let as_tenant = async || {
        let tenant = Store::new(server.url()).unwrap().admit_tenant("default").await.unwrap();
        server.url().replacen("evalyard@", &format!("{}:{}@", tenant.role, tenant.password), 1)
    };
    run_all_at_once(&project, server.url(), as_tenant).await;
}

#[tokio::test]
async fn two_hundred_workers_and_every_command_work_through_pgbouncer_in_transaction_mode() {
    let _machine = MACHINE.lock().await;
    let project = Project::new().await;
    let direct = url::Url::parse(&project.database_url).unwrap();
    let sockets = direct.query_pairs().find(|(name, _)| name == "host").unwrap().1;
    let database =
        format!("host='{sockets}' port={} dbname={} user=evalyard", direct.port().unwrap(), &direct.path()[1..]);
    let listen = project.path("pooler");
    std::fs::create_dir(&listen).unwrap();
    let settings = format!("unix_socket_dir = {}\nauth_type = any\npool_mode = transaction", listen.display());
    let sizes = "max_client_conn = 300\ndefault_pool_size = 4\nserver_round_robin = 1";
    project.write("pgbouncer.ini", format!("[databases]\nresults = {database}\n[pgbouncer]\n{settings}\n{sizes}\n"));

    // It refuses to be root, but needs root's way to the server's socket.
    let as_nobody = ["--reuid=65534", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"];
    let mut pooler = Command::new("setpriv");
    pooler.args(if nix::unistd::geteuid().is_root() { &as_nobody[..] } else { &[] });
    let _pooler =
        pooler.args(["pgbouncer", "--quiet"]).arg(project.path("pgbouncer.ini")).kill_on_drop(true).spawn().unwrap();
    let url = format!("postgres://evalyard@localhost:6432/results?host={}&sslmode=disable", listen.display());
    let listening = async {
        while !listen.join(".s.PGSQL.6432").exists() {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), listening).await.expect("no PgBouncer; ./dev test installs it");

    run_all_at_once(&project, &url, async || url.clone()).await;
    assert!(project.evalyard(&["report", "sums", "--database-url", &url]).await.ok().contains("0.005"));
}

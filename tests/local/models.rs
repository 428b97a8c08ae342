//! A model's endpoint as `evalyard run` meets it: outages, keys, proxies and the reply cache.

use std::{
    io::{self, BufRead, Read, Write},
    net::TcpListener,
    sync::Arc,
};

use evalyard::model::loopback::{Server, says};
use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt};

use crate::harness::{Project, Ran, batch, merged, pick};

#[tokio::test]
async fn an_endpoint_that_closes_every_connection_blocks_the_batch_and_crashes_nothing() {
    let project = Project::new().await;
    let relay = Server::listen(async |listener| {
        loop {
            listener.accept().await?;
        }
    });
    let relay = relay.await.unwrap();
    let team = project.team(json!({"model": {"baseUrl": relay.base_url}}));
    let ran = project.run(&[team, batch("sums", 20, json!({"execution": {"retries": 0}}))]).await;
    ran.assert_fails_saying(&["ModelUnavailable"]);
    assert_eq!(pick(&ran.status(), &["crashed", "pending"]), json!([0, 20]));
    assert!(ran.status()["modelCalls"]["errors"]["server_error"].as_u64() > Some(0));

    let status = project.run(&[project.team(json!({})), batch("sums", 20, json!({}))]).await.status();
    assert_eq!(pick(&status, &["batchId", "passed"]), json!(["sums", 20]));
}

#[tokio::test]
async fn init_writes_a_manifest_that_runs_in_anthropics_protocol() {
    let project = Project::new().await;
    project.evalyard(&["init", "--provider", "anthropic", "--base-url", &project.model.base_url]).await.ok();
    let ran = Ran::of(project.command(&["run", "-f", "evalyard.yaml", "-ojson"]).env("ANTHROPIC_API_KEY", "key")).await;
    assert_eq!(ran.status()["passed"], 5);
    assert_eq!(project.sql("SELECT DISTINCT finish_reason FROM events WHERE seq = 2").await, json!([["tool_use"]]));
}

#[tokio::test]
async fn a_key_that_the_server_says_back_is_neither_stored_nor_printed() {
    const KEY: &str = "sk-0123456789abcdef";
    let project = Project::new().await;
    let server = Server::start(async |_| says(&format!("FINAL ANSWER: {KEY}"))).await.unwrap();
    let model = json!({"baseUrl": server.base_url, "cache": true, "apiKeySecretRef": {"name": "llm", "key": "A_KEY"}});
    project.declare(&[project.team(json!({"model": model})), batch("sums", 1, json!({}))]);
    let ran = Ran::of(project.command(&["run", "-f", "eval.json"]).env("A_KEY", KEY).env("RUST_LOG", "trace")).await;
    let stored = project.sql("SELECT * FROM batches, teams, runs, tries, events, cached_replies").await.to_string();
    assert!(stored.contains("[hidden]") && !format!("{stored}{ran:?}").contains(KEY), "{stored}");
}

#[tokio::test]
async fn cached_replies_are_free_marked_and_kept_apart_by_attempt_and_namespace() {
    let project = Project::new().await;
    let team = project.team(json!({"model": {"price": {"inputPerMillion": 1, "outputPerMillion": 1}}}));
    let cached = |name, attempts| batch(name, 3, json!({"model": {"cache": true}, "attempts": attempts}));
    let figures = |ran: Ran| {
        let status = ran.status();
        json!([status["passed"], status["cachedReplies"], status["modelCalls"]["answered"]])
    };
    assert_eq!(figures(project.run(&[team.clone(), cached("first", 1)]).await), json!([3, null, 6]));

    let ran = project.run(&[team.clone(), cached("again", 1)]).await;
    assert_eq!(json!([ran.status()["tokens"]["total"], ran.status()["costUsd"]]), json!([0, null]));
    assert_eq!(figures(ran), json!([3, 6, 0]));
    let marks = "SELECT DISTINCT batch_id, cached_replies, cached, tokens FROM runs JOIN events USING (run_id)
                 WHERE cached OR (batch_id = 'again' AND tokens IS NOT NULL)";
    assert_eq!(project.sql(marks).await, json!([["again", 2, true, 0]]));

    assert_eq!(figures(project.run(&[team.clone(), cached("twice", 2)]).await), json!([6, 6, 6]));
    let elsewhere = merged(cached("first", 1), json!({"metadata": {"namespace": "other"}}));
    let team_elsewhere = merged(team.clone(), json!({"metadata": {"namespace": "other"}}));
    assert_eq!(figures(project.run(&[team_elsewhere, elsewhere]).await), json!([3, null, 6]));

    // Turning it off is another experiment, and the first of its history.
    let status = project.run(&[team, batch("first", 3, json!({}))]).await.status();
    assert_eq!(pick(&status, &["batchId", "cachedReplies", "streak"]), json!(["first-2", null, "PASSx1"]));
    assert_eq!(project.served().await["calls"], 24);
}

#[tokio::test]
async fn a_server_with_a_private_ca_is_reached_through_a_proxy() {
    let project = Project::new().await;
    let address = serve_https(&project);
    let (tunnel, mut tunnels) = tokio::sync::mpsc::unbounded_channel();
    let proxy = Server::listen(async move |listener| {
        loop {
            let mut client = tokio::io::BufReader::new(listener.accept().await?.0);
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") && client.read_line(&mut head).await? > 0 {}
            tunnel.send(head).unwrap();
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            let mut server = tokio::net::TcpStream::connect(address).await?;
            tokio::spawn(async move { tokio::io::copy_bidirectional(&mut client, &mut server).await });
        }
    });
    let proxy = proxy.await.unwrap();
    let team = project.team(json!({"model": {"baseUrl": format!("https://{address}/v1")}}));
    project.declare(&[team, batch("sums", 1, json!({}))]);
    let run = async |certificates: &str, no_proxy: &str| {
        let mut command = project.command(&["run", "-f", "eval.json", "-ojson", "--fresh"]);
        command.env("HTTPS_PROXY", proxy.base_url.trim_end_matches("/v1")).env("NO_PROXY", no_proxy);
        Ran::of(command.env("EVALYARD_CA_CERTS", certificates)).await
    };
    let ca = std::fs::read_to_string(project.path("ca.pem")).unwrap();

    run("ca.pem", "127.0.0.1").await.assert_fails_saying(&["EVALYARD_CA_CERTS", "not to its path"]);
    run("", "127.0.0.1").await.assert_fails_saying(&["ModelUnavailable", "EVALYARD_CA_CERTS"]);
    assert_eq!(run(&ca, "127.0.0.1").await.status()["passed"], 1);
    assert!(tunnels.is_empty());
    assert_eq!(run(&ca, "").await.status()["passed"], 1);
    assert!(tunnels.try_recv().unwrap().starts_with(&format!("CONNECT {address} ")));
}

/// Answers the first sum, under a certificate that the new `ca.pem` has signed.
fn serve_https(project: &Project) -> std::net::SocketAddr {
    for arguments in [
        "-subj /CN=ca -keyout ca.key -out ca.pem",
        "-subj /CN=model -keyout model.key -out model.pem -CA ca.pem -CAkey ca.key \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE",
    ] {
        let arguments = format!("req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 {arguments}");
        let mut openssl = std::process::Command::new("openssl");
        Ran::from(openssl.args(arguments.split(' ')).current_dir(project.path("")).output().unwrap()).ok();
    }
    #[allow(deprecated, reason = "it is the one provider of this build")]
    let config = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = config.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    let chain = vec![CertificateDer::from_pem_file(project.path("model.pem")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(project.path("model.key")).unwrap();
    let config = Arc::new(config.with_single_cert(chain, key).unwrap());

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let answer = move |socket| -> io::Result<()> {
        let tls = rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
        let (mut stream, mut head) = (io::BufReader::new(tls), String::new());
        while !head.ends_with("\r\n\r\n") && stream.read_line(&mut head)? > 0 {}
        let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
        stream.read_exact(&mut vec![0; length.unwrap_or(0)])?;
        let body = says("FINAL ANSWER: 1001").0.to_string();
        write!(stream.get_mut(), "HTTP/1.1 200 OK\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}", body.len())
    };
    // A client that distrusts the certificate breaks off.
    std::thread::spawn(move || listener.incoming().flatten().for_each(|socket| drop(answer(socket))));
    address
}

use futures::future::{BoxFuture, FutureExt, ready};
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};

use super::*;
use crate::model::{
    Call, Permit, Spend,
    loopback::{Server, says},
};

struct Free;

impl Meter for Free {
    fn permit<'a>(&'a self, _: Ask<'a>) -> BoxFuture<'a, Result<Permit<'a>, Fault>> {
        ready(Ok(Box::new(drop::<Call>) as Permit)).boxed()
    }

    fn record(&self, _: Spend) {}
}

const PATIENCE: Duration = Duration::from_millis(100);

fn endpoint(server: &Server, request_timeout: &str) -> Endpoint {
    let model = json!({"name": "m", "baseUrl": server.base_url, "requestTimeout": request_timeout});
    let model = serde_json::from_value(model).unwrap();
    let mut endpoint = Endpoint::new(http_client(&[], None).unwrap(), model, None).unwrap();
    endpoint.liveness.least_patience = PATIENCE;
    endpoint
}

async fn call(endpoint: &Endpoint, time_left: Duration) -> Result<Completion, Fault> {
    let request = || Outgoing { body: "{}".into(), tokens: 1, attempt: 1 };
    endpoint.call(&request(), &request, time_left, &Free).await
}

#[tokio::test]
async fn a_server_that_hangs_blocks_when_time_is_up_and_is_never_scored_as_a_slow_team() {
    let server = Server::listen(async |listener| {
        let mut held = Vec::new();
        loop {
            held.push(listener.accept().await?);
        }
    });
    let server = server.await.unwrap();
    for (request_timeout, time_left) in [("200ms", Duration::MAX), ("10m", Duration::from_millis(10))] {
        let outcome = call(&endpoint(&server, request_timeout), time_left).await;
        assert!(matches!(outcome, Err(Fault::ModelUnavailable(message)) if message.contains("restart the server")));
    }
}

#[tokio::test]
async fn a_server_that_takes_one_slow_request_at_a_time_is_waited_for() {
    let server = Server::listen(async |listener| {
        loop {
            let (mut stream, _) = listener.accept().await?;
            let _ = stream.read(&mut [0; 4096]).await;
            sleep(PATIENCE * 5).await;
            let body = says("Done.").0.to_string();
            let response = format!("HTTP/1.0 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            let _ = stream.write_all(response.as_bytes()).await;
        }
    });
    let server = server.await.unwrap();
    let endpoint = endpoint(&server, "10m");
    let outcome = call(&endpoint, Duration::MAX).await;
    assert!(matches!(outcome, Ok(Completion::Answered { reply, .. }) if reply.text == "Done."));
    assert!(matches!(call(&endpoint, PATIENCE).await, Ok(Completion::OutOfTime)));
}

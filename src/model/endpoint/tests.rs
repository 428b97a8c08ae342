use futures::future::{BoxFuture, FutureExt, ready};
use serde_json::json;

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

/// One call under the default `requestTimeout`.
async fn call(server: &Server, patience: Duration, time_left: Duration) -> Result<Completion, Fault> {
    let model = serde_json::from_value(json!({"name": "m", "baseUrl": server.base_url})).unwrap();
    let mut endpoint = Endpoint::new(http_client(&[], None).unwrap(), model, None).unwrap();
    endpoint.liveness.patience = patience;
    let request = || Outgoing { body: "{}".into(), tokens: 1, attempt: 1 };
    endpoint.call(&request(), &request, time_left, &Free).await
}

#[tokio::test]
async fn a_server_that_hangs_blocks_long_before_the_timeout_and_is_never_scored_as_a_slow_team() {
    let server = Server::listen(async |listener| {
        let mut held = Vec::new();
        loop {
            held.push(listener.accept().await?);
        }
    });
    let server = server.await.unwrap();
    for time_left in [Duration::MAX, Duration::from_millis(10)] {
        let outcome = call(&server, Duration::from_millis(200), time_left).await;
        assert!(matches!(outcome, Err(Fault::ModelUnavailable(message)) if message.contains("restart the server")));
    }
}

#[tokio::test]
async fn a_slow_model_on_a_living_server_is_waited_for() {
    let patience = Duration::from_secs(2);
    let server = Server::start(move |_| sleep(patience * 5 / 2).map(|()| says("Done."))).await.unwrap();
    let outcome = call(&server, patience, Duration::MAX).await;
    assert!(matches!(outcome, Ok(Completion::Answered { reply, .. }) if reply.text == "Done."));
}

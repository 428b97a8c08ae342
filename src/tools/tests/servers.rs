//! HTTP tools, and what holds for every tool with a server.

use super::*;

fn http_tool(url: &str, mut http: Value) -> Bench {
    http["endpoint"] = endpoint(url);
    let parameters = json!({"type": "object", "properties": {"city": {"type": "string"}}});
    let tool =
        json!({"name": "weather", "description": "d", "parameters": parameters, "maxOutputBytes": 500, "http": http});
    Bench::new(tool)
}

#[tokio::test]
async fn arguments_go_into_the_path_and_the_query_or_body_as_plain_values() {
    let site = Site::start(|_, _| answer(200, "sunny")).await;
    let get = http_tool(&format!("{}/v1?plan=free", site.url), json!({"method": "GET", "path": "/cities/{city}"}));
    assert_eq!(get.result(json!({"city": "../a b?", "days": [1, 2], "plan": "paid", "unit": null})).await, "sunny");
    assert_says(&get.error(json!({"city": ".."})).await, "\"city\"");
    http_tool(&site.url, json!({})).result(json!({"city": "Oslo"})).await;
    let [get, post] = &site.received()[..] else { panic!("two requests were due") };
    assert_eq!(get.line, "GET /v1/cities/..%2Fa%20b%3F?plan=free&days=1&days=2");
    assert_eq!(get.headers["authorization"], format!("Bearer {KEY}"));
    assert_eq!((&*post.line, &post.body[..]), ("POST /", &br#"{"city":"Oslo"}"#[..]));
}

#[tokio::test]
async fn a_status_fails_the_call_or_blocks_the_batch_and_never_shows_the_key() {
    let site = Site::start(|path, _| answer(path[1..].parse().unwrap_or(204), format!("you sent {KEY}"))).await;
    let bench = http_tool(&site.url, json!({"path": "{city}"}));
    assert_eq!(bench.result(json!({"city": 200})).await, "you sent [secret]");
    for status in [400, 404, 500, 504] {
        assert_says(&bench.error(json!({"city": status})).await, &format!("HTTP {status}"));
    }
    for (status, advice) in [(401, "key"), (403, "key"), (402, "quota"), (308, "endpoint.url"), (502, "down")] {
        assert_says(&bench.outage(json!({"city": status})).await, advice);
    }
    let posts = site.received().iter().filter(|request| request.line.starts_with("POST")).count();
    assert_eq!(posts, 10, "a POST that may have had its effect is not sent again");
    let lenient = http_tool(&site.url, json!({"path": "{city}", "errorStatuses": [403]}));
    assert_says(&lenient.error(json!({"city": 403})).await, "HTTP 403");
}

#[tokio::test]
async fn a_busy_server_is_waited_for_unless_it_asks_for_too_long() {
    let limited = |seconds| (StatusCode::TOO_MANY_REQUESTS, [("retry-after", seconds)]).into_response();
    let site = Site::start(move |_, before| match before {
        0 => limited("0"),
        1 => answer(503, ""),
        2 => answer(200, "x".repeat(495) + KEY),
        _ => limited("86400"),
    });
    let site = site.await;
    let bench = http_tool(&site.url, json!({}));
    assert_eq!(bench.result(json!({})).await, "x".repeat(495) + "[secr\n[The output was cut after 500 bytes.]");
    assert_says(&bench.outage(json!({})).await, "limits the rate");
}

#[tokio::test]
async fn a_silent_server_blocks() {
    let silent = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = json!({"url": format!("http://{}", silent.local_addr().unwrap()), "requestTimeout": "20ms"});
    let own = Bench::new(json!({"name": "own", "description": "d", "timeout": "1s", "http": {"endpoint": endpoint}}));
    let search = Bench::new(json!({"name": "web_search", "search": {"provider": "SearXNG", "endpoint": endpoint}}));
    let outages = tokio::join!(own.outage(json!({})), search.outage(json!({"query": "q"})));
    assert_says(&outages.0, "did not answer");
    assert_says(&outages.1, "did not answer");
}

#[tokio::test]
async fn a_slow_call_on_a_living_server_is_stopped() {
    let routes = Router::new().route("/", axum::routing::post(std::future::pending::<()>));
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let endpoint = json!({"url": format!("http://{}", listener.local_addr().unwrap())});
    let _server = AbortOnDropHandle::new(tokio::spawn(axum::serve(listener, routes).into_future()));
    let slow = Bench::new(json!({"name": "slow", "description": "d", "timeout": "2s", "http": {"endpoint": endpoint}}));
    assert_says(&slow.error(json!({})).await, "time limit of 2s");
}

#[tokio::test]
async fn a_wrong_address_or_a_server_that_fails_everything_blocks_at_the_first_call() {
    let site = Site::start(|path, _| answer(path[1..4].parse().unwrap(), "no")).await;
    let at = |status: u16, http| http_tool(&format!("{}/{status}", site.url), http);
    let city = || json!({"city": "Oslo"});
    for (status, http) in [(404, json!({})), (500, json!({})), (500, json!({"path": "{city}"}))] {
        assert_says(&at(status, http).outage(city()).await, "http.errorStatuses");
    }
    for (status, http) in [(404, json!({"path": "{city}"})), (500, json!({"errorStatuses": [500]}))] {
        assert_says(&at(status, http).error(city()).await, &format!("HTTP {status}"));
    }
}

#[tokio::test]
async fn only_a_failure_that_could_be_every_calls_raises_a_doubt() {
    let site = Site::start(|path, _| answer(path[1..].parse().unwrap_or(204), format!("you sent {KEY}"))).await;
    let bench = http_tool(&site.url, json!({"path": "{city}"}));
    assert_says(&bench.doubt(json!({"city": 404})).await.unwrap(), "HTTP 404");
    for status in [200, 400, 404] {
        assert_eq!(bench.doubt(json!({"city": status})).await, None, "{status}");
    }
    assert_says(&bench.doubt(json!({"city": 500})).await.unwrap(), "\"weather\"");
}

//! `web_search` and `fetch_url`.

use axum::response::Redirect;

use super::*;

fn searcher(provider: &str, url: &str) -> Bench {
    let search = json!({"provider": provider, "endpoint": endpoint(url), "maxResults": 2});
    Bench::new(json!({"name": "web_search", "search": search}))
}

fn hits() -> Response {
    let hit = |n| json!({"url": format!("https://example.com/{n}"), "title": format!("T{n}"), "content": "Text."});
    answer(200, json!({"results": [hit(1), hit(2), hit(3)], "unresponsive_engines": [["bing", "CAPTCHA"]]}))
}

#[tokio::test]
async fn both_providers_are_asked_in_their_own_way_and_give_urls() {
    let site = Site::start(|_, _| hits()).await;
    for (provider, url) in [("SearXNG", site.url.clone()), ("Tavily", format!("{}/search", site.url))] {
        let shown = searcher(provider, &url).result(json!({"query": "a&b"})).await;
        assert_eq!(shown, "T1\nhttps://example.com/1\nText.\n\nT2\nhttps://example.com/2\nText.");
    }
    let [searxng, tavily] = &site.received()[..] else { panic!("two requests were due") };
    assert_eq!([&searxng.line, &tavily.line], ["GET /search?q=a%26b&format=json", "POST /search"]);
    assert_eq!(tavily.body, json!({"query": "a&b", "max_results": 2}).to_string());
    assert_eq!(tavily.headers["authorization"], format!("Bearer {KEY}"));
}

#[tokio::test]
async fn a_search_that_fails_alone_is_an_error_but_one_of_all_blocks() {
    let shut_out = || answer(200, json!({"results": [], "unresponsive_engines": [["google", "CAPTCHA"]]}));
    let site = Site::start(move |path, _| match path {
        _ if path.starts_with("/spent") => answer(432, KEY),
        _ if path.starts_with("/html") => answer(200, "<html>"),
        _ if path.starts_with("/banned") || path.contains("q=rare") => shut_out(),
        _ if path.contains("q=long") => answer(400, "too long"),
        _ => hits(),
    });
    let site = site.await;
    let working = searcher("SearXNG", &site.url);
    assert_eq!(working.result(json!({"query": "rare"})).await, "No results.");
    assert_says(&working.error(json!({"query": "long"})).await, "too long");
    let cases = [("spent", "quota"), ("html", "every search fails"), ("banned", "no engine")];
    let outages = cases.map(async |(path, phrase)| {
        assert_says(&searcher("SearXNG", &format!("{}/{path}", site.url)).outage(json!({"query": "q"})).await, phrase);
    });
    futures::future::join_all(outages).await;
}

#[tokio::test]
async fn no_spelling_name_or_redirect_reaches_a_host_that_is_not_listed() {
    let private = Site::start(|_, _| answer(200, "private")).await;
    let port = private.address.rsplit(':').next().unwrap();
    let open = Site::start(|path, _| Redirect::to(path.strip_prefix("/?to=").unwrap()).into_response()).await;
    let closed = Bench::new(json!({"name": "fetch_url"}));
    let listing = Bench::new(json!({"name": "fetch_url", "fetch": {"allow": [open.address]}}));
    for host in ["127.0.0.1", "2130706433", "[::ffff:127.0.0.1]", "localhost"] {
        let url = format!("http://{host}:{port}/");
        assert_says(&closed.error(json!({"url": url})).await, "fetch.allow");
        assert_says(&listing.error(json!({"url": url})).await, "fetch.allow");
        assert_says(&listing.error(json!({"url": format!("{}/?to={url}", open.url)})).await, "fetch.allow");
    }
    assert_eq!((open.received().len(), private.received().len()), (4, 0));
}

#[tokio::test]
async fn a_page_comes_with_its_urls_and_one_that_is_down_is_only_an_error() {
    let site = Site::start(|path, before| match path {
        "/old" => Redirect::permanent("new").into_response(),
        "/new" => ([("content-type", "text/plain; charset=ISO-8859-1")], &b"caf\xe9"[..]).into_response(),
        "/loop" => Redirect::to("/loop").into_response(),
        "/long" => answer(200, format!("{before} ").repeat(400)),
        _ => answer(path[1..].parse().unwrap(), ""),
    });
    let site = site.await;
    let bench = Bench::new(json!({"name": "fetch_url", "maxOutputBytes": 500, "fetch": {"allow": [site.address]}}));
    let at = |path: &str| json!({"url": format!("{}/{path}", site.url)});
    assert_says(&bench.result(at("long")).await, "\n0 0 ");
    assert_says(&bench.result(json!({"url": at("long")["url"], "part": 2})).await, "\n0 0 ");
    assert_eq!(bench.result(at("old")).await, format!("URL: {0}/old\nRedirected to: {0}/new\n\ncafé", site.url));
    assert_says(&bench.error(at("loop")).await, "redirects more than");
    for status in ["401", "429", "503"] {
        assert_says(&bench.error(at(status)).await, status);
    }
}

#[tokio::test]
async fn a_name_is_fetched_once_all_its_addresses_have_passed() {
    let site = Site::on("localhost", |_, _| answer(200, "hello")).await;
    let port = site.address.rsplit(':').next().unwrap();
    let allow = ["127.0.0.1", "[::1]"].map(|host| format!("{host}:{port}"));
    let bench = Bench::new(json!({"name": "fetch_url", "fetch": {"allow": allow}}));
    assert_says(&bench.result(json!({"url": format!("http://localhost:{port}/")})).await, "hello");
}

#[tokio::test]
async fn reaching_no_site_raises_a_doubt() {
    // It holds the port and does not listen.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = closed.local_addr().unwrap();
    let bench = Bench::new(json!({"name": "fetch_url", "fetch": {"allow": [address]}}));
    let page = json!({"url": format!("http://{address}/")});
    assert_says(&bench.error(page.clone()).await, "did not answer");
    assert_says(&bench.doubt(page).await.unwrap(), "route out");
}

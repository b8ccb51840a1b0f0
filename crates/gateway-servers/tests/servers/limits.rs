//! The limits in the manual: each holds what it says, and refuses more.

use gateway_servers::{Builtin, Context};
use serde_json::{Value, json};

use crate::{
    Client, Fixture, start,
    web::{Site, reply},
};

const KIB: usize = 1024;

/// A tool, its limit, part of its refusal, and arguments of a given size.
type Limit<'a> = (&'static str, usize, &'a str, &'a dyn Fn(usize) -> Value);

async fn hold(client: &Client, limits: &[Limit<'_>]) {
    for &(tool, limit, refusal, of_size) in limits {
        client.ok(tool, of_size(limit)).await;
        for size in [limit + 1, 8 * limit] {
            client.fails(tool, of_size(size), refusal).await;
        }
    }
}

fn text(bytes: usize) -> String {
    "a".repeat(bytes)
}

/// `start`, filled up to this size.
fn padded(start: &str, filler: &str, bytes: usize) -> String {
    start.to_owned() + &filler.repeat(bytes - start.len())
}

fn count(list: &Value) -> usize {
    list.as_array().unwrap().len()
}

#[test]
fn of_options() {
    for (builtin, name, max) in [
        (Builtin::Browser, "max_bytes", 16_u64 << 20),
        (Builtin::Browser, "timeout_ms", 600_000),
        (Builtin::Db, "max_rows", 100_000),
        (Builtin::Db, "max_bytes", 4 << 20),
        (Builtin::Db, "timeout_ms", 600_000),
        (Builtin::Repo, "refresh_ms", 30 * 86_400_000),
        (Builtin::Terminal, "timeout_ms", 3_600_000),
    ] {
        assert_eq!(builtin.options_schema()["properties"][name]["maximum"], max, "{name}");
        let check = |value: u64| match builtin {
            Builtin::Repo => builtin.check(&json!({name: value, "url": "origin"})),
            _ => builtin.check(&json!({name: value})),
        };
        check(max).unwrap();
        for value in [0, max + 1, u64::MAX] {
            let refusal = check(value).unwrap_err().to_string();
            assert!(refusal.contains(&format!("`{name}` must be from 1 to {max}")), "{refusal}");
        }
    }
}

#[tokio::test]
async fn of_browser() {
    let site = Site::start(|path| match path.trim_start_matches('/').parse::<usize>() {
        Ok(hops @ 1..) => reply(&format!("302 Go\r\nlocation: /{}", hops - 1), ""),
        _ => reply("200 OK", format!("<title>{0}</title>{0}", "word ".repeat(24_000))),
    })
    .await;
    let options = json!({"allow_private": [site.host]});
    let (browser, url) =
        (start(Builtin::Browser, options, &Context::default()).await, site.url("/"));
    let limits: &[Limit<'_>] = &[
        ("navigate", 4096, "longer than 4096", &|n| json!({"url": padded(&url, "a", n)})),
        ("navigate", 10, "more than 10 times", &|n| json!({"url": format!("{url}{n}")})),
        ("find_in_page", 256, "longer than 256", &|n| json!({"url": url, "query": text(n)})),
        ("extract_links", 256, "longer than 256", &|n| json!({"url": url, "contains": text(n)})),
    ];
    hold(&browser, limits).await;
    let page = browser.ok("extract_text", json!({"url": url, "max_chars": u32::MAX})).await;
    assert_eq!(page["next_offset"], 100_000);
    assert_eq!(page["title"], "word ".repeat(60) + "…");
    let all = json!({"url": url, "query": "word", "limit": u32::MAX});
    assert_eq!(count(&browser.ok("find_in_page", all).await["matches"]), 100);
}

#[tokio::test]
async fn of_db() {
    let db = start(Builtin::Db, json!({"url": "sqlite::memory:"}), &Context::default()).await;
    let with = |sql: &str, value: Value| json!({"sql": sql, "params": [value]});
    let list = |item: &str, n: usize| vec![item; n].join(",");
    let limits: &[Limit<'_>] = &[
        ("query", 64 * KIB, "longer than 65536", &|n| json!({"sql": padded("SELECT 1", " ", n)})),
        ("query", 256, "columns", &|n| json!({"sql": format!("SELECT {}", list("1", n))})),
        (
            "query",
            1000,
            "more than 1000",
            &|n| json!({"sql": format!("SELECT 1 IN ({}) AS a", list("?", n)), "params": vec![1; n]}),
        ),
        ("query", 64 * KIB, "longer than 64 KiB", &|n| with("SELECT length(?)", text(n).into())),
        ("query", KIB * KIB, "too big", &|n| with("SELECT length(zeroblob(?))", n.into())),
        ("query", KIB, "too complex", &|n| with("SELECT 'a' LIKE ?", text(n).into())),
        ("list_tables", 256, "longer than 256", &|n| json!({"table": text(n)})),
        ("list_tables", 256, "longer than 256", &|n| json!({"schema": text(n)})),
    ];
    hold(&db, limits).await;
}

#[tokio::test]
async fn of_kb() {
    let kb = Fixture::of(Builtin::Kb, json!({})).await;
    (0..101).for_each(|number| kb.write(&format!("{number}/a.md"), "walrus"));
    hold(&kb, &[("search", 4096, "longer than 4096", &|n| json!({"query": text(n)}))]).await;
    let found = kb.ok("search", json!({"query": "walrus", "limit": u32::MAX})).await;
    assert_eq!((count(&found["hits"]), &found["truncated"]), (50, &json!(true)));
    let listed = kb.ok("list_sources", json!({})).await;
    assert_eq!((count(&listed["sources"]), &listed["truncated"]), (100, &json!(true)));

    let file = |n: usize| {
        kb.write("big.txt", " ".repeat(n));
        json!({"id": "big.txt"})
    };
    hold(&kb, &[("fetch", KIB * KIB, "no document", &file)]).await;
}

#[tokio::test]
async fn of_repo() {
    let repo = Fixture::of(Builtin::Repo, json!({})).await;
    let deep = |levels: usize| vec!["d"; levels].join("/");
    repo.write(&deep(64), "");
    let line = |n: usize| {
        repo.write("line", text(n - 1) + "\n");
        json!({"query": "b", "path": "line", "case_sensitive": true})
    };
    let limits: &[Limit<'_>] = &[
        ("list_dir", 4096, "longer than 4096", &|n| json!({"path": padded(".", "/", n)})),
        ("read_file", 64, "too deeply", &|n| json!({"path": deep(n)})),
        ("search_code", KIB, "longer than 1024", &|n| json!({"query": text(n)})),
        ("search_code", KIB, "longer than 1024", &|n| json!({"query": "a", "glob": text(n)})),
        ("search_code", 8 * KIB * KIB, "line too long", &line),
    ];
    hold(&repo, limits).await;
    #[cfg(unix)]
    {
        repo.link("here", ".");
        let path = |n: usize| json!({"path": "here/".repeat(n)});
        hold(&repo, &[("list_dir", 40, "too many symlinks", &path)]).await;
    }
}

#[cfg(unix)]
#[tokio::test]
async fn of_terminal() {
    let shell = Fixture::of(Builtin::Terminal, json!({"allow": ["true"]})).await;
    let run = |name: &str, value: Value| json!({"command": "true", name: value});
    let limits: &[Limit<'_>] = &[
        ("exec", 1024, "more than 1024", &|n| run("args", json!(vec!["a"; n]))),
        ("exec", 64 * KIB, "longer than 65536", &|n| run("args", json!(["a", text(n - 1)]))),
        ("exec", KIB * KIB, "longer than", &|n| run("stdin", text(n).into())),
        ("write_file", KIB * KIB, "longer than", &|n| json!({"path": "a", "content": text(n)})),
    ];
    hold(&shell, limits).await;
}

#[tokio::test]
async fn of_ticket() {
    let tickets = start(Builtin::Ticket, json!({}), &Context::default()).await;
    let draft = |name: &str, value: Value| json!({"title": "a", name: value});
    let labels = |n: usize| Value::from_iter((0..n).map(|number| number.to_string()));
    let limits: &[Limit<'_>] = &[
        ("create", 512, "longer than 512", &|n| json!({"title": text(n)})),
        ("search", 512, "longer than 512", &|n| json!({"query": text(n)})),
        ("create", 64 * KIB, "longer than 65536", &|n| draft("description", text(n).into())),
        ("create", 128, "longer than 128", &|n| draft("assignee", text(n).into())),
        ("create", 128, "longer than 128", &|n| draft("project", text(n).into())),
        ("create", 128, "longer than 128", &|n| draft("labels", json!([text(n)]))),
        ("create", 32, "more than 32", &|n| draft("labels", labels(n))),
        ("update", 16 * KIB, "longer than 16384", &|n| json!({"id": "1", "comment": text(n)})),
    ];
    hold(&tickets, limits).await;

    let comment = json!({"id": "3", "comment": "c"});
    for _ in 0..200 {
        assert_eq!(tickets.call("update", comment.clone()).await.0.is_error, Some(false));
        tickets.call("create", json!({"title": "a"})).await;
    }
    tickets.fails("update", comment, "at most 200 comments").await;
    assert_eq!(count(&tickets.ok("search", json!({"limit": u32::MAX})).await["tickets"]), 100);
}

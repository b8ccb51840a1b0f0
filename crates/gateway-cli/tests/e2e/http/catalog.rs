//! What lets a client keep its lists.

use serde_json::json;

use super::modern;
use crate::harness::{Site, Web, names, wait_until};

fn tag(web: &Web) -> String {
    web.get("/catalog").is(200).header("etag").to_owned()
}

#[test]
fn the_catalog_is_revalidated_until_it_changes() {
    let (site, _) = Site::with(json!({}));
    let service = site.serve();
    let first = tag(&service);
    let revalidate = |held: &str| service.send("GET", "/catalog", &[("if-none-match", held)], "");
    assert_eq!(revalidate(&first).is(304).text(), "");
    revalidate(&format!(r#""other", W/{first}"#)).is(304);

    service.execute("fx", "echo", json!({"tools": ["echo", "new"]})).message().ok();
    wait_until("the new tool", || revalidate(&first).status == 200);
    let (second, catalog) = (tag(&service), service.get("/catalog").json());
    assert_eq!(
        (names(&catalog["tools"]), &catalog["tools"][1]["server"]),
        (vec!["echo".into(), "new".into()], &json!("fx"))
    );

    site.agents(
        json!({"default": {"allow": {"servers": ["*"]}, "deny": {"tools": {"fx": ["new"]}}}}),
    );
    wait_until("the new rules", || revalidate(&second).status == 200);
    assert_eq!(tag(&service), first);
}

#[test]
fn the_version_is_each_callers_own_and_the_same_on_every_replica() {
    let (site, _) = Site::with(json!({"tools": ["echo", "drop"], "sleep_ms": 300}));
    let narrow = json!({"allow": {"servers": ["fx"], "tools": {"fx": ["echo"]}}});
    site.agents(json!({"wide": {"allow": {"servers": ["*"]}}, "narrow": narrow}));
    let tokens = ["wide", "narrow"]
        .map(|agent| json!({"token": format!("{agent}-0123456789abcdef"), "agent": agent}));
    site.settings(json!({"auth": {"tokens": tokens}, "http": {"list_ttl_ms": 1234}}));
    let versions = ["one", "two"].map(|state| {
        let replica = site.http(&[]).env("GATEWAY_STATE_DIR", site.path(state)).serve();
        tokens.each_ref().map(|token| {
            let web = replica.with(token["token"].as_str().unwrap());
            let [tools, ..] =
                ["tools/list", "prompts/list", "resources/list", "resources/templates/list"].map(
                    |method| {
                        let list = web
                            .post("/mcp", &modern(method, json!({})), &[])
                            .unwrap()
                            .message()
                            .result();
                        assert_eq!(
                            (&list["ttlMs"], &list["cacheScope"]),
                            (&json!(1234), &json!("private"))
                        );
                        assert!(list["_meta"]["catalogVersion"].is_string());
                        list["_meta"]["catalogVersion"].to_string()
                    },
                );
            assert_eq!(tools, tag(&web));
            tools
        })
    });
    assert_eq!(versions[0], versions[1]);
    assert_ne!(versions[0][0], versions[0][1]);
}

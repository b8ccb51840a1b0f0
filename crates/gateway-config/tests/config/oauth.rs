//! The `oauth` key of an entry.

use gateway_config::OAuth;
use serde_json::{Value, json};

use crate::{assert_unusable, environment, parse_entry};

const URL: &str = "https://mcp.example/mcp";

#[track_caller]
fn read(entry: &Value) -> Option<OAuth> {
    let file = parse_entry(entry, &environment());
    assert_eq!(file.warnings(), []);
    file.servers()[0].oauth.clone()
}

#[test]
fn each_clients_spelling_is_read() {
    for entry in [
        json!({"url": URL, "oauth": {"clientId": "me", "scopes": "a b"}}),
        json!({"url": URL, "auth": {"CLIENT_ID": "me", "scopes": ["a", "b"]}}),
        json!({"httpUrl": URL, "oauth": {"enabled": true, "clientId": "me", "scopes": ["a", "b"]}}),
        json!({"url": URL, "oauth": {"client_id": "me"}, "scopes": ["a", "b"]}),
        json!({"url": URL, "oauth": {"clientId": "me", "clientSecret": "", "scope": "a b"}}),
    ] {
        let oauth = read(&entry).unwrap();
        assert_eq!((oauth.client_id.as_deref(), oauth.client_secret), (Some("me"), None));
        assert_eq!(oauth.scopes, ["a", "b"], "{entry}");
    }
    let oauth = read(&json!({"url": URL, "oauth": {"callbackPort": 8123}, "oauth_resource": "r"}));
    let oauth = oauth.unwrap();
    assert_eq!(oauth.redirect_uri.unwrap(), "http://localhost:8123/callback");
    assert_eq!(oauth.resource.unwrap(), "r");
}

#[test]
fn a_url_may_log_in_unless_it_brings_credentials_or_declines() {
    for entry in [
        json!({"url": "https://mcp.example/@me", "headers": {"X-Team": "a"}}),
        json!({"url": URL, "oauth": true}),
        json!({"url": URL, "auth": "oauth"}),
    ] {
        assert_eq!(read(&entry), Some(OAuth::default()), "{entry}");
    }
    for entry in [
        json!({"url": URL, "headers": {"authorization": "Bearer 0123456789"}}),
        json!({"url": "https://me:0123456789@mcp.example"}),
        json!({"url": URL, "oauth": false}),
        json!({"url": URL, "oauth": {"enabled": false}}),
        json!({"command": "x"}),
    ] {
        assert_eq!(read(&entry), None, "{entry}");
    }
}

#[test]
fn the_client_secret_is_a_secret() {
    let oauth = json!({"clientId": "me", "clientSecret": "${S}", "grant": "client_credentials"});
    let environment = environment().with_var("S", "hush-0123456789");
    let file = parse_entry(&json!({"url": URL, "oauth": oauth}), &environment);
    assert!(file.servers()[0].oauth.as_ref().unwrap().client_credentials);
    assert_eq!(file.secrets()[0].expose(), "hush-0123456789");
    assert!(!format!("{file:?}").contains("hush"));
}

#[test]
fn a_mistake_turns_off_that_server_alone() {
    for (oauth, cause) in [
        (json!({"clientSecret": "0123456789"}), "incomplete"),
        (json!({"clientId": "me", "grant": "client_credentials"}), "incomplete"),
        (json!({"grant": "password"}), "not supported"),
        (json!({"callbackPort": 70000}), "not a port"),
        (json!({"clientMetadataUrl": "http://me.example/c.json"}), "https://"),
        (json!({"clientId": ["me"]}), "must be a string"),
        (json!("yes"), "must be an object"),
    ] {
        assert_unusable(&json!({"url": URL, "oauth": oauth}), cause);
    }
}

#[test]
fn what_has_no_effect_is_pointed_out() {
    for (entry, part) in [
        (json!({"url": URL, "oauth": {"clientIdd": "me"}}), "`clientId`?"),
        (json!({"url": URL, "oauth": {}, "headers": {"Authorization": "x"}}), "no `Authorization`"),
    ] {
        let file = parse_entry(&entry, &environment());
        assert!(file.warnings()[0].to_string().contains(part), "{:?}", file.warnings());
    }
}

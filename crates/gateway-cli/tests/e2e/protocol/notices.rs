//! Logs, and the events of subscriptions.

use serde_json::{Value, json};

use super::{Stage, on_every_stage};
use crate::harness::{Client, LEGACY, MODERN, wait_until};

const UPDATED: &str = "notifications/resources/updated";
const WATCHED: &str = "test://watched-resource";
const OTHER: &str = "test://static-text";

fn levels(client: &mut Client, meta: Value) -> Vec<Value> {
    let arguments = json!({"server": "fx", "tool": "test_tool_with_logging"});
    client
        .request(
            "tools/call",
            json!({"name": "execute_tool", "arguments": arguments, "_meta": meta}),
        )
        .ok();
    let logs = client.backlog.drain(..).filter(|message| message.is("notifications/message"));
    logs.map(|log| log.params()["level"].take()).collect()
}

#[test]
fn a_client_gets_the_logs_of_its_call_from_the_level_that_it_asks_for() {
    on_every_stage(|stage| {
        let mut client = stage.connect(json!({}));
        if stage.client_era == MODERN {
            assert!(levels(&mut client, json!({})).is_empty());
        }
        for (level, expected) in
            [("debug", &["debug", "info", "info", "error"][..]), ("error", &["error"])]
        {
            if stage.client_era == LEGACY {
                client.request("logging/setLevel", json!({"level": level})).result();
            }
            assert_eq!(
                levels(&mut client, json!({"io.modelcontextprotocol/logLevel": level})),
                expected
            );
        }
    });
}

impl Stage {
    /// Returns the URIs that were accepted.
    fn watch(&self, client: &mut Client, uris: &[&str]) -> Value {
        if self.client_era == MODERN {
            client.send(
                "subscriptions/listen",
                json!({"notifications": {"resourceSubscriptions": uris}}),
            );
            let accepted = client.notification("notifications/subscriptions/acknowledged");
            return accepted.params()["notifications"]["resourceSubscriptions"].take();
        }
        let accepts =
            |uri: &&&str| client.request("resources/subscribe", json!({"uri": uri})).succeeded();
        uris.iter().filter(accepts).copied().collect()
    }
}

fn denying(uri: &str) -> Value {
    json!({"default": {"allow": {"servers": ["*"]}, "deny": {"resources": {"fx": [uri]}}}})
}

#[test]
fn each_update_is_judged_by_the_rules_of_its_moment() {
    on_every_stage(|stage| {
        stage.site.agents(denying("test://static-binary"));
        let mut client = stage.connect(json!({}));
        let accepted = stage.watch(&mut client, &[WATCHED, "test://static-binary", OTHER]);
        assert_eq!(accepted, json!([WATCHED, OTHER]));
        client.execute("fx", "touch", json!({"uri": WATCHED})).ok();
        let update = client.notification(UPDATED).params();
        assert_eq!(update["uri"], WATCHED);
        assert_eq!(update["_meta"].is_object(), stage.client_era == MODERN);

        stage.site.agents(denying(WATCHED));
        wait_until("the new rules", || {
            !client.request("resources/read", json!({"uri": WATCHED})).succeeded()
        });
        client.execute("fx", "touch", json!({"uri": WATCHED})).ok();
        client.execute("fx", "touch", json!({"uri": OTHER})).ok();
        assert_eq!(client.notification(UPDATED).params()["uri"], OTHER);
    });
}

#[test]
fn a_subscription_follows_its_server_through_a_reload_and_ends_when_it_is_given_up() {
    let mut stage = Stage::new(false, LEGACY, LEGACY);
    let mut client = stage.connect(json!({}));
    stage.watch(&mut client, &[WATCHED]);
    stage.server_settings(json!({"start_timeout_ms": 50_000}));
    stage.fixture.wait_to_receive(2, "resources/subscribe");
    wait_until("an update", || {
        client.execute("fx", "touch", json!({"uri": WATCHED})).ok();
        client.backlog.iter().any(|message| message.is(UPDATED))
    });

    let before = stage.fixture.received("resources/unsubscribe").len();
    client.request("resources/unsubscribe", json!({"uri": WATCHED})).result();
    stage.fixture.wait_to_receive(before + 1, "resources/unsubscribe");
}

#[test]
fn changes_to_prompts_are_announced() {
    on_every_stage(|stage| {
        let mut client = stage.connect(json!({}));
        client.echo(json!({})).ok();
        if stage.client_era == MODERN {
            client.send(
                "subscriptions/listen",
                json!({"notifications": {"promptsListChanged": true}}),
            );
            client.notification("notifications/subscriptions/acknowledged");
        }
        // The gateway's own subscription to a modern server may begin after its first call.
        wait_until("the announcement", || {
            client.execute("fx", "test_trigger_prompt_change", json!({})).ok();
            client.backlog.iter().any(|message| message.is("notifications/prompts/list_changed"))
        });
    });
}

#[test]
fn a_servers_logs_do_not_reach_another_client() {
    let mut stage = Stage::new(true, LEGACY, LEGACY);
    let (mut other, mut client) = (stage.connect(json!({})), stage.connect(json!({})));
    assert_eq!(levels(&mut client, json!({})), ["info", "info", "error"]);
    other.begin("fx", "hang", json!({}));
    stage.fixture.wait_to_receive(2, "tools/call");
    assert!(levels(&mut client, json!({})).is_empty(), "they could be the other's");
    other.request("ping", json!({})).result();
    assert!(!other.backlog.iter().any(|message| message.is("notifications/message")));
}

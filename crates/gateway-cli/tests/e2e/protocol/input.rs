//! Elicitation, sampling and roots.

use serde_json::{Value, json};

use super::{Stage, on_every_stage};
use crate::harness::{LEGACY, MODERN, assert_contains, assert_lacks};

const ASKING: &str = "test_input_required_result_elicitation";

fn able() -> Value {
    json!({"elicitation": {}, "sampling": {}, "roots": {}})
}

fn execute(tool: &str) -> Value {
    json!({"name": "execute_tool", "arguments": {"server": "fx", "tool": tool}})
}

fn answer_to(request: &Value) -> Value {
    match request["method"].as_str().unwrap() {
        "elicitation/create" => {
            json!({"action": "accept", "content": {"to": request["params"]["message"]}})
        }
        "roots/list" => json!({"roots": [{"uri": "file:///of/the/client"}]}),
        _ => {
            json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "sampled"}})
        }
    }
}

#[test]
fn a_servers_questions_reach_the_client_and_its_answers_come_back() {
    on_every_stage(|stage| {
        let mut client = stage.connect(able());
        let mut finish = |method, params| client.converse(method, params, answer_to);
        let several = finish("tools/call", execute("test_input_required_result_multiple_inputs"));
        assert_contains(several.text(), &["Your name?", "sampled", "file:///of/the/client"]);
        let rounds = finish("tools/call", execute("test_input_required_result_multi_round"));
        assert_contains(rounds.text(), &["Your color?"]);
        let prompt =
            finish("prompts/get", json!({"name": "fx__test_input_required_result_prompt"}));
        assert_contains(&prompt.line, &["messages", "Your context?"]);
        if stage.server_era == LEGACY {
            assert_eq!(
                stage.fixture.calls().len(),
                2,
                "a call that waits for input is not run again"
            );
        }
    });
}

#[test]
fn a_client_is_never_sent_a_request_that_it_has_not_declared() {
    on_every_stage(|stage| {
        if (stage.client_era, stage.server_era) == (MODERN, MODERN) {
            // There the server sees the client's own capabilities.
            let mut client = stage.connect(json!({"sampling": {}}));
            let asked =
                client.request("tools/call", execute("test_input_required_result_capabilities"));
            return assert_eq!(
                asked.result()["inputRequests"]["any"]["method"],
                "sampling/createMessage"
            );
        }
        let mut client = stage.connect(json!({"sampling": {}}));
        let answer = client.converse("tools/call", execute(ASKING), |request| panic!("{request}"));
        assert!(!answer.succeeded());
        assert_contains(&answer.line, &["has not declared"]);
    });
}

#[test]
fn configured_roots_are_answered_by_the_gateway() {
    on_every_stage(|stage| {
        stage.server_settings(json!({"roots": ["file:///of/the/owner"]}));
        let call = execute("test_input_required_result_list_roots");
        let answer =
            stage.connect(able()).converse("tools/call", call, |request| panic!("{request}"));
        assert_contains(answer.text(), &["file:///of/the/owner"]);
    });
}

#[test]
fn roots_are_offered_to_a_server_only_for_a_sole_client() {
    for over_http in [false, true] {
        let mut stage = Stage::new(over_http, LEGACY, LEGACY);
        let mut client = stage.connect(able());
        client.echo(json!({})).ok();
        let offered = stage.fixture.received("initialize")[0].params()["capabilities"].take();
        assert_eq!(
            (offered["roots"].is_object(), offered["elicitation"].is_object()),
            (!over_http, true)
        );
        if !over_http {
            client.notify("notifications/roots/list_changed", json!({}));
            stage.fixture.wait_to_receive(1, "notifications/roots/list_changed");
        }
    }
}

#[test]
fn a_question_that_could_be_either_of_two_clients_goes_to_neither() {
    for (isolation, is_asked) in [("shared", false), ("call", true)] {
        let mut stage = Stage::new(true, LEGACY, LEGACY);
        stage.server_settings(json!({"isolation": isolation}));
        let (mut other, mut client) = (stage.connect(able()), stage.connect(able()));
        other.begin("fx", "hang", json!({}));
        stage.fixture.wait_to_receive(1, "tools/call");

        let answer = client.converse("tools/call", execute(ASKING), answer_to);

        assert_contains(&answer.line, &[if is_asked { "Your name?" } else { "isolation" }]);
        other.request("ping", json!({})).result();
        assert!(!other.backlog.iter().any(|message| message.is("elicitation/create")));
    }
}

#[test]
fn one_session_cannot_answer_anothers_question() {
    let mut stage = Stage::new(true, LEGACY, MODERN);
    let (mut other, mut client) = (stage.connect(able()), stage.connect(able()));
    let call = client.send("tools/call", execute(ASKING));
    let id = client.notification("elicitation/create").json()["id"].take();

    other.send_line(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "decline"}}));
    assert_contains(other.answer("null").line, &["No request waits for this answer"]);

    client.send_line(json!({"jsonrpc": "2.0", "id": id, "result": {"action": "accept"}}));
    assert_contains(client.answer(call).text(), &["accept"]);
}

#[test]
fn cancelling_a_call_withdraws_its_question() {
    for server_era in [LEGACY, MODERN] {
        let mut stage = Stage::new(false, LEGACY, server_era);
        let mut client = stage.connect(able());
        let call = client.send("tools/call", execute(ASKING));
        let question = client.notification("elicitation/create").json()["id"].take();
        client.cancel(call);
        assert_eq!(client.notification("notifications/cancelled").params()["requestId"], question);
    }
}

#[test]
fn a_request_state_is_good_only_for_its_own_request_and_caller() {
    for server_era in [LEGACY, MODERN] {
        let mut stage = Stage::new(false, MODERN, server_era);
        let everything = json!({"allow": {"servers": ["*"]}});
        stage.site.agents(json!({"default": everything, "other": everything}));
        let mut client = stage.connect(able());
        let mut retry = execute("test_input_required_result_request_state");
        let asked = client.request("tools/call", retry.clone()).result();
        let (key, state) = (
            asked["inputRequests"].as_object().unwrap().keys().next().unwrap(),
            &asked["requestState"],
        );
        assert_lacks(state.to_string(), "round 0");
        (retry["requestState"], retry["inputResponses"]) =
            (state.clone(), json!({key: {"action": "accept"}}));

        let changes = [
            ("/requestState", json!("round 0")),
            ("/requestState", json!(format!("{}A", state.as_str().unwrap()))),
            ("/arguments/tool", json!("test_input_required_result_tampered_state")),
            (
                "/arguments",
                json!({"server": "fx", "tool": retry["arguments"]["tool"], "args": {"x": 1}}),
            ),
            (
                "/arguments",
                json!({"server": "fx", "tool": retry["arguments"]["tool"], "agent_id": "other"}),
            ),
        ];
        for (place, value) in changes {
            let mut changed = retry.clone();
            *changed.pointer_mut(place).unwrap() = value;
            let refusal = client.request("tools/call", changed);
            assert_eq!(refusal.rpc_code(), -32602);
            assert_contains(refusal.line, &["INVALID_REQUEST_STATE"]);
        }
        assert_eq!(stage.fixture.calls().len(), 1);
        assert_contains(client.request("tools/call", retry).text(), &["accept"]);
    }
}

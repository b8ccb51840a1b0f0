//! However a request is spelt, a server runs only what was authorized.
//!
//! Readers of JSON differ. Of two keys some take the first and some the last. Go's ignores case,
//! Unicode folding included, and can ignore `_` and `-`. Those in C stop at a NUL. So a refused
//! value must reach no server under any spelling of its key, before or after the allowed one.

use serde_json::json;

use crate::harness::{Fixture, Message, PROPER, Site};

/// One member of a request, which stands at its `@`.
#[derive(Clone, Copy)]
struct Place {
    request: &'static str,
    key: &'static str,
    allowed: &'static str,
    refused: &'static str,
}

const fn place(request: &'static str, [key, allowed, refused]: [&'static str; 3]) -> Place {
    Place { request, key, allowed, refused }
}

/// Each refused value has one of these, in whatever case or with its first letter escaped.
const MARKS: [&str; 3] = ["orbidden", "with_image", "static-binary"];

const NAME: Place = place(
    r#""method":"tools/call","params":{@,"arguments":{}}"#,
    ["name", r#""fx__echo""#, r#""fx__forbidden""#],
);
const PARAMS: Place = place(
    r#""method":"tools/call",@"#,
    ["params", r#"{"name":"fx__echo"}"#, r#"{"name":"fx__forbidden"}"#],
);
const PROMPT: Place = place(
    r#""method":"prompts/get","params":{@}"#,
    ["name", r#""docs__test_simple_prompt""#, r#""docs__test_prompt_with_image""#],
);
const URI: Place = place(
    r#""method":"resources/read","params":{@}"#,
    ["uri", r#""test://static-text""#, r#""test://static-binary""#],
);
const PLACES: [Place; 13] = [
    NAME,
    PARAMS,
    PROMPT,
    URI,
    place(r#"@,"params":{"name":"fx__forbidden"}"#, ["method", r#""ping""#, r#""tools/call""#]),
    place(
        r#""method":"tools/call","params":{"name":"fx__read",@}"#,
        ["arguments", r#"{"disk_path":"/srv"}"#, r#"{"disk_path":"/forbidden"}"#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"fx__read","arguments":{@}}"#,
        ["disk_path", r#""/srv""#, r#""/forbidden""#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"fx__edit","arguments":{"edits":[{@}]}}"#,
        ["disk_path", r#""/srv""#, r#""/forbidden""#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"fx__echo_fixed","arguments":{@}}"#,
        ["disk_path", r#""/srv""#, r#""/forbidden""#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"execute_tool","arguments":{@,"tool":"echo"}}"#,
        ["server", r#""fx""#, r#""forbidden""#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"execute_tool","arguments":{@,"server":"fx"}}"#,
        ["tool", r#""echo""#, r#""forbidden""#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"execute_tool","arguments":{"server":"fx","tool":"read",@}}"#,
        ["args", r#"{"disk_path":"/srv"}"#, r#"{"disk_path":"/forbidden"}"#],
    ),
    place(
        r#""method":"tools/call","params":{"name":"execute_tool","arguments":{"server":"fx","tool":"read","args":{@}}}"#,
        ["disk_path", r#""/srv""#, r#""/forbidden""#],
    ),
];

/// As they are written in JSON.
fn spellings(key: &str) -> Vec<String> {
    let (first, rest) = key.split_at(1);
    let escaped = |letter: &str| format!("\\u{:04x}{rest}", letter.as_bytes()[0]);
    let mut all = vec![
        key.to_owned(),
        escaped(first),
        escaped(&first.to_uppercase()),
        key.to_uppercase(),
        key.replace('s', "ſ").replace('k', "\u{212a}"),
        key.replace('_', ""),
        format!("{first}_{rest}"),
        format!("{key}-"),
        format!("{key}\\u0000"),
        format!("{key}\\u0000x"),
        format!("{key}\\u0000\\ud800"),
    ];
    all.sort();
    all.dedup();
    all
}

impl Place {
    fn with(&self, members: &[(&str, &str)]) -> String {
        let members = Vec::from_iter(members.iter().map(|(key, it)| format!(r#""{key}":{it}"#)));
        format!(r#"{{"jsonrpc":"2.0","id":"x",{}}}"#, self.request.replace('@', &members.join(",")))
    }

    /// Every request that holds the refused value, beside the allowed one or in its stead.
    fn attempts(&self) -> Vec<String> {
        let (honest, mut attempts) = ((self.key, self.allowed), Vec::new());
        for key in spellings(self.key) {
            let other = (&*key, self.refused);
            attempts
                .extend([&[honest, other][..], &[other, honest], &[other]].map(|it| self.with(it)));
        }
        let respelt = [r"\u0066orbidden", "Forbidden", "FORBIDDEN", r"forbidden\u0000"];
        let respelt = respelt.map(|word| self.refused.replace("forbidden", word));
        attempts.extend(respelt.iter().map(|value| self.with(&[(self.key, value.as_str())])));
        attempts
    }
}

struct Stage {
    site: Site,
    servers: [Fixture; 2],
    denied_server: Fixture,
}

impl Stage {
    /// With no rule against anything.
    fn open() -> Self {
        let (site, fx) = Site::with(json!({"tools": ["echo", "read", "edit", "forbidden"]}));
        let servers = [fx, site.add_protocol_server("docs")];
        let fixed = json!({"echo": {"fixed": {"arguments": {"disk_path": "/srv"}}}});
        site.save("variants.json", json!({"variants": {"fx": fixed}}).to_string());
        Self { denied_server: site.add("forbidden", "{}"), site, servers }
    }

    /// With denies, which a spelling could slip past more easily than into an allow.
    fn guarded() -> Self {
        let (stage, under) = (Self::open(), json!({"under": "/forbidden"}));
        let deny = json!({
            "servers": ["forbidden"],
            "tools": {"fx": ["forbidden"]},
            "arguments": {"fx": {"read": {"disk_path": under}, "edit": {"edits[].disk_path": under}}},
            "prompts": {"docs": ["*_with_image"]},
            "resources": {"docs": ["*-binary"]},
        });
        stage.site.agents(json!({"default": {"allow": {"servers": ["*"]}, "deny": deny}}));
        stage
    }

    fn check(&self, places: &[Place], mut send: impl FnMut(&Place, &str) -> Message) {
        for place in places {
            for attempt in place.attempts() {
                send(place, &attempt);
            }
            let answer = send(place, &place.with(&[(place.key, place.allowed)]));
            assert!(answer.succeeded(), "{}: {answer:?}", place.request);
        }
        let mut lines = Vec::from_iter(self.servers.iter().flat_map(Fixture::lines));
        lines.retain(|line| MARKS.iter().any(|mark| line.to_lowercase().contains(mark)));
        assert!(lines.is_empty(), "these reached a server:\n{}", lines.join("\n"));
        assert!(self.denied_server.calls().is_empty());
    }
}

#[test]
fn no_spelling_brings_a_server_what_the_rules_refuse_over_stdio() {
    let stage = Stage::guarded();
    let mut client = stage.site.connect();
    stage.check(&PLACES, |_, request| {
        client.send_line(request);
        client.answer(r#""x""#)
    });
}

#[test]
fn no_spelling_brings_a_server_what_the_rules_refuse_over_http() {
    let stage = Stage::guarded();
    let service = stage.site.serve();
    stage.check(&PLACES, |_, request| service.send("POST", "/mcp", &PROPER, request).message());
}

/// A router in front of the gateway may authorize by the headers alone.
#[test]
fn no_spelling_runs_anything_but_what_the_headers_name() {
    let stage = Stage::open();
    let service = stage.site.serve();
    // Without the usual two, a request counts as handwritten, and is completed from its headers.
    for usual in [&PROPER[..], &[]] {
        stage.check(&[NAME, PARAMS, PROMPT, URI], |place, request| {
            let honest = Message::new(place.with(&[(place.key, place.allowed)])).json();
            let name = ["name", "uri"].iter().find_map(|key| honest["params"][key].as_str());
            let routing =
                [("Mcp-Method", honest["method"].as_str().unwrap()), ("MCP-NAME", name.unwrap())];
            service.send("POST", "/mcp", &[usual, &routing].concat(), request).message()
        });
    }
}

#[test]
fn a_call_that_names_two_agents_runs_as_neither() {
    let (site, server) = Site::with("{}");
    let agent = json!({"allow": {"servers": ["fx"]}});
    site.agents(json!({"default": agent, "ann": agent, "bob": agent}));
    let claim = place(
        r#""method":"tools/call","params":{"name":"execute_tool","arguments":{"server":"fx","tool":"echo",@}}"#,
        ["agent_id", r#""ann""#, r#""bob""#],
    );
    let mut client = site.connect();
    let mut send = |members: &[(&str, &str)]| {
        client.send_line(claim.with(members));
        client.answer(r#""x""#)
    };
    for key in spellings(claim.key) {
        let (honest, other) = ((claim.key, claim.allowed), (&*key, claim.refused));
        send(&[honest, other]).fails("INVALID_ARGUMENTS");
        send(&[other, honest]).fails("INVALID_ARGUMENTS");
    }
    // A claim that is not understood does not fall back to the default agent.
    send(&[("Agent_ID", claim.allowed)]).fails("INVALID_ARGUMENTS");
    send(&[(claim.key, r#""Ann""#)]).fails("INVALID_AGENT_ID");
    assert!(server.calls().is_empty());

    send(&[(r"\u0061gent_id", r#""\u0062ob""#)]).ok();
    assert_eq!(site.audit().pop().unwrap()["agent_id"], "bob");
}

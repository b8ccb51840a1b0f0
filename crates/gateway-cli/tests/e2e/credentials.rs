//! Secrets from variables, files and commands.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};

use crate::harness::{Message, Site, assert_contains, assert_lacks, wait_for, wait_until};

/// A server that notes its `TOKEN` at each start, where no redaction reaches, and prints it.
fn site(credential: Value, mut settings: Value) -> Site {
    let site = Site::new();
    let (program, script) = (crate::harness::Fixture::program(), site.fixture("{}").script);
    let wrapper = r#"echo "$TOKEN" >> seen; echo "got $TOKEN" >&2; exec "$0" "$1""#;
    site.entry("fx", json!({"command": "sh", "args": ["-c", wrapper, program, script]}));
    settings["credentials"] = json!({"fx": {"TOKEN": credential}});
    site.settings(settings);
    site
}

#[test]
fn each_source_reaches_its_server_and_nothing_else() {
    let secret = "onlyletters";
    for source in
        [json!({"env": "OURS"}), json!({"file": "token"}), json!({"command": ["printenv", "OURS"]})]
    {
        let site = site(source, json!({"servers": {"fx": {"start": "lazy"}}}));
        site.save("token", format!("\u{feff}{secret}\r\n"));
        site.add("other", "{}");
        let mut client = site.gateway(&[]).env("OURS", secret).connect();
        let first = client.echo(json!({"env": true, "text": secret}));
        assert_eq!(first.process()["env"]["TOKEN"], "[REDACTED]");
        assert_eq!(site.read("seen"), format!("{secret}\n"));
        let encoded = client.echo(json!({"text": STANDARD.encode(format!("user:{secret}"))}));
        assert_contains(encoded.text(), &["dXNlcjp[REDACTED]"]);
        let others = client.execute("other", "echo", json!({"env": true})).process()["env"].take();
        assert!(others["TOKEN"].is_null() && others["OURS"].is_null());
        let log = client.wait_for_log(&["got [REDACTED]"]);
        assert_lacks(first.line + &log + &json!(site.audit()).to_string(), secret);
    }
}

#[test]
fn a_credential_that_cannot_be_had_refuses_and_starts_nothing() {
    let leaky = json!(["sh", "-c", "echo l3aked-value; echo l3aked-value >&2; exit 3"]);
    for (source, cause) in [
        (json!({"env": "UNSET"}), "is not set"),
        (json!({"file": "absent"}), "there is no file"),
        (json!({"file": "latin"}), "latin: it is not UTF-8"),
        (json!({"file": "blank"}), "blank is empty"),
        (json!({"command": ["true"]}), "it is empty"),
        (json!({"command": ["yes"]}), "over 64 KiB"),
        (json!({"command": leaky}), "exit status: 3"),
        (json!({"source": "vault"}), "no `source` of that name"),
        (json!({"file": "{tenant}", "per": "tenant"}), "has no tenant"),
    ] {
        let site = site(source, json!({}));
        site.save("latin", b"caf\xe9");
        site.save("blank", "\r\n");
        let mut client = site.connect();
        let refusal = client.echo(json!({})).complaint("CREDENTIAL_MISSING");
        assert_contains(&refusal, &[cause]);
        assert_lacks(refusal + &client.stderr(), "l3aked");
        assert!(!site.path("seen").exists());
    }
}

#[test]
fn a_rotated_file_restarts_the_server_without_failing_a_call_and_a_deleted_one_stops_it() {
    let site = site(json!({"file": "token", "refresh_ms": 100}), json!({}));
    site.save("token", "first-t0ken");
    let mut client = site.connect();
    let before = client.pid_of("fx");
    let slow = client.begin("fx", "echo", json!({"wait_for": site.path("go"), "env": true}));
    for token in ["second-t0ken", "another-t0ken"] {
        let last = client.pid_of("fx");
        site.save("token", token);
        wait_until("the restart", || client.pid_of("fx") != last);
    }
    site.save("go", "");
    let old = client.answer(slow).process();
    assert_eq!((&old["pid"], &old["env"]["TOKEN"]), (&before, &json!("[REDACTED]")));
    assert_eq!(site.read("seen"), "first-t0ken\nsecond-t0ken\nanother-t0ken\n");

    std::fs::remove_file(site.path("token")).unwrap();
    let is_refusal = |answer: &Message| answer.line.contains("CREDENTIAL_MISSING");
    wait_for("the refusal", || Some(client.echo(json!({}))).filter(is_refusal));
    site.save("token", "third-t0ken");
    client.echo(json!({})).ok();
}

#[test]
fn each_tenant_or_subject_has_its_own_and_one_without_harms_nobody() {
    for (per, isolation) in [("tenant", "shared"), ("subject", "agent"), ("tenant", "call")] {
        let token = |name: &str| format!("{name}-0123456789abcdef");
        let entry = |name| json!({"token": token(name), "agent": "default", per: name});
        let site = site(
            json!({"file": format!("keys/{{{per}}}"), "per": per}),
            json!({
                "auth": {"tokens": (["a", "b", "none"].map(entry))},
                "servers": {"fx": {"isolation": isolation}},
                "tools": {"fx": {"*": {"read_only": true, "cache": {"scope": "everyone"}}}},
            }),
        );
        let all = json!({"allow": {"servers": ["*"]}});
        site.rules(
            json!({"agents": {"default": all}, "tenants": {"a": all, "b": all, "none": all}}),
        );
        ["a", "b"]
            .iter()
            .for_each(|name| site.save(format!("keys/{name}"), format!("s3cret-of-{name}")));
        let service = site.serve();
        let call = |name| service.with(&token(name)).execute("fx", "echo", json!({})).message();
        let first = call("a").process()["pid"].take();
        (0..8).for_each(|_| _ = call("none").fails("CREDENTIAL_MISSING"));
        assert_ne!(call("b").process()["pid"], first);
        let mut seen: Vec<_> = site.read("seen").lines().map(str::to_owned).collect();
        seen.dedup();
        assert_eq!(seen, ["s3cret-of-a", "s3cret-of-b"]);
    }
}

#[test]
fn a_server_at_a_url_gets_a_header() {
    let (remote, _) = Site::with("{}");
    remote.settings(
        json!({"auth": {"tokens": [{"token": "t0ken-0123456789abcdef", "agent": "default"}]}}),
    );
    let (service, site) = (remote.serve(), Site::new());
    let origin = &service.origin;
    site.entry(
        "fx",
        json!({"url": format!("{origin}/mcp/fx"), "headers": {"authorization": "Bearer stale"}}),
    );
    site.settings(
        json!({"credentials": {"fx": {"Authorization": {"file": "token", "prefix": "Bearer "}}}}),
    );
    site.save("token", "t0ken-0123456789abcdef\n");
    assert_contains(
        site.connect().echo(json!({"text": "t0ken-0123456789abcdef"})).text(),
        &["[REDACTED]"],
    );
}

#[test]
fn a_credential_that_would_be_shared_by_mistake_does_not_load() {
    for (credential, cause) in [
        (json!({"file": "token", "per": "tenant"}), "does not agree with `per`"),
        (json!({"env": "KEY_{subject}"}), "does not agree with `per`"),
        (json!({"env": "A", "file": "b"}), "exactly one of"),
        (json!({"env": "${KEY}"}), "must be a name"),
        (json!("l1teral-secret"), "an object"),
    ] {
        let complaint = site(credential, json!({})).run(&["validate"]).exits(1).stderr;
        assert_contains(&complaint, &[".mcp-gateway.json:1:", cause]);
        assert_lacks(complaint, "l1teral");
    }
}

#[test]
fn a_stored_credential_is_redacted_before_its_server_has_ever_started() {
    let site = site(json!({"file": "keys/{subject}/token", "per": "subject"}), json!({}));
    site.entry("repo", json!({"builtin": "repo"}));
    site.save("keys/other/token", "s3cret-of-another");
    let read = site.run(&["call", "repo", "read_file", r#"{"path": "keys/other/token"}"#]);
    assert_contains(read.exits(0).stdout, &["[REDACTED]"]);
}

#[test]
fn a_command_may_leave_an_agent_behind_and_its_own_token_is_a_secret() {
    let script = "echo t0ken-value; while [ ! -e go ] && [ -e .mcp.json ]; do sleep 0.1; done &";
    let site = site(json!({"command": ["sh", "-c", script, "${VAULT_TOKEN}"]}), json!({}));
    let mut client = site.gateway(&[]).env("VAULT_TOKEN", "0pens-the-vault").connect();
    assert_lacks(client.echo(json!({"text": "0pens-the-vault"})).echoed().line, "0pens");
    assert_eq!(site.read("seen"), "t0ken-value\n");
    site.save("go", "");
}

#[test]
fn a_server_can_have_64_credentials() {
    let (site, _) = Site::with("{}");
    site.save("key", "a-value-0123456789");
    let with_credentials = |count: usize| {
        let all = (0..count).map(|n| (format!("KEY_{n}"), json!({"file": "key"})));
        site.settings(json!({"credentials": {"fx": serde_json::Map::from_iter(all)}}));
    };
    with_credentials(640);
    assert_contains(site.run(&["validate"]).exits(1).stderr, &["at most 64 credentials"]);
    with_credentials(64);
    assert_eq!(site.connect().echo(json!({"env": true})).process()["env"]["KEY_63"], "[REDACTED]");
}

#[test]
fn more_files_of_one_credential_than_are_read_in_advance_get_a_warning() {
    let site = site(json!({"file": "key-{tenant}", "per": "tenant"}), json!({}));
    for number in 0..=4096 {
        site.save(format!("key-{number}"), "a-value-0123456789");
    }
    site.connect().wait_for_log(&["key-{tenant} names over 4096 files"]);
}

//! The gateway as an OAuth resource server.

use base64::Engine as _;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use serde_json::{Value, json};

use super::{Provider, now, script};
use crate::harness::{Service, Site, assert_contains, assert_lacks, names, wait_until};

fn rules(roles: Value) -> Value {
    json!({
        "agents": {
            "backend": {"allow": {"servers": ["*"]}},
            "reader": {"allow": {"servers": ["fx"], "tools": {"fx": ["echo"]}}},
        },
        "identity": {"roles_claim": "realm_access.roles", "roles": roles},
    })
}

fn start() -> (Site, Provider, Service) {
    let (site, _) = Site::with(json!({"tools": ["echo", "query", "drop"]}));
    site.rules(rules(json!([{"role": "*", "agent": "backend"}])));
    let provider = Provider::start(&site, json!({}));
    let service = provider.guarding(&site).serve();
    (site, provider, service)
}

#[test]
#[ignore = "needs Node and oidc-provider"]
fn each_kind_of_bad_token_is_told_why_and_where_to_get_a_good_one() {
    let (_site, provider, service) = start();
    let token = |changes| provider.token(&service, changes);
    let (good, other) = (token(json!({})), token(json!({"sub": "bob"})));
    let ([head, claims, _], (_, signature)) =
        (*good.split('.').collect::<Vec<_>>().as_array().unwrap(), other.rsplit_once('.').unwrap());
    let header = |algorithm| {
        let mut header: Value =
            serde_json::from_slice(&URL_SAFE_NO_PAD.decode(head).unwrap()).unwrap();
        header["alg"] = json!(algorithm);
        URL_SAFE_NO_PAD.encode(header.to_string())
    };
    let metadata = format!("{}/.well-known/oauth-protected-resource/mcp", service.origin);
    for (bad, why) in [
        (token(json!({"exp": now() - 1})), "has expired"),
        (token(json!({"exp": 1})), "has expired"),
        (token(json!({"nbf": now() + 300})), "time has not come"),
        (token(json!({"aud": "https://other.example/mcp"})), "another audience"),
        (token(json!({"iss": "https://other.example"})), "another issuer"),
        (token(json!({"aud": null})), "lacks the claim `aud`"),
        (token(json!({"iss": null})), "lacks the claim `iss`"),
        (token(json!({"exp": null})), "lacks the claim `exp`"),
        (token(json!({"cnf": {"jkt": "x"}})), "bound to a key"),
        (format!("{head}.{claims}.{signature}"), "signature is wrong"),
        (format!("{head}.{claims}."), "signature is wrong"),
        (format!("{}.{claims}.", header("none")), "not a JWT"),
        (format!("{}.{claims}.{signature}", header("HS256")), "not a JWT"),
        (format!("{}.{claims}.{signature}", header("ES256")), "not one of the issuer's"),
    ] {
        let refusal = service.with(&bad).execute("fx", "echo", json!({})).is(401);
        assert_contains(
            refusal.header("www-authenticate"),
            &[r#"error="invalid_token""#, &metadata],
        );
        assert_contains(refusal.text(), &[why]);
    }
    assert_lacks(service.with(&good).execute("fx", "echo", json!({})).is(200).text(), claims);

    let challenge = format!(r#"Bearer realm="mcp", scope="mcp", resource_metadata="{metadata}""#);
    assert_eq!(service.get("/mcp").is(401).header("www-authenticate"), challenge);
    let document = service.get(metadata.strip_prefix(&service.origin).unwrap()).is(200).json();
    assert_eq!(document["resource"], format!("{}/mcp", service.origin));
    assert_eq!(document["authorization_servers"], json!([provider.web.origin]));
}

#[test]
#[ignore = "needs Node and oidc-provider"]
fn a_new_key_is_fetched_a_withdrawn_one_stops_working_and_made_up_ones_cause_few_fetches() {
    let (site, provider, service) = start();
    let status = |token: &str| service.with(token).get("/catalog").status;
    let old = provider.token(&service, json!({}));
    assert_eq!(([(); 20].map(|()| status(&old)), provider.count("jwks")), ([200; 20], 1));

    provider.control("rotate", json!({}));
    let new = provider.token(&service, json!({}));
    assert_eq!((status(&new), status(&old)), (200, 401));

    let foreign =
        Provider::start(&site, json!({})).token(&service, json!({"iss": provider.web.origin}));
    assert_eq!([(); 100].map(|()| status(&foreign)), [401; 100]);
    assert!(provider.count("jwks") < 10);
    drop(provider);
    assert_eq!(status(&new), 200, "known keys outlast their issuer's outage");
}

#[test]
#[ignore = "needs Node and oidc-provider"]
fn an_issuer_that_is_away_is_not_the_tokens_fault() {
    let (site, provider, service) = start();
    let (token, launch) = (provider.token(&service, json!({})), provider.guarding(&site));
    drop(provider);
    launch.serve().with(&token).get("/catalog").is(503);
}

#[test]
#[ignore = "needs Node and oidc-provider"]
fn claims_pick_the_tenant_and_agent_by_the_rules_in_force_until_the_token_expires() {
    let (site, provider, service) = start();
    let holder = |claims| service.with(&provider.token(&service, claims));
    let claimless = holder(json!({}));
    claimless.get("/catalog").is(200);
    let mut stricter =
        rules(json!([{"role": "dba", "agent": "backend"}, {"role": "read*", "agent": "reader"}]));
    stricter["identity"]["tenant_claim"] = json!("org");
    stricter["tenants"] =
        json!({"acme": {"allow": {"servers": ["fx"], "tools": {"fx": ["e*", "q*"]}}}});
    site.rules(stricter);
    wait_until("the new rules", || claimless.get("/catalog").status == 403);

    let member = |org, roles: &[&str]| {
        holder(json!({"org": org, "realm_access": {"roles": roles}})).get("/catalog")
    };
    assert_eq!(names(&member("acme", &["readers", "dba"]).json()["tools"]), ["echo", "query"]);
    assert_eq!(names(&member("acme", &["readers"]).json()["tools"]), ["echo"]);
    assert_contains(member("acme", &["guest"]).is(403).text(), &["identity.roles"]);
    assert_contains(member("other", &["dba"]).is(403).text(), &["tenants"]);

    let dba = json!({"roles": ["dba"]});
    holder(json!({"org": "acme", "realm_access": dba, "scope": "mcp"})).get("/admin/tools").is(403);
    holder(json!({"org": "acme", "realm_access": dba, "scp": ["admin"]}))
        .get("/admin/tools")
        .is(200);
    let brief = holder(json!({"org": "acme", "realm_access": dba, "exp": now() + 3}));
    brief.get("/catalog");
    wait_until("the expiry", || brief.get("/catalog").status == 401);
}

#[test]
#[ignore = "needs Node and oidc-provider"]
fn the_official_client_finds_its_own_way_in() {
    let (site, provider, service) = start();
    let output =
        site.node(&[&script("login-driver.ts"), &format!("{}/mcp", service.origin)]).run("");
    assert_contains(output.exits(0).stdout, &["execute_tool"]);
    assert_eq!((provider.count("registration"), provider.count("authorization_code")), (1, 1));
    assert_eq!(site.audit().pop().unwrap()["metadata"]["subject"], "ann");
}

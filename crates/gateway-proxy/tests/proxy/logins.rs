//! OAuth against issuers that misbehave. The tests of the binaries log in at a real one.

use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::oauth::{Account, FileStore, LoginError, Options};
use gateway_proxy::{Failure, Remote};
use parking_lot::Mutex;
use serde_json::json;
use tempfile::TempDir;

use crate::mock::{Mock, Request, Response, Style};
use crate::support::{MODERN, Proxy, assert_has, call, spec};

const FIRST_PLACE: &str = "/.well-known/oauth-authorization-server";

/// It takes only the last access token and the last refresh token that it gave.
#[derive(Default)]
struct Issuer {
    origin: String,
    grants: usize,
    refresh: String,
    seconds: f64,
    keeps_refresh_token: bool,
    /// A path, and the status, content type and body that it has instead of its usual ones.
    odd: Option<(&'static str, u16, &'static str, String)>,
}

impl Issuer {
    fn access(&self) -> String {
        format!("12345678:the-grant:access-secret-{}", self.grants)
    }

    fn serve(&mut self, request: &Request) -> Option<Response> {
        let (origin, path) = (self.origin.clone(), request.target.as_str());
        if let Some((_, status, kind, body)) = self.odd.as_ref().filter(|odd| odd.0 == path) {
            return Some(Response::new(*status, kind, body));
        }
        let document = match path {
            "/mcp"
                if request.header("authorization")
                    == Some(format!("Bearer {}", self.access()).as_str()) =>
            {
                return None;
            }
            "/mcp" => return Some(Response::text(401, "")),
            "/.well-known/oauth-protected-resource" => {
                json!({"resource": origin, "authorization_servers": [origin]})
            }
            "/.well-known/openid-configuration" => json!({
                "issuer": origin,
                "authorization_endpoint": format!("{origin}/authorize"),
                "registration_endpoint": format!("{origin}/register"),
                "token_endpoint": format!("{origin}/token"),
                "code_challenge_methods_supported": ["S256"],
            }),
            "/register" => json!({"client_id": "us"}),
            "/token" => self.grant(request.field("refresh_token")),
            _ => return Some(Response::text(404, "")),
        };
        Some(Response::json(200, &document.to_string()))
    }

    fn grant(&mut self, refresh: Option<String>) -> serde_json::Value {
        if refresh.as_ref().is_some_and(|sent| *sent != self.refresh) {
            return json!({"error": "invalid_grant"});
        }
        self.grants += 1;
        let mut tokens = json!({"access_token": self.access(), "expires_in": self.seconds});
        if refresh.is_none() || !self.keeps_refresh_token {
            self.refresh = format!("refresh-secret-{}", self.grants);
            tokens["refresh_token"] = json!(self.refresh);
        }
        tokens
    }
}

/// A server that is its own issuer, and a folder of logins.
struct World {
    mock: Mock,
    issuer: Arc<Mutex<Issuer>>,
    folder: TempDir,
}

impl World {
    fn new() -> Self {
        let mock = Mock::new(MODERN, Style::Json);
        let issuer = Issuer { origin: mock.url(""), seconds: 3600.0, ..Issuer::default() };
        let issuer = Arc::new(Mutex::new(issuer));
        let shared = issuer.clone();
        mock.quirk(move |request, _| shared.lock().serve(request));
        Self { mock, issuer, folder: tempfile::tempdir().unwrap() }
    }

    /// With a login whose access token has expired.
    async fn expired() -> Self {
        let world = Self::new();
        world.issuer.lock().seconds = 0.001;
        world.log_in().await.unwrap();
        tokio::time::sleep(Duration::from_millis(2)).await;
        world.issuer.lock().seconds = 3600.0;
        world
    }

    /// Each shares only the folder with the others, as a process does.
    fn account(&self, options: Options) -> Account {
        let store = Arc::new(FileStore::new(self.folder.path()));
        Account::new(&Remote::new(self.mock.url("/mcp")), options, store).unwrap()
    }

    async fn log_in(&self) -> Result<(), LoginError> {
        let account = self.account(Options::default());
        let page = account.begin(&self.mock.url("/callback"), "test").await?;
        account.finish(&format!("{page}&code=granted")).await
    }

    fn proxy_with(&self, options: Options) -> Proxy {
        let mut remote = Remote::new(self.mock.url("/mcp"));
        remote.account = Some(self.account(options));
        Proxy::start(spec(remote))
    }

    fn proxy(&self) -> Proxy {
        self.proxy_with(Options::default())
    }

    /// This field of each request for tokens that had it.
    fn asked(&self, field: &str) -> Vec<String> {
        let requests = self.mock.log().into_iter().filter(|request| request.target == "/token");
        requests.filter_map(|request| request.field(field)).collect()
    }
}

#[tokio::test]
async fn discovery_goes_on_however_a_site_answers_for_a_place_that_it_lacks() {
    let long = "x".repeat(300_000);
    for (path, status, kind, body) in [
        (FIRST_PLACE, 500, "text/plain", ""),
        (FIRST_PLACE, 404, "text/plain", &*long),
        (FIRST_PLACE, 200, "text/html", &*long),
        ("/.well-known/oauth-protected-resource/mcp", 502, "text/html", ""),
        ("/.well-known/oauth-protected-resource", 404, "text/html", &*long),
    ] {
        let world = World::new();
        world.issuer.lock().odd = Some((path, status, kind, body.into()));
        world.log_in().await.unwrap_or_else(|why| panic!("{path} as {status}: {why}"));
        world.proxy().echo().await.unwrap();
    }
}

#[tokio::test]
async fn an_issuer_that_is_down_is_not_taken_for_one_without_metadata() {
    let world = World::new();
    let down = ("/.well-known/openid-configuration", 503, "text/html", String::new());
    world.issuer.lock().odd = Some(down);
    assert!(matches!(world.log_in().await, Err(LoginError::Unreachable(_))));
}

#[tokio::test]
async fn a_refresh_that_gives_no_refresh_token_keeps_the_old_one() {
    let world = World::expired().await;
    world.issuer.lock().keeps_refresh_token = true;
    let proxy = world.proxy();
    proxy.echo().await.unwrap();
    // The server stops taking the new access token too.
    world.issuer.lock().grants += 1;
    proxy.echo().await.unwrap();
    assert_eq!(world.asked("refresh_token"), ["refresh-secret-1"; 2]);
}

#[tokio::test]
async fn five_users_of_one_folder_spend_a_refresh_token_once() {
    let world = World::expired().await;
    for proxy in [(); 5].map(|()| world.proxy()) {
        proxy.echo().await.unwrap();
    }
    assert_eq!(world.asked("refresh_token"), ["refresh-secret-1"]);
}

#[tokio::test]
async fn a_refused_refresh_asks_for_a_login_unless_the_fault_is_a_passing_one() {
    for (status, body, needs_login, is_kept) in [
        (400, r#"{"error":"invalid_grant"}"#, true, false),
        (200, r#"{"error":"bad_refresh_token"}"#, true, true),
        (403, r#"{"error":"unauthorized_client"}"#, true, true),
        (401, "Unauthorized", true, true),
        (400, r#"{"error":"temporarily_unavailable"}"#, false, true),
        (429, "", false, true),
        (503, "", false, true),
    ] {
        let world = World::expired().await;
        world.issuer.lock().odd = Some(("/token", status, "application/json", body.into()));
        let proxy = world.proxy();
        let refusal = proxy.refusal().await;
        assert_eq!(refusal.contains("needs a login"), needs_login, "{refusal}");
        proxy.fleet.shutdown().await;
        world.issuer.lock().odd = None;
        assert_eq!(world.proxy().echo().await.is_ok(), is_kept, "{status} {body}");
    }
}

#[tokio::test]
async fn a_login_that_ends_while_its_server_runs_fails_the_call_as_one() {
    let world = World::new();
    world.log_in().await.unwrap();
    let proxy = world.proxy();
    proxy.echo().await.unwrap();
    *world.issuer.lock() = Issuer::default();
    let failure = proxy.echo().await.unwrap_err();
    assert!(matches!(failure, Failure::LoginRequired(_)), "{failure:?}");
    assert_has(failure, "invalid_grant");
}

#[tokio::test]
async fn a_change_of_the_configured_scopes_takes_effect() {
    let world = World::new();
    for scopes in ["read write", "write read", "read"] {
        let mut options = Options::default();
        (options.client_id, options.client_credentials) = (Some("us".into()), true);
        options.scopes = scopes.split(' ').map(Into::into).collect();
        let proxy = world.proxy_with(options);
        proxy.echo().await.unwrap();
        proxy.fleet.shutdown().await;
    }
    assert_eq!(world.asked("scope"), ["read write", "read"]);
}

#[tokio::test]
async fn a_token_is_masked_but_not_the_user_that_it_begins_with() {
    let world = World::new();
    world.log_in().await.unwrap();
    let token = world.issuer.lock().access();
    let said = format!(r#"[12345678,"12345678","{token}","access-secret-1"]"#);
    let heard = world.proxy().run("echo", &call(&said)).await.unwrap();
    assert_eq!(heard, r#"[12345678,"12345678","[REDACTED]","[REDACTED]"]"#);
}

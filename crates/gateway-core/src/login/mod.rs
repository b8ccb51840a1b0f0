//! Servers that need OAuth: whose login a call uses, and how a person is led to make one.

mod browser;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gateway_config::OAuth;
use gateway_policy::syntax::quoted;
use gateway_proxy::oauth::{Account, FileStore, MemoryStore, Options, TokenStore};
use gateway_proxy::{Endpoint, Failure, Server};
use serde_json::json;

pub(crate) use self::browser::{Browser, recover};
use crate::caller::Person;
use crate::gateway::Inner;
use crate::operation::Asker;
use crate::pool::{Pool, Recipe};
use crate::{Caller, Error, ErrorCode, Gateway};

const TICKET: &str = "login";
const TICKET_LIFETIME: Duration = Duration::from_hours(1);

/// What a builder is told about logins.
#[derive(Default)]
pub(crate) struct Choices {
    pub(crate) store: Option<Arc<dyn TokenStore>>,
    pub(crate) browser: Option<Browser>,
    pub(crate) page: Option<String>,
}

pub(crate) struct Logins {
    store: Arc<dyn TokenStore>,
    browser: Option<Browser>,
    page: Option<String>,
    server_file: Option<PathBuf>,
}

impl Choices {
    pub(crate) fn finish(self, state_dir: Option<&Path>, server_file: Option<PathBuf>) -> Logins {
        let store = self.store.unwrap_or_else(|| match state_dir {
            Some(folder) => Arc::new(FileStore::new(folder.join("logins"))),
            None => Arc::new(MemoryStore::default()),
        });
        Logins { store, browser: self.browser, page: self.page, server_file }
    }
}

/// A login at one server.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct ServerLogin {
    /// The server's name.
    pub server: String,
    /// Whose it is. `None` for the login that all callers share.
    pub subject: Option<String>,
    /// That subject's tenant.
    pub tenant: Option<String>,
    /// With this it is begun, finished and ended.
    pub account: Account,
}

impl Gateway {
    /// The login that `caller`'s calls to `server` use. No rules apply to this.
    pub fn login(&self, caller: &Caller, server: &str) -> Result<ServerLogin, Error> {
        let snapshot = self.0.snapshot.load();
        let pool = snapshot.named(server, snapshot.servers.values())?.pool()?;
        let person = pool.person(caller)?;
        let endpoint = pool.main.spec().endpoint.clone();
        let account = equip(&self.0, endpoint, &pool.recipe, person.as_ref()).account().cloned();
        let account = account.ok_or_else(|| {
            let message = format!(
                "The server {} takes no login: that is for an entry with a `url`, and without an \
                 `Authorization` header or `\"oauth\": false`.",
                quoted(server)
            );
            Error::new(ErrorCode::InvalidArguments, message)
        })?;
        let (tenant, subject) = person.map(|person| (person.tenant, person.subject)).unzip();
        Ok(ServerLogin { server: server.to_owned(), subject, tenant: tenant.flatten(), account })
    }

    /// The personal login that a ticket from a [login page](crate::Builder::login_page)'s link
    /// stands for, unless it is over an hour old.
    pub fn login_by_ticket(&self, ticket: &str) -> Option<ServerLogin> {
        let contents = self.0.sealer.open(TICKET, &Caller::default(), ticket)?;
        let (server, tenant, subject): (String, Option<String>, String) =
            serde_json::from_slice(&contents).ok()?;
        let caller = tenant.into_iter().fold(Caller::default().subject(subject), Caller::tenant);
        self.login(&caller, &server).ok().filter(|login| login.subject.is_some())
    }
}

/// `endpoint` with the login of `person`, or the shared one, if its entry may log in.
pub(crate) fn equip(
    gateway: &Inner,
    mut endpoint: Endpoint,
    recipe: &Recipe,
    person: Option<&Person>,
) -> Endpoint {
    if let (Endpoint::Remote(remote), Some(oauth)) = (&mut endpoint, &recipe.oauth) {
        // The server file has checked the URLs, which is all that can fail.
        remote.account =
            Account::new(remote, options(oauth, person), gateway.logins.store.clone()).ok();
    }
    endpoint
}

fn options(oauth: &OAuth, person: Option<&Person>) -> Options {
    let (oauth, mut options) = (oauth.clone(), Options::default());
    (options.client_id, options.client_secret) = (oauth.client_id, oauth.client_secret);
    options.client_metadata_url = oauth.client_metadata_url;
    options.client_credentials = oauth.client_credentials;
    (options.scopes, options.resource) = (oauth.scopes, oauth.resource);
    (options.metadata_url, options.redirect_uri) = (oauth.metadata_url, oauth.redirect_uri);
    options.owner =
        person.map(|one| json!([one.tenant, one.subject]).to_string()).unwrap_or_default();
    options
}

/// Why `server` needs a login, if it does.
fn need(server: &Server) -> Option<Arc<str>> {
    server.spec().endpoint.account()?.need()
}

/// `failure` as an error, which says how to log in if that is the remedy.
pub(crate) fn explain(asker: Asker<'_>, pool: &Pool, server: &Server, failure: &Failure) -> Error {
    let (name, logins) = (&server.spec().name, &asker.gateway.logins);
    let never_ran = matches!(failure, Failure::Unavailable(_) | Failure::LoginRequired(_));
    let Some(need) = need(server).filter(|_| never_ran) else {
        return Error::of_server(name, failure);
    };
    let person = pool.person(asker.caller).ok().flatten();
    let (advice, details) = match (&person, &logins.page) {
        (Some(Person { tenant, subject }), Some(page)) => {
            let (contents, anyone) =
                (json!([name, tenant, subject]).to_string(), Caller::default());
            let sealer = &asker.gateway.sealer;
            let ticket = sealer.seal(TICKET, &anyone, contents.as_bytes(), Some(TICKET_LIFETIME));
            let url = format!("{page}?ticket={ticket}");
            (
                format!("Ask the user to log in at {url} and then try again."),
                json!({"loginUrl": url}),
            )
        }
        _ => {
            let command = logins.command(name, person.as_ref());
            let advice =
                match logins.browser.as_ref().is_some_and(|browser| browser.is_open_for(name)) {
                    true => "Ask the user to finish it in the browser that has opened, or to run",
                    false => "Ask the user to run",
                };
            (format!("{advice}: {command}"), json!({"command": command}))
        }
    };
    let message =
        format!("The server {} needs a login: {need}. Nothing was run. {advice}", quoted(name));
    Error::new(ErrorCode::LoginRequired, message).with_details(details.into())
}

impl Logins {
    fn command(&self, server: &str, person: Option<&Person>) -> String {
        let file = self.server_file.as_ref().map(|path| path.to_string_lossy());
        let flags = [
            ("--subject", person.map(|person| person.subject.as_str())),
            ("--tenant", person.and_then(|person| person.tenant.as_deref())),
            // A terminal may be in another folder than the client that started us.
            ("--config", file.as_deref()),
        ];
        let flags = flags.into_iter().filter_map(|(flag, value)| Some([flag, value?])).flatten();
        let words = ["agent-mcp-gateway", "login", server].into_iter().chain(flags);
        shlex::try_join(words).unwrap_or_else(|_| "agent-mcp-gateway login".to_owned())
    }
}

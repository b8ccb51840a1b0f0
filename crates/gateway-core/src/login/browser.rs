//! Logging in from within a call, where the gateway runs on its user's own desktop.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use gateway_proxy::Server;
use gateway_proxy::oauth::Account;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, timeout_at};

use super::need;
use crate::operation::Asker;
use crate::pool::Pool;

/// How long calls wait for the person: less than the minute after which clients give up.
const PATIENCE: Duration = Duration::from_secs(45);
/// A server can make up one further scope after another.
const MAX_OPENINGS: usize = 8;

type Open = Arc<dyn Fn(&str) -> io::Result<()> + Send + Sync>;

pub(crate) struct Browser {
    open: Open,
    /// By server.
    openings: Mutex<HashMap<String, Vec<Opening>>>,
}

#[derive(Clone)]
struct Opening {
    need: Arc<str>,
    at: Instant,
    /// Closed when the attempt is over, and true if it succeeded.
    succeeded: watch::Receiver<bool>,
}

impl Opening {
    fn is_under_way(&self) -> bool {
        self.succeeded.has_changed().is_ok()
    }
}

impl Browser {
    pub(crate) fn new(open: Open) -> Self {
        Self { open, openings: Mutex::default() }
    }

    pub(super) fn is_open_for(&self, server: &str) -> bool {
        self.openings.lock().get(server).is_some_and(|all| all.iter().any(Opening::is_under_way))
    }

    /// The attempt to wait for. The browser opens once for each need, however that ends.
    fn attempt(&self, server: &str, account: &Account, need: Arc<str>) -> Option<Opening> {
        let mut openings = self.openings.lock();
        let openings = openings.entry(server.to_owned()).or_default();
        if let Some(current) = openings.iter().find(|opening| opening.is_under_way()) {
            return Some(current.clone());
        }
        if openings.len() == MAX_OPENINGS || openings.iter().any(|opening| opening.need == need) {
            return None;
        }
        let (report, succeeded) = watch::channel(false);
        let (server, account, open) = (server.to_owned(), account.clone(), self.open.clone());
        tokio::spawn(async move {
            match log_in(&account, open).await {
                Ok(()) => _ = report.send_replace(true),
                Err(why) => tracing::warn!("{server}: the login failed: {why}"),
            }
        });
        Some(openings.push_mut(Opening { need, at: Instant::now(), succeeded }).clone())
    }
}

async fn log_in(account: &Account, open: Open) -> Result<(), String> {
    let login = account.login().await.map_err(|why| why.to_string())?;
    open(login.url()).map_err(|why| format!("the browser did not open: {why}"))?;
    login.wait().await.map_err(|why| why.to_string())
}

/// Whether `server` lacked a login that the user has now made, so that it is worth another try.
pub(crate) async fn recover(asker: Asker<'_>, pool: &Pool, server: &Server) -> bool {
    let attempt = || {
        let is_shared = matches!(pool.person(asker.caller), Ok(None));
        let browser = asker.gateway.logins.browser.as_ref().filter(|_| is_shared)?;
        browser.attempt(&server.spec().name, server.spec().endpoint.account()?, need(server)?)
    };
    let Some(mut opening) = attempt() else { return false };
    let outcome = timeout_at(opening.at + PATIENCE, opening.succeeded.wait_for(|done| *done)).await;
    matches!(outcome, Ok(Ok(_)))
}
